// Copies whose two sides lie in memory along different axes.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/block.hpp"
#include "kernels/intrinsics.hpp"
#include "kernels/prefetch.hpp"

namespace tk::kernels::TK_ISA {

/// The side of a square of T that is transposed in registers.
template <class T>
inline constexpr int square_side = lesser(8, 16 / sizeof(T));

/// The lanes of the lower or the upper halves of two vectors, in turn.
template <bool upper, class V, int... lane>
[[gnu::always_inline]] inline V zip(V a, V b, std::integer_sequence<int, lane...> /*lanes*/) {
  constexpr int side = sizeof...(lane);
  return __builtin_shufflevector(a, b, (lane / 2 + (upper ? side / 2 : 0) + lane % 2 * side)...);
}

/// Zipping the first half of the vectors with the second, once for each bit of their number, transposes them.
template <class T>
[[gnu::always_inline]] inline void transpose_square(std::byte* to, int64_t to_step, const std::byte* from,
                                                    int64_t from_step) {
  constexpr int side = square_side<T>;
  constexpr auto lanes = std::make_integer_sequence<int, side>();
  using V = Vector<T, side>;
  V rows[side];
#pragma GCC unroll 8
  for (int i = 0; i < side; ++i) rows[i] = load<V>(from + i * from_step);
#pragma GCC unroll 3
  for (int round = 1; round < side; round *= 2) {
    V zipped[side];
#pragma GCC unroll 4
    for (int i = 0; i < side; i += 2) {
      zipped[i] = zip<false>(rows[i / 2], rows[(i + side) / 2], lanes);
      zipped[i + 1] = zip<true>(rows[i / 2], rows[(i + side) / 2], lanes);
    }
#pragma GCC unroll 8
    for (int i = 0; i < side; ++i) rows[i] = zipped[i];
  }
#pragma GCC unroll 8
  for (int i = 0; i < side; ++i) store(to + i * to_step, rows[i]);
}

/// Element (r, c) goes from `from + c * from_step` to `to + r * to_step`, along each of which the other coordinate is
/// contiguous. Neither extent is below a square's side, and the last squares overlap those before.
///
/// A band is the rows that one cache line of the source holds, and it is written a strip of columns at a time. So few
/// lines are open at once on either side, and those of the next band are asked for meanwhile.
template <class T>
void transpose(std::byte* to, int64_t to_step, const std::byte* from, int64_t from_step, int64_t rows,
               int64_t columns) {
  constexpr int64_t size = sizeof(T);
  constexpr int64_t side = square_side<T>;
  constexpr int64_t band = lesser(cache_line / size, 32);
  constexpr int64_t strip = 256;
  for (int64_t first_column = 0; first_column < columns; first_column += strip) {
    const int64_t end_column = lesser(first_column + strip, columns);
    for (int64_t first_row = 0; first_row < rows; first_row += band) {
      const int64_t end_row = lesser(first_row + band, rows);
      for (int64_t column = first_column; column < end_column; column += side) {
        const int64_t c = lesser(column, columns - side);
        const std::byte* const source = from + c * from_step;
        if (end_row != rows) {
#pragma GCC unroll 8
          for (int64_t i = 0; i < side; ++i) prefetch(source + i * from_step, end_row * size + cache_line - 1);
        }
        for (int64_t row = first_row; row < end_row; row += side) {
          const int64_t r = lesser(row, rows - side);
          transpose_square<T>(to + r * to_step + c * size, to_step, source + r * size, from_step);
        }
      }
    }
  }
}

/// Any strides. It goes along the longer axis if either is short, by stretches whose cache lines last from one line to
/// the next. Sixteen do even when their addresses are a power of two apart.
template <class T>
void copy_by_stretches(std::byte* to, const std::byte* from, const Axis& rows, const Axis& columns) {
  constexpr int64_t short_axis = 8;
  const bool goes_down = columns.extent < short_axis && rows.extent > columns.extent;
  const Axis lines = goes_down ? columns : rows;
  const Axis along = goes_down ? rows : columns;
  const int64_t stretch = lines.extent < short_axis ? columns_per_stretch : 16;
  for (int64_t first = 0; first < along.extent; first += stretch) {
    for (int64_t line = 0; line < lines.extent; ++line) {
      std::byte* target = to + (line * lines.stride[op::target] + first * along.stride[op::target]);
      const std::byte* value = from + (line * lines.stride[op::values] + first * along.stride[op::values]);
#pragma GCC unroll 4
      for (int64_t left = lesser(stretch, along.extent - first); left > 0;
           --left, target += along.stride[op::target], value += along.stride[op::values])
        store(target, load<T>(value));
    }
  }
}

template <class T>
void copy_blocked(const Block& block) {
  const Axis rows = block.updates;
  const Axis columns = block.columns;
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
    std::byte* const to = block.data[op::target] + plane * block.planes.stride[op::target];
    const std::byte* const from = block.data[op::values] + plane * block.planes.stride[op::values];
    if constexpr (square_side < T >> 1 && !is_fallback) {
      if (columns.stride[op::target] == sizeof(T) && rows.stride[op::values] == sizeof(T) &&
          lesser(rows.extent, columns.extent) >= square_side<T>) {
        transpose<T>(to, rows.stride[op::target], from, columns.stride[op::values], rows.extent, columns.extent);
        continue;
      }
    }
    copy_by_stretches<T>(to, from, rows, columns);
  }
}

}  // namespace tk::kernels::TK_ISA

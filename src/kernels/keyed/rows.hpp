// Updates of whole rows, with one key for each.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/keyed/walks.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

template <class R>
[[gnu::always_inline]] inline void combine_row(std::byte* to, const std::byte* from, int64_t width) {
  if constexpr (!std::is_void_v<typename R::ByComponent>) {
    combine_row<typename R::ByComponent>(to, from, 2 * width);
  } else {
    cover_row<lanes_of<R>>(width, [=](auto lanes, int64_t c) TK_INLINE {
      combine_into<R, lanes()>(to + c * int64_t{sizeof(typename R::Accumulator)},
                               from + c * int64_t{sizeof(typename R::Element)});
    });
  }
}

/// A `fixed_width` other than 0 stands in for `width`.
template <class R, int64_t fixed_width>
[[gnu::noinline]] bool update_keyed_rows(const Nest& nest, Addresses data, int64_t width, const Hints& hints) {
  if constexpr (fixed_width != 0) width = fixed_width;
  constexpr int64_t accumulator_bytes = sizeof(typename R::Accumulator);
  constexpr bool is_usual = accumulator_bytes == 4 || accumulator_bytes == 8;
  return KeyedRows<true, /*together=*/is_usual>(nest, data, width * accumulator_bytes, hints)
      .walk([=](auto rows) TK_INLINE {
        cover_row<lanes_of<R>>(width, [=](auto lanes, int64_t c) TK_INLINE {
          rows([=](std::byte* to, const std::byte* from) TK_INLINE {
            combine_into<R, lanes()>(to + c * accumulator_bytes, from + c * int64_t{sizeof(typename R::Element)});
          });
        });
      });
}

template <class R>
bool update_narrow_rows(const Nest& nest, Addresses data, const Hints& hints, int64_t width) {
  if constexpr (!std::is_void_v<typename R::ByComponent>) {
    return update_narrow_rows<typename R::ByComponent>(nest, data, hints, 2 * width);
  } else {
    // A width that the compiler knows is about 1.5 times as fast. Products of rows are too rare for that.
    if constexpr (std::is_same_v<typename R::Element, float> && !std::is_same_v<R, Prod<float>>) {
      switch (width) {  // clang-format off
        case 2:  return update_keyed_rows<R, 2>(nest, data, width, hints);  // points and colours
        case 3:  return update_keyed_rows<R, 3>(nest, data, width, hints);
        case 4:  return update_keyed_rows<R, 4>(nest, data, width, hints);
        case 8:  return update_keyed_rows<R, 8>(nest, data, width, hints);
        case 16: return update_keyed_rows<R, 16>(nest, data, width, hints);
        default: break;
      }  // clang-format on
    }
    return update_keyed_rows<R, 0>(nest, data, width, hints);
  }
}

template <class R>
bool update_narrow_rows(const Nest& nest, Addresses data, const Hints& hints) {
  return update_narrow_rows<R>(nest, data, hints, nest.columns.extent);
}

template <class R>
bool update_plain_rows(const Nest& nest, Addresses data, const Hints& /*hints*/) {
  return for_each_keyed_row(nest, data, [width = nest.columns.extent](std::byte* to, const std::byte* from) TK_INLINE {
    combine_row<R>(to, from, width);
  });
}

template <class R>
void update_listed_rows(const Rows& rows) {
  const int64_t width = rows.width;
  for_each_row(rows, width * int64_t{sizeof(typename R::Accumulator)}, width * int64_t{sizeof(typename R::Element)},
               [=](std::byte* to, const std::byte* from) TK_INLINE { combine_row<R>(to, from, width); });
}

template <class R>
[[gnu::always_inline]] inline void update_few_rows(const Rows rows) {
  for (int64_t first = 0; first < rows.width; first += columns_per_stretch) {
    for (int64_t i = 0; i < rows.count; ++i) {
      std::byte* to = rows.to.data + (rows.to.offsets[i] + first * rows.to.stride);
      const std::byte* from = rows.from.data + (rows.from.offsets[i] + first * rows.from.stride);
#pragma GCC unroll 2
      for (int64_t left = lesser(columns_per_stretch, rows.width - first); left > 0;
           --left, to += rows.to.stride, from += rows.from.stride)
        combine_into<R>(to, from);
    }
  }
}

/// Any strides. It goes down four columns at a time, so that each of them is a stream and they share the offsets.
template <class R>
void update_listed_columns(const Rows& rows) {
  if (rows.count <= few_rows) return update_few_rows<R>(rows);
  constexpr int64_t together = 4;
  const int64_t to_stride = rows.to.stride;
  const int64_t from_stride = rows.from.stride;
  Rows part = rows;
  int64_t left = rows.width;
  for (; left >= together;
       left -= together, part.to.data += together * to_stride, part.from.data += together * from_stride) {
    for_each_row(part, 1, 1, [=](std::byte* to, const std::byte* from) TK_INLINE {
#pragma GCC unroll 4
      for (int64_t c = 0; c < together; ++c) combine_into<R>(to + c * to_stride, from + c * from_stride);
    });
  }
  for (; left > 0; --left, part.to.data += to_stride, part.from.data += from_stride)
    for_each_row(part, 1, 1, [](std::byte* to, const std::byte* from) { combine_into<R>(to, from); });
}

}  // namespace tk::kernels::TK_ISA

// The kernels that only move bits, by index: one scatter and one gather for each width of element.
#include <cstddef>
#include <cstdint>

#include "kernels/accumulators.hpp"
#include "kernels/bytes.hpp"
#include "kernels/compiler.hpp"
#include "kernels/lines.hpp"
#include "kernels/rows.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

constexpr int longest_short_row = 2 * cache_line;

/// Rows of `half` to twice as many bytes, as two moves that may overlap. source(row) is where their bytes are.
template <int half = longest_short_row / 2, class Source>
[[gnu::always_inline]] inline void move_short_rows(const Rows& rows, int64_t bytes, Source source) {
  if constexpr (half > 1) {
    if (bytes <= half) return move_short_rows<half / 2>(rows, bytes, source);
  }
  using V = Chunk<lesser(half, vector_bytes)>;
  const int64_t second = bytes - half;
  for_each_row(rows, bytes, bytes, [=](std::byte* to, const std::byte* row) TK_INLINE {
    const std::byte* const from = source(row);
#pragma GCC unroll 4
    for (int offset = 0; offset < half; offset += sizeof(V)) store(to + offset, load<V>(from + offset));
#pragma GCC unroll 4
    for (int offset = 0; offset < half; offset += sizeof(V))
      store(to + second + offset, load<V>(from + second + offset));
  });
}

/// Streaming stores need no prefetch, but for the lines at a row's ends, which it shares with its neighbours.
template <class Write>
[[gnu::always_inline]] inline void move_long_rows(const Rows& rows, int64_t bytes, Write write) {
  Rows fetched = rows;
  fetched.to.prefetch = rows.to.prefetch && !rows.stream;
  constexpr int64_t ahead = 8;
  int64_t later = ahead;
  for_each_row(fetched, bytes, bytes, [&](std::byte* to, const std::byte* from) TK_INLINE {
    if (rows.stream && later < rows.count) {
      const std::byte* const row = rows.to.data + rows.to.offsets[later++];
      const auto address = reinterpret_cast<std::uintptr_t>(row);
      if (address % cache_line != 0) prefetch(row, 0);
      if ((address + bytes) % cache_line != 0) prefetch(row, bytes - 1);
    }
    write(to, from);
  });
  if (rows.stream) end_streaming();
}

[[gnu::noinline]] void copy_rows(const Rows& rows, int64_t bytes) {
  if (bytes <= longest_short_row) return move_short_rows(rows, bytes, [](const std::byte* row) { return row; });
  move_long_rows(rows, bytes, [bytes, streams = rows.stream](std::byte* to, const std::byte* from) {
    copy_bytes(to, from, bytes, streams);
  });
}

template <class T>
void fill_rows(const Rows& rows, int64_t bytes) {
  using Filler = Pattern<longest_short_row>;
  Repeater<T, longest_short_row> repeater;
  if (bytes <= longest_short_row)
    return move_short_rows(rows, bytes, [&](const std::byte* element) { return repeater.of(element).bytes; });
  move_long_rows(rows, bytes, [&](std::byte* to, const std::byte* element) {
    write_row<const Filler&>(to, bytes, repeater.of(element), rows.stream);
  });
}

template <class T>
void move_rows(const Rows& rows) {
  constexpr int64_t size = sizeof(T);
  if (rows.width > 1 && rows.to.stride == size) {
    if (rows.from.stride == size) return copy_rows(rows, rows.width * size);
    if (rows.from.stride == 0) return fill_rows<T>(rows, rows.width * size);
  }
  update_strided_rows<Last<T>>(rows);
}

template <class T>
constexpr Kernel scatter = {.name = "move",
                            .element_bytes = sizeof(T),
                            .accumulator_bytes = sizeof(T),
                            .round_trips = true,
                            .associative = true,
                            .overwrites = true,
                            .update_elements = update_elements<Combine<Last<T>>>,
                            .update_rows = move_rows<T>,
                            .begin = begin<Last<T>>,
                            .finish = finish<Last<T>>};

template <class T>
constexpr Kernel gather = {.name = "gather",
                           .element_bytes = sizeof(T),
                           .accumulator_bytes = sizeof(T),
                           .overwrites = true,
                           .gathers = true,
                           .update_elements = update_elements<Read<T>>,
                           .update_rows = move_rows<T>};

template <class... T>
constexpr MoveKernels for_widths = {{scatter<T>...}, {gather<T>...}};

}  // namespace

constinit const MoveKernels move_kernels = for_widths<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Wide>;

}  // namespace tk::kernels::TK_ISA

// Copies and fills, which need no index.
#include <cstddef>
#include <cstdint>

#include "kernels/bytes.hpp"
#include "kernels/tables.hpp"
#include "kernels/transpose.hpp"

namespace tk::kernels::TK_ISA {
namespace {

template <class T>
[[gnu::always_inline]] inline void write_line(std::byte* to, int64_t to_stride, const std::byte* from,
                                              int64_t from_stride, int64_t count, Repeater<T>& repeater,
                                              bool streaming) {
  constexpr int64_t size = sizeof(T);
  if (to_stride == size && from_stride == size) {
    copy_bytes(to, from, count * size, streaming);
  } else if (to_stride != size || from_stride != 0) {
    for (int64_t i = 0; i < count; ++i) store(to + i * to_stride, load<T>(from + i * from_stride));
  } else if (count * size <= 2 * cache_line) {
    write_span(to, 0, count * size, repeater.of(from));
  } else {
    write_row<const Pattern&>(to, count * size, repeater.of(from), streaming);
  }
}

template <class T>
void copy(const Block& block, const Hints& hints) {
  const Axis rows = block.updates;
  const Axis columns = block.columns;
  const bool streaming = hints.stream;
  Repeater<T> repeater;
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
    std::byte* to = block.data[op::target] + plane * block.planes.stride[op::target];
    const std::byte* from = block.data[op::values] + plane * block.planes.stride[op::values];
    for (int64_t r = 0; r < rows.extent; ++r, to += rows.stride[op::target], from += rows.stride[op::values]) {
      write_line(to, columns.stride[op::target], from, columns.stride[op::values], columns.extent, repeater, streaming);
    }
  }
  if (streaming) end_streaming();
}

template <class T>
void copy_line(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride, int64_t count) {
  Repeater<T> repeater;
  write_line(to, to_stride, from, from_stride, count, repeater, false);
}

template <class... T>
constexpr CopyKernels for_widths = {{copy<T>...}, {copy_blocked<T>...}, {copy_line<T>...}};

}  // namespace

constinit const CopyKernels copy_kernels = for_widths<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Wide>;

}  // namespace tk::kernels::TK_ISA

// Writing where a mask says. Each line of the mask is read 64 elements at a time into the bits of a word, and the word
// picks the way: nothing, single stores, or vectors. No element is stored to unless it is marked.
#include <cstddef>
#include <cstdint>

#include "kernels/bytes.hpp"
#include "kernels/marks.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

constexpr int64_t word = marks_per_word;

/// The marks of `count` elements, from 1 to `word`.
[[gnu::always_inline]] inline Marks read_marks(const std::byte* mask, int64_t stride, int64_t count) {
  if (stride == 0) return *mask != std::byte{0} ? first_marks(count) : 0;
  Marks marks = 0;
  int64_t i = 0;
  if (stride == 1 && count == word) [[likely]] {
#pragma GCC unroll 4
    for (; i < word; i += vector_bytes) marks |= nonzero_bytes<vector_bytes>(mask + i) << i;
    return marks;
  }
  for (; stride == 1 && i + 16 <= count; i += 16) marks |= nonzero_bytes<16>(mask + i) << i;
  for (; i < count; ++i) marks |= Marks{mask[i * stride] != std::byte{0}} << i;
  return marks;
}

/// Calls body(first element of the target, marks, whether they cover a word of contiguous elements)
/// in the order of the block, wherever something is marked.
template <class Body>
[[gnu::always_inline]] inline void for_each_word(const Block& block, int64_t element_bytes, Body body) {
  const int64_t width = block.columns.extent;
  const int64_t self_stride = block.columns.stride[op::target];
  const int64_t mask_stride = block.columns.stride[op::index];
  const Axis rows = block.updates;
  for (int64_t r = 0; r < rows.extent; ++r) {
    std::byte* const self = block.data[op::target] + r * rows.stride[op::target];
    const std::byte* const mask = block.data[op::index] + r * rows.stride[op::index];
    if (mask_stride == 0 && *mask == std::byte{0}) continue;
    for (int64_t c = 0; c < width; c += word) {
      const int64_t count = lesser(word, width - c);
      const Marks marks = read_marks(mask + c * mask_stride, mask_stride, count);
      if (marks != 0) body(self + c * self_stride, marks, count == word && self_stride == element_bytes);
    }
  }
}

template <class T>
void fill(const Block& block) {
  const T value = load<T>(block.data[op::values]);
  T values[word];
  for (int64_t i = 0; i < lesser(word, block.columns.extent); ++i) values[i] = value;
  const int64_t stride = block.columns.stride[op::target];
  for_each_word(block, sizeof(T), [&](std::byte* self, Marks marks, bool /*whole*/) {
    // So few marks cannot gain by vectors, and the value is in a register here.
    if (count_of(marks) <= word / 8) return for_each_mark(marks, [&](int64_t i) { store(self + i * stride, value); });
    store_marked<sizeof(T)>(self, stride, reinterpret_cast<const std::byte*>(values), sizeof(T), marks);
  });
}

template <class T>
int64_t expand(const Block& block, const std::byte* values, int64_t value_stride, int64_t first) {
  const int64_t stride = block.columns.stride[op::target];
  int64_t taken = 0;
  for_each_word(block, sizeof(T), [&](std::byte* self, Marks marks, bool whole) {
    const std::byte* from = values + (first + taken) * value_stride;
    taken += count_of(marks);
    if (whole && value_stride == sizeof(T)) {
      if (marks == ~Marks{0}) return write_span(self, 0, word * sizeof(T), Contiguous{from});
      if constexpr (has_masked_stores<sizeof(T)> && sizeof(T) >= 4) {
        constexpr int lanes = vector_bytes / sizeof(T);
        if (count_of(marks) > word / lanes) {
#pragma GCC unroll 4
          for (int i = 0; i < word; i += lanes) {
            const Marks part = (marks >> i) & ((Marks{1} << lanes) - 1);
            copy_lanes<sizeof(T), /*expands=*/true>(self + i * sizeof(T), from, part);
            from += count_of(part) * sizeof(T);
          }
          return;
        }
      }
    }
    for_each_mark(marks, [&](int64_t i) {
      store(self + i * stride, load<T>(from));
      from += value_stride;
    });
  });
  return taken;
}

int64_t count(const Block& block) {
  int64_t marked = 0;
  for_each_word(block, 0, [&](std::byte* /*self*/, Marks marks, bool /*whole*/) { marked += count_of(marks); });
  return marked;
}

template <class... T>
constexpr MaskKernels for_widths = {count, {fill<T>...}, {expand<T>...}};

}  // namespace

constinit const MaskKernels mask_kernels = for_widths<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Wide>;

}  // namespace tk::kernels::TK_ISA

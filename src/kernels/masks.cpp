// Writing where a mask says. Each line of the mask is read 64 elements at a time into the bits of a word, and the word
// picks the way: nothing, a few single stores, or whole vectors.
#include <cstddef>
#include <cstdint>

#include "kernels/bytes.hpp"
#include "kernels/marks.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

/// Bit i says whether element i is marked.
using Marks = std::uint64_t;
constexpr int64_t word = 64;

int64_t count_of(Marks marks) { return compiler::popcount(marks); }

/// The marks of `count` elements, from 1 to `word`.
[[gnu::always_inline]] inline Marks read_marks(const std::byte* mask, int64_t stride, int64_t count) {
  if (stride == 0) return *mask != std::byte{0} ? ~Marks{0} >> (word - count) : 0;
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

template <class Body>
[[gnu::always_inline]] inline void for_each_mark(Marks marks, Body body) {
  for (; marks != 0; marks &= marks - 1) body(int64_t{compiler::countr_zero(marks)});
}

/// Whether whole vectors beat single stores. With fewer marks than vectors, they would also touch more cache lines.
template <class T>
bool is_dense(Marks marks) {
  return count_of(marks) > word * int64_t{sizeof(T)} / vector_bytes;
}

template <class T>
void fill(const Block& block) {
  const T value = load<T>(block.data[op::values]);
  Pattern pattern;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  pattern.repeat(value);
  const auto values = pattern.read<Batch<std::uint8_t>>(0);
  const int64_t stride = block.columns.stride[op::target];
  constexpr int lanes = vector_bytes / sizeof(T);
  for_each_word(block, sizeof(T), [&](std::byte* self, Marks marks, bool whole) {
    if (whole && marks == ~Marks{0}) {
#pragma GCC unroll 4
      for (int i = 0; i < word; i += lanes) store(self + i * sizeof(T), values);
      return;
    }
    if constexpr (sizeof(T) <= 8) {
      if (whole && is_dense<T>(marks)) {
#pragma GCC unroll 4
        for (int i = 0; i < word; i += lanes) store_marked<sizeof(T)>(self + i * sizeof(T), values, marks >> i);
        return;
      }
    }
    for_each_mark(marks, [&](int64_t i) { store(self + i * stride, value); });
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
      if constexpr (can_expand<sizeof(T)>) {
        if (is_dense<T>(marks)) {
          constexpr int lanes = vector_bytes / sizeof(T);
#pragma GCC unroll 4
          for (int i = 0; i < word; i += lanes) {
            const Marks part = (marks >> i) & ((Marks{1} << lanes) - 1);
            expand_marked<sizeof(T)>(self + i * sizeof(T), from, part);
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

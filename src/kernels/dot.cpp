// The products of pairs of rows, for plan_dot. The order of a sum is the same on every instruction set: product c goes
// to partial sum c % 16, and then the upper half of the partial sums is added to the lower until one is left.
#include <cstddef>
#include <cstdint>

#include "kernels/elements.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/segments.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

constexpr int partial_sums = 16;

/// Adds the upper half of `count` sums to the lower, again and again.
template <class A, int count>
[[gnu::always_inline]] inline A fold(std::byte* sums) {
  if constexpr (count == 1) {
    return load<A>(sums);
  } else {
    constexpr int half = count / 2;
    constexpr int lanes = lesser(half, 16 / sizeof(A));
#pragma GCC unroll 4
    for (int i = 0; i < half; i += lanes) {
      std::byte* const lower = sums + i * sizeof(A);
      store_narrowed<A, lanes>(lower,
                               load_widened<A, A, lanes>(lower) + load_widened<A, A, lanes>(lower + half * sizeof(A)));
    }
    return fold<A, half>(sums);
  }
}

template <class E>
[[gnu::always_inline]] inline Widened<E> dot(const std::byte* a, int64_t a_stride, const std::byte* b, int64_t b_stride,
                                             int64_t width) {
  using A = Widened<E>;
  constexpr int64_t size = sizeof(E);
  constexpr int lanes = widest_lanes<E, A>;
  constexpr int vectors = partial_sums / lanes;
  const int64_t contiguous = a_stride == size && b_stride == size ? width : 0;

  Lanes<A, lanes> registers[vectors];
#pragma GCC unroll 8
  for (auto& sum : registers) sum = A{0};
  int64_t c = 0;
  for (; c + partial_sums <= contiguous; c += partial_sums) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) {
      const int64_t at = (c + int64_t{v} * lanes) * size;
      registers[v] += load_widened<E, A, lanes>(a + at) * load_widened<E, A, lanes>(b + at);
    }
  }
  std::byte sums[partial_sums * sizeof(A)];
#pragma GCC unroll 8
  for (int v = 0; v < vectors; ++v) store(sums + v * vector_bytes, registers[v]);

  const auto add = [&](auto each) TK_INLINE {
    std::byte* const sum = sums + c % partial_sums * sizeof(A);
    store_narrowed<A, each()>(sum, load_widened<A, A, each()>(sum) + load_widened<E, A, each()>(a + c * a_stride) *
                                                                         load_widened<E, A, each()>(b + c * b_stride));
  };
  constexpr int narrow = 16 / sizeof(A);
  for (; c + narrow <= contiguous; c += narrow) add(Constant<narrow>{});
  for (; c < width; ++c) add(Constant<1>{});
  return fold<A, partial_sums>(sums);
}

template <class E>
void dot_segments(const Block& block, const Segments& segments, Rule /*rule*/, const Hints& hints) {
  const Axis heads = block.planes;
  const Axis columns = block.columns;
  const int64_t source_stride = block.updates.stride[op::values];
  const std::byte* const by_source = block.data[op::values];
  const int64_t row_bytes = lesser(heads.extent * columns.extent * int64_t{sizeof(E)}, longest_prefetch);
  const int64_t ahead = updates_ahead(row_bytes);
  for (int64_t s = 0; s < segments.count; ++s) {
    const std::byte* const destination =
        block.data[op::target] + segments.keys[s] * block.destinations.stride[op::target];
    for (int64_t i = segments.bounds[s]; i < segments.bounds[s + 1]; ++i) {
      if (hints.prefetch_values) {
        const int64_t later = lesser(i + ahead, segments.last_update);
        prefetch_row(by_source + row_of(segments.sources, later) * source_stride, row_bytes);
        prefetch(block.data[op::weights], row_of(segments.positions, later), block.updates.stride[op::weights]);
      }
      const std::byte* const source = by_source + row_of(segments.sources, i) * source_stride;
      std::byte* const out =
          block.data[op::weights] + row_of(segments.positions, i) * block.updates.stride[op::weights];
      for (int64_t h = 0; h < heads.extent; ++h) {
        store_narrowed<E>(out + h * heads.stride[op::weights],
                          dot<E>(destination + h * heads.stride[op::target], columns.stride[op::target],
                                 source + h * heads.stride[op::values], columns.stride[op::values], columns.extent));
      }
    }
  }
}

template <class... E>
constexpr DotKernels for_types = {{Kernel{.name = "dot",
                                          .element_bytes = sizeof(E),
                                          .accumulator_bytes = sizeof(Widened<E>),
                                          .reduce_segments = dot_segments<E>}...}};

}  // namespace

constinit const DotKernels dot_kernels = for_types<Float16, BFloat16, float, double>;

}  // namespace tk::kernels::TK_ISA

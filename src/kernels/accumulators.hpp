// Dense accumulators for a reduction R: starting them, merging two sets, and writing the results to `self`.
#pragma once

#include <cassert>
#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// The start of one row of accumulators, and of what goes with it.
struct DenseRow {
  std::byte* accumulators;
  std::byte* self;
  const std::byte* counts;
};

/// The rows of one plane. It holds copies, which the compiler need not read again after each store.
class DensePlane {
 public:
  DensePlane(const Block& block, int64_t plane) : rows_(block.destinations) {
    const auto start = [&](op::Operand operand) { return block.data[operand] + plane * block.planes.stride[operand]; };
    first_ = {start(op::target), start(op::values), start(op::counts)};
  }

  [[gnu::always_inline]] DenseRow operator[](int64_t row) const {
    return {first_.accumulators + row * rows_.stride[op::target], first_.self + row * rows_.stride[op::values],
            first_.counts + row * rows_.stride[op::counts]};
  }

 private:
  DenseRow first_{};
  Axis rows_;
};

/// Calls step(Constant<lanes>, column) along a row: with vectors if the columns are contiguous, or else one by one.
template <class R, class Step>
[[gnu::always_inline]] inline void cover_dense_row(const Axis& columns, Step step) {
  if (lanes_of < R >> 1 && columns.stride[op::target] == sizeof(typename R::Accumulator) &&
      columns.stride[op::values] == sizeof(typename R::Element)) {
    cover_row<lanes_of<R>>(columns.extent, step);
  } else {
    for (int64_t c = 0; c < columns.extent; ++c) step(Constant<1>{}, c);
  }
}

template <class R>
void begin(const Block& block, bool from_self) {
  using A = typename R::Accumulator;
  const Axis columns = block.columns;
  const int64_t rows = block.destinations.extent;
  for (int64_t number = 0; number < block.planes.extent; ++number) {
    const DensePlane plane(block, number);
    for (int64_t r = 0; r < rows; ++r) {
      const DenseRow row = plane[r];
      cover_dense_row<R>(columns, [=](auto lanes, int64_t c) TK_INLINE {
        const std::byte* const self = row.self + c * columns.stride[op::values];
        store_narrowed<A, lanes()>(
            row.accumulators + c * columns.stride[op::target],
            from_self ? load_widened<typename R::Element, A, lanes()>(self) : Lanes<A, lanes()>(R::identity));
      });
    }
  }
}

template <class R>
void merge(std::byte* into, const std::byte* later, int64_t count, int64_t stride) {
  using A = typename R::Accumulator;
  constexpr int lanes = lanes_of<R>;
  int64_t i = 0;
  if (lanes > 1 && stride == sizeof(A)) {
    for (; i + lanes <= count; i += lanes) combine_into<R, lanes, A>(into + i * stride, later + i * stride);
  }
  for (; i < count; ++i) combine_into<R, 1, A>(into + i * stride, later + i * stride);
}

/// Finishes elements that each have a count. A branch on it would be a coin toss, so those that nothing reached are
/// worked out too, and then not kept.
template <class R>
[[gnu::always_inline]] inline void finish_elements(const DenseRow row, const Axis& columns, Rule rule) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  constexpr int lanes = lesser(lanes_of<R>, vector_bytes / sizeof(Count));
  int64_t c = 0;
  if constexpr (lanes > 1 && (!Finishes<R> || std::is_floating_point_v<A>)) {
    const bool contiguous = columns.stride[op::target] == sizeof(A) && columns.stride[op::values] == sizeof(E) &&
                            columns.stride[op::counts] == sizeof(Count);
    for (const int64_t end = contiguous ? columns.extent - lanes : -1; c <= end; c += lanes) {
      const std::byte* const counts = row.counts + c * int64_t{sizeof(Count)};
      auto results = load_widened<A, A, lanes>(row.accumulators + c * int64_t{sizeof(A)});
      if constexpr (Finishes<R>)
        results = R::finish(results, load_divisors<decltype(results)>(counts, rule.include_self), rule);
      std::byte narrowed[lanes * sizeof(E)];
      store_narrowed<E, lanes>(narrowed, results);
      copy_where<sizeof(E), lanes>(row.self + c * int64_t{sizeof(E)}, narrowed, counts);
    }
  }
  std::byte aside[sizeof(E)];
  for (; c < columns.extent; ++c) {
    const int64_t arrivals = load<Count>(row.counts + c * columns.stride[op::counts]);
    const auto accumulator = load<A>(row.accumulators + c * columns.stride[op::target]);
    std::byte* const choices[] = {aside, row.self + c * columns.stride[op::values]};
    store_narrowed<E>(choices[arrivals != 0], result_of<R>(accumulator, arrivals + int64_t{arrivals == 0}, rule));
  }
}

/// Writes results to 16-bit floats, but not over a NaN.
template <class E, int lanes, class V>
[[gnu::always_inline]] inline void store_unless_nan(std::byte* self, V results) {
  const auto old = load_widened<E, float, lanes>(self);
  if constexpr (lanes == 1) {
    if (old == old) store_narrowed<E>(self, results);  // NOLINT(misc-redundant-expression)
  } else {
    std::byte narrowed[lanes * sizeof(E)];
    std::byte is_number[sizeof(V)];
    store_narrowed<E, lanes>(narrowed, results);
    store(is_number, xsimd::select(xsimd::isnan(old), V(0), V(1)));
    copy_where<sizeof(E), lanes>(self, narrowed, is_number);
  }
}

template <class R>
void finish(const Block& block, Rule rule) {
  using A = typename R::Accumulator;
  const bool counted = block.data[op::counts] != nullptr;
  assert(counted || round_trips<R>);
  const Axis columns = block.columns;
  const int64_t rows = block.destinations.extent;
  for (int64_t number = 0; number < block.planes.extent; ++number) {
    const DensePlane plane(block, number);
    if (columns.stride[op::counts] != 0) {
      for (int64_t r = 0; r < rows; ++r) finish_elements<R>(plane[r], columns, rule);
      continue;
    }
    // The rows that something reached are listed first, which takes no branch.
    constexpr int64_t batch = 64;
    for (int64_t first = 0; first < rows; first += batch) {
      int64_t reached[batch];
      int64_t total = 0;
      for (int64_t r = first; r < lesser(first + batch, rows); ++r) {
        reached[total] = r;
        total += int64_t{!counted || load<Count>(plane[r].counts) != 0};
      }
      for (int64_t i = 0; i < total; ++i) {
        const DenseRow row = plane[reached[i]];
        const int64_t arrivals = counted ? load<Count>(row.counts) : 1;
        cover_dense_row<R>(columns, [=](auto lanes, int64_t c) TK_INLINE {
          const auto sums = load_widened<A, A, lanes()>(row.accumulators + c * columns.stride[op::target]);
          std::byte* const self = row.self + c * columns.stride[op::values];
          if constexpr (is_half<typename R::Element> && round_trips<R>) {
            if (!counted) return store_unless_nan<typename R::Element, lanes()>(self, sums);
          }
          store_narrowed<typename R::Element, lanes()>(self, result_of<R>(sums, arrivals, rule));
        });
      }
    }
  }
}

}  // namespace tk::kernels::TK_ISA

// Dense accumulators for a reduction R: starting them, merging two sets, and writing the results to `self`.
// Another thread may be updating the elements of `self` that this call does not name, so those are never stored to.
#pragma once

#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/marks.hpp"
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
void begin(const Block& block) {
  using A = typename R::Accumulator;
  const Axis columns = block.columns;
  const int64_t rows = block.destinations.extent;
  for (int64_t number = 0; number < block.planes.extent; ++number) {
    const DensePlane plane(block, number);
    for (int64_t r = 0; r < rows; ++r) {
      const DenseRow row = plane[r];
      cover_dense_row<R>(columns, [=](auto lanes, int64_t c) TK_INLINE {
        const std::byte* const self = row.self + c * columns.stride[op::values];
        store_narrowed<A, lanes()>(row.accumulators + c * columns.stride[op::target],
                                   load_widened<typename R::Element, A, lanes()>(self));
      });
    }
  }
}

template <class R>
void merge(std::byte* into, const std::byte* later, int64_t count) {
  using A = typename R::Accumulator;
  cover_row<lanes_of<R>>(count, [=](auto lanes, int64_t i) TK_INLINE {
    combine_into<R, lanes(), A>(into + i * int64_t{sizeof(A)}, later + i * int64_t{sizeof(A)});
  });
}

/// Calls body(a stretch of a row, its length) for all the rows of a block, a word of marks at a time.
template <class Body>
[[gnu::always_inline]] inline void for_each_stretch(const Block& block, Body body) {
  const Axis columns = block.columns;
  for (int64_t number = 0; number < block.planes.extent; ++number) {
    const DensePlane plane(block, number);
    for (int64_t r = 0; r < block.destinations.extent; ++r) {
      const DenseRow row = plane[r];
      for (int64_t c = 0; c < columns.extent; c += marks_per_word) {
        body(DenseRow{row.accumulators + c * columns.stride[op::target], row.self + c * columns.stride[op::values],
                      row.counts + c * columns.stride[op::counts]},
             lesser(marks_per_word, columns.extent - c));
      }
    }
  }
}

/// Accumulators of type A that began from `self` need no counts: one that still has its starting bits was either not
/// named, or has nothing to change.
template <class E, class A>
void commit(const Block& block) {
  const int64_t stride = block.columns.stride[op::target];
  const int64_t self_stride = block.columns.stride[op::values];
  for_each_stretch(block, [=](const DenseRow row, int64_t count) {
    const Marks changed = mark_differences<sizeof(A)>(row.accumulators, row.counts, stride, count);
    if (changed == 0) return;
    if constexpr (std::is_same_v<E, A>) {
      store_marked<sizeof(E)>(row.self, self_stride, row.accumulators, stride, changed);
    } else {
      std::byte results[marks_per_word * sizeof(E)];
      const auto narrow = [&](auto lanes, int64_t c) TK_INLINE {
        store_narrowed<E, lanes()>(results + c * int64_t{sizeof(E)},
                                   load_widened<A, A, lanes()>(row.accumulators + c * stride));
      };
      if (stride == sizeof(A)) {
        cover_row<widest_lanes<E, A>>(count, narrow);
      } else {
        for_each_mark(changed, [&](int64_t c) { narrow(Constant<1>{}, c); });
      }
      store_marked<sizeof(E)>(row.self, self_stride, results, sizeof(E), changed);
    }
  });
}

/// Finishes elements that each have a count. Where many were reached, vectors work out all of them into a buffer.
template <class R>
[[gnu::always_inline]] inline void finish_elements(const Block& block, Rule rule, int64_t more) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  constexpr int lanes = lesser(lanes_of<R>, vector_bytes / sizeof(Count));
  const int64_t stride = block.columns.stride[op::target];
  const int64_t self_stride = block.columns.stride[op::values];
  const int64_t count_stride = block.columns.stride[op::counts];
  for_each_stretch(block, [=](const DenseRow row, int64_t count) {
    Marks reached = mark_nonzero_counts(row.counts, count_stride, count);
    if constexpr (!Finishes<R> && std::is_same_v<E, A>) {
      return store_marked<sizeof(E)>(row.self, self_stride, row.accumulators, stride, reached);
    } else if constexpr (lanes > 1 && std::is_floating_point_v<A>) {
      const int64_t vectors = count / lanes;
      if (vectors != 0 && count_of(reached) > 2 * vectors && stride == sizeof(A) && count_stride == sizeof(Count)) {
        std::byte results[marks_per_word * sizeof(E)];
        for (int64_t c = 0; c < vectors * lanes; c += lanes) {
          auto sums = load_widened<A, A, lanes>(row.accumulators + c * int64_t{sizeof(A)});
          if constexpr (Finishes<R>) {
            const std::byte* const counts = row.counts + c * int64_t{sizeof(Count)};
            sums = R::finish(sums, load_divisors<decltype(sums)>(counts, rule.include_self), rule);
          }
          store_narrowed<E, lanes>(results + c * int64_t{sizeof(E)}, sums);
        }
        store_marked<sizeof(E)>(row.self, self_stride, results, sizeof(E), reached & first_marks(vectors * lanes));
        reached &= ~first_marks(vectors * lanes);
      }
    }
    for_each_mark(reached, [&](int64_t c) {
      const int64_t arrivals = load<Count>(row.counts + c * count_stride) + more;
      store_narrowed<E>(row.self + c * self_stride,
                        result_of<R>(load<A>(row.accumulators + c * stride), arrivals, rule));
    });
  });
}

/// Finishes rows that each have one count.
template <class R>
[[gnu::always_inline]] inline void finish_rows(const Block& block, Rule rule, int64_t more) {
  using A = typename R::Accumulator;
  const Axis columns = block.columns;
  const int64_t rows = block.destinations.extent;
  const int64_t count_stride = block.destinations.stride[op::counts];
  for (int64_t number = 0; number < block.planes.extent; ++number) {
    const DensePlane plane(block, number);
    for (int64_t first = 0; first < rows; first += marks_per_word) {
      const Marks reached =
          mark_nonzero_counts(plane[first].counts, count_stride, lesser(marks_per_word, rows - first));
      for_each_mark(reached, [&](int64_t r) TK_INLINE {
        const DenseRow row = plane[first + r];
        const int64_t arrivals = load<Count>(row.counts) + more;
        cover_dense_row<R>(columns, [=](auto lanes, int64_t c) TK_INLINE {
          const auto sums = load_widened<A, A, lanes()>(row.accumulators + c * columns.stride[op::target]);
          store_narrowed<typename R::Element, lanes()>(row.self + c * columns.stride[op::values],
                                                       result_of<R>(sums, arrivals, rule));
        });
      });
    }
  }
}

template <class R>
void finish(const Block& block, Rule rule, int64_t more) {
  block.columns.stride[op::counts] != 0 ? finish_elements<R>(block, rule, more) : finish_rows<R>(block, rule, more);
}

}  // namespace tk::kernels::TK_ISA

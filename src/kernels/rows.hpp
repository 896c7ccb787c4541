// The three steps of a reduction R on one row: begin, combine, finish. Strided rows go element by element.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/elements.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

template <class Byte>
struct Row {
  Byte* data;
  int64_t stride;
};
using InRow = Row<const std::byte>;
using OutRow = Row<std::byte>;

/// Covers a row of To and a row of From with ever narrower batches of Lane, then single lanes. `step` is given a value
/// of the batch's type and the two addresses.
template <class Lane, class To, class From, int bytes = vector_bytes, class Step>
[[gnu::always_inline]] inline void for_each_batch(OutRow to, InRow from, int64_t width, Step step, int64_t c = 0) {
  if constexpr (has_lanes<Lane> && bytes >= 16) {
    constexpr int64_t lanes = bytes / sizeof(Lane);
    if (to.stride == sizeof(To) && from.stride == sizeof(From)) {
      for (; c + lanes <= width; c += lanes) {
        step(Batch<Lane, bytes>{}, to.data + c * sizeof(To), from.data + c * sizeof(From));
        if constexpr (bytes < vector_bytes) {  // a tail has room for one at most
          c += lanes;
          break;
        }
      }
      if (c == width) return;
    }
    for_each_batch<Lane, To, From, bytes / 2>(to, from, width, step, c);
  } else {
    for (; c < width; ++c) step(Lane{}, to.data + c * to.stride, from.data + c * from.stride);
  }
}

/// Starts contiguous accumulators from `self`, or from the identity if that is null.
template <class R>
[[gnu::always_inline]] inline void begin_row(std::byte* values, InRow self, int64_t width) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  if (self.data == nullptr) {
    for_each_batch<A, A, A>({values, sizeof(A)}, {values, sizeof(A)}, width,
                            []<class V>(V, std::byte* to, const std::byte*) { store(to, V(R::identity)); });
  } else {
    for_each_batch<A, A, E>({values, sizeof(A)}, self, width, []<class V>(V, std::byte* to, const std::byte* from) {
      store(to, load_widened<E, V>(from));
    });
  }
}

/// `updates` are elements, or the accumulators of a later part of the work.
template <class R, class From = typename R::Element>
[[gnu::always_inline]] inline void combine_row(OutRow values, InRow updates, int64_t width) {
  using A = typename R::Accumulator;
  for_each_batch<A, A, From>(values, updates, width, []<class V>(V, std::byte* to, const std::byte* from) {
    store(to, R::combine(load<V>(to), load_widened<From, V>(from)));
  });
}

/// `arrivals` does not count `self`.
template <class R>
[[gnu::always_inline]] inline void finish_row(OutRow self, const std::byte* values, int64_t width, int64_t arrivals,
                                              Rule rule) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const int64_t count = arrivals + int64_t{rule.include_self};
  for_each_batch<A, E, A>(self, {values, sizeof(A)}, width, [=]<class V>(V, std::byte* to, const std::byte* from) {
    store_narrowed<E>(to, R::finish(load<V>(from), count, rule));
  });
}

template <class R>
inline constexpr bool counts = !std::is_same_v<typename R::Tally, bool>;

template <class R>
inline constexpr bool works_in_place = std::is_same_v<typename R::Element, typename R::Accumulator> && !counts<R>;

template <class R>
[[gnu::always_inline]] inline void add_to_tally(std::byte* tally, int64_t arrivals) {
  if constexpr (counts<R>) {
    store(tally, load<int64_t>(tally) + arrivals);
  } else {
    store(tally, true);
  }
}

}  // namespace tk::kernels::TK_ISA

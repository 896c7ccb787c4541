// The three steps of a reduction R on one row: begin, combine, finish. Strided rows go element by element.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/access.hpp"
#include "kernels/elements.hpp"
#include "kernels/prefetch.hpp"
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
/// of the batch's type and the two addresses. `each_line` is given the first column of each whole cache line of lanes.
template <class Lane, class To, class From, int bytes = cache_line, class Step, class EachLine>
[[gnu::always_inline]] inline void for_each_batch(OutRow to, InRow from, int64_t width, Step step, EachLine each_line,
                                                  int64_t c = 0) {
  if constexpr (has_lanes<Lane> && bytes >= 16) {
    using V = Batch<Lane, lesser(bytes, vector_bytes)>;
    constexpr int64_t lanes = bytes / sizeof(Lane);
    const auto cover = [&] {
#pragma GCC unroll 4
      for (int64_t i = 0; i < lanes; i += V::size)
        step(V{}, to.data + (c + i) * sizeof(To), from.data + (c + i) * sizeof(From));
      c += lanes;
    };
    if (to.stride == sizeof(To) && from.stride == sizeof(From)) {
      if constexpr (bytes == cache_line) {
        while (c + lanes <= width) {
          each_line(c);
          cover();
        }
      } else if (c + lanes <= width) {
        cover();
      }
      if (c == width) return;
    }
    for_each_batch<Lane, To, From, bytes / 2>(to, from, width, step, each_line, c);
  } else {
    for (; c < width; ++c) step(Lane{}, to.data + c * to.stride, from.data + c * from.stride);
  }
}

/// A row of T that will be needed soon. It is asked for line by line during the work on another: in one burst, the
/// requests would wait for room while nothing else is done.
template <class T>
struct Upcoming {
  std::uintptr_t address;

  [[gnu::always_inline]] void operator()(int64_t column) const { prefetch(address + column * sizeof(T)); }
  /// The lines that a whole-line step may have missed.
  [[gnu::always_inline]] void ends(int64_t width) const {
    (*this)(0);
    (*this)(width - 1);
  }
};

struct NothingUpcoming {
  void operator()(int64_t /*column*/) const {}
  void ends(int64_t /*width*/) const {}
};

/// Starts accumulators from `self`, or from the identity if that is null.
template <class R>
[[gnu::noinline]] void begin_row(OutRow values, InRow self, int64_t width, Upcoming<typename R::Element> upcoming) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  upcoming.ends(width);
  if (self.data == nullptr) {
    for_each_batch<A, A, A>(
        values, {values.data, values.stride}, width,
        []<class V>(V, std::byte* to, const std::byte*) { store(to, V(R::identity)); }, upcoming);
  } else {
    for_each_batch<A, A, E>(
        values, self, width,
        []<class V>(V, std::byte* to, const std::byte* from) { store(to, load_widened<E, V>(from)); }, upcoming);
  }
}

/// `updates` are elements, or the accumulators of a later part of the work.
template <class R, class From = typename R::Element, class Next = NothingUpcoming>
[[gnu::always_inline]] inline void combine_row(OutRow values, InRow updates, int64_t width, Next upcoming = {}) {
  using A = typename R::Accumulator;
  upcoming.ends(width);
  for_each_batch<A, A, From>(
      values, updates, width,
      []<class V>(V, std::byte* to, const std::byte* from) {
        store(to, R::combine(load<V>(to), load_widened<From, V>(from)));
      },
      upcoming);
}

/// `arrivals` does not count `self`.
template <class R>
[[gnu::noinline]] void finish_row(OutRow self, InRow values, int64_t width, int64_t arrivals, Rule rule) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const int64_t count = arrivals + int64_t{rule.include_self};
  for_each_batch<A, E, A>(
      self, values, width,
      [=]<class V>(V, std::byte* to, const std::byte* from) {
        store_narrowed<E>(to, R::finish(load<V>(from), count, rule));
      },
      NothingUpcoming{});
}

template <class R>
inline constexpr bool counts = !std::is_same_v<typename R::Tally, bool>;

template <class R>
inline constexpr bool counts_in_cells = counts<R> && !R::associative;  // so merging need not know of them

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

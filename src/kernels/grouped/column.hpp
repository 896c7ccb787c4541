// Reducing the groups of a single column whose updates lie in order, as those of a sorted index do.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/grouped/ends.hpp"
#include "kernels/grouped/piece.hpp"
#include "kernels/grouped/spans.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// Reduces contiguous elements across the lanes of vectors, which only an associative reduction allows. Returns false
/// if the order may show after all, in the sign of a zero.
template <class R>
[[gnu::always_inline]] inline bool reduce_across_lanes(typename R::Accumulator& accumulator, const std::byte* from,
                                                       int64_t& i, int64_t end) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  constexpr int lanes = lanes_of<R>;
  constexpr int64_t both = int64_t{2} * lanes;
  const auto batch = [&](int64_t at) { return load_widened<E, A, lanes>(from + at * int64_t{sizeof(E)}); };
  Lanes<A, lanes> even = batch(i);
  Lanes<A, lanes> odd = batch(i + lanes);
  int64_t next = i + both;
  for (; next + both <= end; next += both) {
    even = R::combine(even, batch(next));
    odd = R::combine(odd, batch(next + lanes));
  }
  // Where meeting an element twice changes nothing, the last vectors overlap those before.
  if constexpr (Selects<R>) {
    even = R::combine(even, batch(end - both));
    odd = R::combine(odd, batch(end - lanes));
    next = end;
  }
  std::byte parts[lanes * sizeof(A)];
  store(parts, R::combine(even, odd));
  const auto fold = [&](auto self, auto half) TK_INLINE -> void {
    combine_into<R, half(), A>(parts, parts + half() * sizeof(A));
    if constexpr (half() > 1) self(self, Constant<half() / 2>{});
  };
  fold(fold, Constant<lanes / 2>{});
  if (std::is_floating_point_v<A> && load<A>(parts) == 0) return false;
  accumulator = R::combine(accumulator, load<A>(parts));
  i = next;
  return true;
}

/// An associative reduction takes a long group in vectors. In any other each update waits for the one before, so four
/// long groups go side by side, as far as the shortest reaches.
template <class R>
void reduce_column(const Window& window, const GroupOperands& operands) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const Piece<E, A, 0> piece(1);
  const Strided out = operands.by_destination;
  const Strided src = operands.by_source;
  const Ends<R> ends(window, operands);
  const auto out_of = [&](const Span& span) { return out.data + span.destination * out.row; };
  const auto complete = [&](const Span span, A(&accumulators)[1], int64_t i) TK_INLINE {
    A accumulator = accumulators[0];
    if constexpr (R::associative && lanes_of<R> != 1) {
      if (src.row == sizeof(E) && span.end - i >= 2 * lanes_of<R>)
        reduce_across_lanes<R>(accumulator, src.data, i, span.end);
    }
    for (; i < span.end; ++i) accumulator = R::combine(accumulator, load_widened<E, A>(src.data + i * src.row));
    accumulators[0] = accumulator;
    ends.end(piece, accumulators, out_of(span), span.end - span.begin);
  };

  const Spans spans(window);
  int64_t s = 0;
  if constexpr (!R::associative && std::is_floating_point_v<A>) {
    constexpr int chains = 4;
    constexpr int64_t shortest_mean_length = 24;
    const bool are_long = window.updates >= shortest_mean_length * window.count;
    for (; are_long && s + chains <= spans.count; s += chains) {
      const Span span[chains] = {spans[s], spans[s + 1], spans[s + 2], spans[s + 3]};
      A accumulators[chains][1];
      const std::byte* firsts[chains];
      int64_t length = window.updates;
#pragma GCC unroll 4
      for (int n = 0; n < chains; ++n) {
        ends.begin(piece, accumulators[n], out_of(span[n]));
        firsts[n] = src.data + span[n].begin * src.row;
        length = lesser(length, span[n].end - span[n].begin);
      }
      for (int64_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
        for (int n = 0; n < chains; ++n)
          accumulators[n][0] = R::combine(accumulators[n][0], load_widened<E, A>(firsts[n] + i * src.row));
      }
#pragma GCC unroll 4
      for (int n = 0; n < chains; ++n) complete(span[n], accumulators[n], span[n].begin + length);
    }
  }
  for (; s != spans.count; ++s) {
    const Span span = spans[s];
    A accumulator[1];
    ends.begin(piece, accumulator, out_of(span));
    complete(span, accumulator, span.begin);
  }
}

template <class R>
inline constexpr GroupLoop column_loop = {
    .run = reduce_column<R>, .columns = 1, .most_updates = INT32_MAX, .carried_bytes = Ends<R>::carried_bytes};

}  // namespace tk::kernels::TK_ISA

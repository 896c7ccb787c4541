// amax and amin of each group that also write the winner's source to `arg`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/grouped/ends.hpp"
#include "kernels/grouped/piece.hpp"
#include "kernels/grouped/spans.hpp"
#include "kernels/grouped/vectors.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// Lets an update challenge the best so far. Who wins is a coin toss early in a group, so nothing here branches.
template <class R, class V, class Winners>
[[gnu::always_inline]] inline void challenge_lanes(V& best, Winners& winners, V update, Winners source) {
  const auto stays = R::holds(best, update) | (best != best);  // NOLINT(misc-redundant-expression)
  if constexpr (std::is_arithmetic_v<V>) {
    winners = source ^ ((source ^ winners) & -static_cast<Winners>(stays));
    best = R::combine(best, update);
  } else {
    winners = stays ? winners : source;
    best = stays ? best : update;
  }
}

/// Each best value has its source beside it in a register of the same size. Between the windows of a long group both
/// wait in `out` and `arg`.
template <class R, int half, bool repeats>
void find_winners(const Window& window, const GroupOperands& operands) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  using P = Piece<E, A, half>;
  constexpr int lanes = P::lanes;
  constexpr int64_t size = sizeof(E);
  constexpr int64_t arg_size = sizeof(int64_t);
  constexpr int arg_lanes = lesser(lanes, vector_bytes / arg_size);
  using Winner = std::conditional_t<sizeof(A) == 8, int64_t, std::int32_t>;
  using Winners = Values<Winner, lanes>;
  using Args = Values<int64_t, arg_lanes>;
  constexpr Winner holder = INT32_MIN;  // in place of a source: what was in `out` has not been beaten
  const Strided out = operands.by_destination;
  const Strided src = operands.by_source;
  const Strided arg = operands.arg;
  const int64_t columns = operands.columns;
  const std::int32_t* const sources = window.sources;
  const std::int32_t* const recorded = window.recorded;
  const int64_t ahead = window.ahead;
  const int64_t source_base = window.source_base;
  const bool resumes = window.earlier != 0;
  const bool reads_out = resumes || operands.rule.include_self;
  const bool prefetch_out = operands.prefetch_destinations;
  const auto out_of = [&](int64_t destination, int64_t c) { return out.data + (destination * out.row + c * size); };
  const auto arg_of = [&](int64_t destination, int64_t c) { return arg.data + (destination * arg.row + c * arg_size); };
  // Calls body(vector, its first lane that goes to these Args, their address).
  const auto for_each_args = [](P piece, std::byte* row, auto body) TK_INLINE {
    P::for_each_vector([&](int v) TK_INLINE {
#pragma GCC unroll 2
      for (int lane = 0; lane < lanes; lane += arg_lanes)
        body(v, lane, piece.template at<int64_t>(row, v) + lane * arg_size);
    });
  };

  const Spans spans(window);
  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    for_each_piece<P, repeats>(columns, [&](P piece, int64_t c) TK_INLINE {
      if (prefetch_out) {
        piece.prefetch(out_of(spans.destination_after(n), c));
        piece.template prefetch<int64_t>(arg_of(spans.destination_after(n), c));
      }
      std::byte* const to = out_of(span.destination, c);
      const std::byte* const rows = src.data + c * size;
      int64_t i = span.begin;
      const int64_t end = span.end;
      if (i == end) {
        P::for_each_vector([&](int v) TK_INLINE { store_values<E, lanes>(piece.at(to, v), Values<A, lanes>{}); });
        return for_each_args(piece, arg_of(span.destination, c),
                             [](int, int, std::byte* at) { store(at, Args(Args{} - 1)); });
      }
      // Without `self`, the first update holds the place, even if it is the identity.
      const std::byte* const first = reads_out ? to : rows + sources[i] * src.row;
      Values<A, lanes> best[P::vectors];
      Winners winners[P::vectors];
      P::for_each_vector([&](int v) TK_INLINE {
        best[v] = load_values<E, lanes>(piece.at(first, v));
        winners[v] = splat<Winners>(reads_out ? holder : Winner{recorded[i]});
      });
      do {
        if (ahead != 0) piece.prefetch(rows + sources[i + ahead] * src.row);
        const std::byte* const row = rows + sources[i] * src.row;
        P::for_each_vector([&](int v) TK_INLINE {
          challenge_lanes<R>(best[v], winners[v], load_values<E, lanes>(piece.at(row, v)),
                             splat<Winners>(Winner{recorded[i]}));
        });
      } while (++i != end);

      P::for_each_vector([&](int v) TK_INLINE { store_values<E, lanes>(piece.at(to, v), best[v]); });
      for_each_args(piece, arg_of(span.destination, c), [&](int v, int lane, std::byte* at) TK_INLINE {
        const Args winner = widen_lanes<arg_lanes>(winners[v], lane);
        store(at, Args(winner == holder ? (resumes ? load<Args>(at) : Args{} - 1) : winner + source_base));
      });
    });
  }
}

/// The best values of float32 and their winners take half of the registers. Integers are too rare to earn vectors.
template <class R>
inline constexpr int widest_half_with_arg =
    std::is_floating_point_v<typename R::Accumulator> && !is_fallback ? lanes_of<R> * (is_tuned<R> ? 2 : 1) : 0;

template <class R>
GroupLoop choose_winners(const GroupOperands& operands, bool /*has_sources*/) {
  using A = typename R::Accumulator;
  constexpr int64_t size = sizeof(typename R::Element);
  constexpr int widest = widest_half_with_arg<R>;
  const bool contiguous =
      operands.by_destination.column == size && operands.by_source.column == size && operands.arg.column == 8;
  constexpr int least = is_tuned<R> ? 2 : 16 / sizeof(A);
  return choose_piece<widest, 2, least>(contiguous ? operands.columns : 1, [&](auto half, int64_t columns) {
    constexpr bool repeats = 2 * half() > widest;
    return GroupLoop{.run = find_winners<R, half(), repeats>, .columns = columns};
  });
}

}  // namespace tk::kernels::TK_ISA

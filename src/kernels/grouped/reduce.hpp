// Reducing the rows of each group. The accumulators stay in registers, and each element of `out` is written once.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/grouped/column.hpp"
#include "kernels/grouped/piece.hpp"
#include "kernels/grouped/spans.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// What has a weight of its own: each update, each of its planes, or each of its columns.
enum class Weights { none, by_update, by_plane, by_column };

enum class Form {
  general,
  plain,  ///< whole groups into a fresh output, with consecutive destinations and weights
  full,   ///< the same, with pieces that are full
};

/// A group ends in a branch that is hard to predict, so the core never runs far ahead by itself. Each update therefore
/// asks for the row of a later one, whatever group that is in. The arguments are copied first, or the compiler would
/// read them again after every store.
template <class R, int half, bool repeats, Weights weighting, Form form>
[[gnu::noinline]] void reduce_rows(const Window& window, const GroupOperands& operands) {
  constexpr bool is_plain = form != Form::general;
  using A = typename R::Accumulator;
  using E = typename R::Element;
  using P = Piece<E, A, half, form == Form::full>;
  using V = typename P::V;
  constexpr int64_t size = sizeof(E);
  const Strided out = operands.by_destination;
  const Strided src = operands.by_source;
  const Strided weights = operands.by_update;
  const int64_t planes = weighting == Weights::by_plane ? operands.planes : 1;
  const int64_t columns = operands.columns;
  const std::int32_t* const sources = window.sources;
  const std::int32_t* const positions = window.positions;
  const int64_t ahead = window.ahead;
  const bool prefetch_out = !is_plain && operands.prefetch_destinations;
  const Spans<is_plain> spans(window);
  const Ends<R, is_plain> ends(window, operands);

  const auto reduce = [&](int64_t n, const Span span, P piece, int64_t plane, int64_t c) TK_INLINE {
    std::byte* const outs = out.data + (plane * out.plane + c * size);
    const std::byte* const rows = src.data + (plane * src.plane + c * size);
    const std::byte* const factors =
        weights.data + (plane * weights.plane + (weighting == Weights::by_column ? c * size : 0));
    V sums[P::vectors];
    const auto add = [&](int64_t i, [[maybe_unused]] const std::byte* weight) TK_INLINE {
      const std::byte* const row = rows + sources[i] * src.row;
      P::for_each_vector([&](int v) TK_INLINE {
        V update = piece.read(row, v);
        if constexpr (weighting == Weights::by_column) {
          update *= piece.read(weight, v);
        } else if constexpr (weighting != Weights::none) {
          update *= V(load_widened<E, A>(weight));
        }
        sums[v] = R::combine(sums[v], update);
      });
    };
    if (prefetch_out) piece.prefetch(outs + spans.destination_after(n) * out.row);
    ends.begin(piece, sums, outs + span.destination * out.row, plane * columns + c);
    const std::byte* weight = factors + span.begin * weights.row;
    if (is_plain && ahead == 0) {
      for (int64_t i = span.begin; i != span.end; ++i, weight += weights.row) add(i, weight);
    } else {
      for (int64_t i = span.begin; i != span.end; ++i, weight += weights.row) {
        piece.prefetch(rows + sources[i + ahead] * src.row);
        if constexpr (!is_plain && weighting != Weights::none) {
          const std::byte* const later = factors + positions[i + ahead] * weights.row;
          weighting == Weights::by_column ? piece.prefetch(later) : compiler::prefetch(later);
          add(i, factors + positions[i] * weights.row);
        } else {
          add(i, weight);
        }
      }
    }
    std::byte* to = outs;
    advance(to, span.destination * out.row);
    ends.end(piece, sums, to, span.end - span.begin, plane * columns + c);
  };
  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    int64_t plane = 0;
    do {
      for_each_piece<P, repeats>(columns, [&](P piece, int64_t c) TK_INLINE { reduce(n, span, piece, plane, c); });
    } while (++plane != planes);
  }
}

/// Short groups of narrow rows take so few instructions that each one shows. So a tuned reduction has its loop in
/// simpler forms too, where they gain most, and takes the simplest that a window allows.
template <class R, int half, bool repeats, Weights weighting>
void reduce_in_simplest_form(const Window& window, const GroupOperands& operands) {
  constexpr int64_t whole = int64_t{2} * half;
  constexpr bool has_full = half != 0 && whole * sizeof(typename R::Element) % cache_line == 0 && half % 3 != 0 &&
                            weighting != Weights::by_plane;
  constexpr bool has_plain = R::takes_weights && weighting != Weights::by_column;
  const bool is_plain = window.keys.data == nullptr && window.has_plain_positions && window.earlier == 0 &&
                        !window.continues && !operands.rule.include_self;
  if constexpr (has_full) {
    if (is_plain && operands.columns % whole == 0 && is_aligned(operands.by_source, 0, cache_line))
      return reduce_rows<R, half, repeats, weighting, Form::full>(window, operands);
  }
  if constexpr (has_plain) {
    if (is_plain) return reduce_rows<R, half, repeats, weighting, Form::plain>(window, operands);
  }
  constexpr Weights general = weighting == Weights::by_update && half != 0 ? Weights::by_plane : weighting;
  reduce_rows<R, half, repeats, general, Form::general>(window, operands);
}

/// A piece of floats takes half of the registers.
template <class R>
inline constexpr int widest_half =
    lanes_of<R> == 1 ? 0 : lanes_of<R>*(std::is_floating_point_v<typename R::Accumulator> && !is_fallback ? 4 : 1);

/// A tuned reduction has a loop for every power of two. The others have two or three, and
/// go through a row in more pieces.
template <class R, Weights weighting>
GroupLoop choose_rows(int64_t contiguous_columns) {
  constexpr bool is_float32 = std::is_same_v<typename R::Element, float>;
  constexpr bool has_every_size = is_tuned<R> && (is_float32 || weighting != Weights::by_column);
  constexpr int widest = widest_half<R>;
  constexpr int least = is_fallback ? lanes_of<R> : 2;
  const auto make = [](auto half, int64_t columns) {
    constexpr Weights kind = half() == 0 && weighting != Weights::none ? Weights::by_update : weighting;
    constexpr bool repeats = 2 * half() > widest_half<R>;
    GroupLoop loop{.run = nullptr,
                   .columns = columns,
                   .carried_bytes = Ends<R>::carried_bytes,
                   .takes_planes = kind == Weights::by_plane};
    if constexpr (is_tuned<R>) {
      loop.run = reduce_in_simplest_form<R, half(), repeats, kind>;
    } else {
      loop.run = reduce_rows<R, half(), repeats, kind, Form::general>;
    }
    return loop;
  };
  if constexpr (has_every_size && is_float32 && R::takes_weights && weighting != Weights::by_plane) {
    // Pieces of three quarters of that often cover an odd width with less overlap.
    constexpr int64_t other = int64_t{widest} / 4 * 3;
    const auto covered = [&](int64_t half) { return (contiguous_columns + 2 * half - 1) / (2 * half) * half; };
    if (contiguous_columns > widest && covered(other) < covered(widest))
      return make(Constant<other>{}, contiguous_columns);
  }
  constexpr int step = has_every_size ? 2 : 4;
  return choose_piece<widest, step, least>(contiguous_columns, make);
}

/// Contiguous complex numbers, as twice as many columns of their components.
template <class R>
void reduce_components(const Window& window, const GroupOperands& operands) {
  constexpr int64_t size = sizeof(typename R::Element);
  GroupOperands rest = operands;
  for (int64_t left = 2 * operands.columns; left != 0; left -= rest.columns) {
    const GroupLoop loop = choose_rows<R, Weights::none>(left);
    rest.columns = loop.columns;
    loop.run(window, rest);
    rest.by_destination.data += loop.columns * size;
    rest.by_source.data += loop.columns * size;
  }
}

template <class R>
GroupLoop choose_reduction(const GroupOperands& operands, [[maybe_unused]] bool has_sources) {
  constexpr int64_t size = sizeof(typename R::Element);
  const bool contiguous = operands.by_destination.column == size && operands.by_source.column == size;
  const int64_t columns = contiguous ? operands.columns : 1;
  if constexpr (R::takes_weights) {
    const Strided& weights = operands.by_update;
    if constexpr (is_tuned<R> && std::is_same_v<typename R::Element, float>) {
      if (weights.data != nullptr && weights.column == 0 && operands.planes > 1)
        return choose_rows<R, Weights::by_plane>(columns);
    }
    if (weights.data != nullptr && weights.column == 0) return choose_rows<R, Weights::by_update>(columns);
    if (weights.data != nullptr) return choose_rows<R, Weights::by_column>(weights.column == size ? columns : 1);
  }
  if constexpr (!is_fallback) {
    if (!has_sources && operands.columns == 1) return column_loop<R>;
  }
  if constexpr (!std::is_void_v<typename R::ByComponent>) {
    if (contiguous) return {.run = reduce_components<typename R::ByComponent>, .columns = columns};
  }
  return choose_rows<R, Weights::none>(columns);
}

}  // namespace tk::kernels::TK_ISA

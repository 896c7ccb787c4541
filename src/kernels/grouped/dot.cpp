// For each update, the products of its destination's row and its source's. The order of a sum is the same on every
// instruction set: product c goes to partial sum c % 16, and then the upper half of the partial sums is added to the
// lower until one is left.
#include <cstddef>
#include <cstdint>

#include "kernels/grouped/piece.hpp"
#include "kernels/grouped/spans.hpp"
#include "kernels/grouped/vectors.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

constexpr int partial_sums = 16;
constexpr int64_t most_dot_updates = 256;
constexpr int64_t burst = 8;

/// Fills `rows` with the destination's row for each update of a window, and for a few more. The updates are
/// independent, so with these a loop goes straight through them, and has no branch at the end of a group.
[[gnu::noinline]] void list_destinations(const Window& window, const Strided by_destination, const std::byte** rows) {
  const Spans spans(window);
  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    // It writes too far, and the next group corrects that.
    for (int64_t i = span.begin; i < span.end; i += burst) {
#pragma GCC unroll 8
      for (int64_t k = 0; k < burst; ++k) rows[i + k] = by_destination.data + span.destination * by_destination.row;
    }
  }
}

/// Dot products of length 1, in vectors across the columns.
template <class E, int half, bool repeats>
void multiply_rows(const Window& window, const GroupOperands& operands) {
  using A = Widened<E>;
  using P = Piece<E, A, half>;
  constexpr int64_t size = sizeof(E);
  const Strided left = operands.by_destination;
  const Strided right = operands.by_source;
  const Strided out = operands.by_update;
  const int64_t columns = operands.columns;
  const std::int32_t* const sources = window.sources;
  const std::int32_t* const positions = window.positions;
  const int64_t ahead = window.ahead;
  const Spans spans(window);
  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    const std::byte* const a = left.data + span.destination * left.row;
    for (int64_t i = span.begin, end = span.end; i != end; ++i) {
      const std::byte* const b = right.data + sources[i] * right.row;
      std::byte* const to = out.data + positions[i] * out.row;
      for_each_piece<P, repeats>(columns, [&](P piece, int64_t c) TK_INLINE {
        if (ahead != 0) piece.prefetch(right.data + (sources[i + ahead] * right.row + c * size));
        typename P::V products[P::vectors];
        P::for_each_vector(
            [&](int v) TK_INLINE { products[v] = piece.read(a + c * size, v) * piece.read(b + c * size, v) + A{0}; });
        piece.write(to + c * size, products);
      });
    }
  }
}

/// The dot products of `together` pairs of rows, each still as one vector of partial sums.
template <class E, int together, bool contiguous, class V>
[[gnu::always_inline]] inline void add_products(V (&folded)[together], const std::byte* const (&a)[together],
                                                const std::byte* const (&b)[together], int64_t a_step, int64_t b_step,
                                                int64_t depth, const std::byte* const (&later)[together]) {
  constexpr int lanes = sizeof(V) / sizeof(Widened<E>);
  constexpr int vectors = partial_sums / lanes;
  const auto each = []<int count>(Constant<count>, auto body) TK_INLINE {
#pragma GCC unroll 8
    for (int n = 0; n < count; ++n) body(n);
  };
  V sums[together][vectors] = {};
  const auto add = [&](int v, int64_t c, auto read) TK_INLINE {
    each(Constant<together>{},
         [&](int n) TK_INLINE { sums[n][v] += read(a[n] + c * a_step, a_step) * read(b[n] + c * b_step, b_step); });
  };
  const auto whole = [](const std::byte* from, int64_t step) TK_INLINE {
    return contiguous ? load_values<E, lanes>(from) : gather_first<E, lanes>(from, step, lanes);
  };
  int64_t c = 0;
  for (; c + partial_sums <= depth; c += partial_sums) {
    each(Constant<together>{}, [&](int n) TK_INLINE { prefetch(later[n], c, b_step); });
    each(Constant<vectors>{}, [&](int v) TK_INLINE { add(v, c + int64_t{v} * lanes, whole); });
  }
  each(Constant<vectors>{}, [&](int v) TK_INLINE {
    const int64_t left = depth - c - int64_t{v} * lanes;
    if (left <= 0) return;
    if (v == 0) each(Constant<together>{}, [&](int n) TK_INLINE { prefetch(later[n], depth - 1, b_step); });
    if (left >= lanes && v + 1 != vectors && contiguous) return add(v, c + int64_t{v} * lanes, whole);
    add(v, c + int64_t{v} * lanes, [&](const std::byte* from, int64_t step) TK_INLINE {
      return contiguous ? load_first<E, lanes>(from, left) : gather_first<E, lanes>(from, step, left);
    });
  });
  each(Constant<together>{}, [&](int n) TK_INLINE {
#pragma GCC unroll 4
    for (int count = vectors / 2; count != 0; count /= 2) {
#pragma GCC unroll 4
      for (int v = 0; v < count; ++v) sums[n][v] += sums[n][v + count];
    }
    folded[n] = sums[n][0];
  });
}

/// Several updates go together, so that the additions of one do not wait for each other, and four share the shuffles
/// that end their sums. Past the last update it repeats that one.
template <class E, int together, bool contiguous>
void dot_rows(const Window& window, const GroupOperands& operands) {
  using A = Widened<E>;
  using V = Vector<A, lesser(vector_bytes, 32) / sizeof(A)>;
  const auto plus = [](auto lower, auto upper) { return lower + upper; };
  const std::byte* destinations[most_dot_updates + burst];
  list_destinations(window, operands.by_destination, destinations);
  const Strided left = operands.by_destination;
  const Strided right = operands.by_source;
  const Strided out = operands.by_update;
  const int64_t columns = operands.columns;
  const int64_t depth = operands.depth;
  for (int64_t first = 0, updates = window.updates; first < updates; first += together) {
    const std::byte* a[together];
    const std::byte* b[together];
    const std::byte* later[together];
    std::byte* to[together];
#pragma GCC unroll 4
    for (int n = 0; n < together; ++n) {
      const int64_t i = lesser(first + n, updates - 1);
      a[n] = destinations[i];
      b[n] = right.data + window.sources[i] * right.row;
      later[n] = right.data + window.sources[i + window.ahead] * right.row;
      to[n] = out.data + window.positions[i] * out.row;
    }
    for (int64_t c = 0; c < columns; ++c) {
      V sums[together];
      add_products<E, together, contiguous>(sums, a, b, contiguous ? sizeof(E) : left.depth,
                                            contiguous ? sizeof(E) : right.depth, depth, later);
      A results[together];
      if constexpr (together == 4) {
        const auto pair = [](auto x, auto y) TK_INLINE {
          return __builtin_shufflevector(x, y, 0, 1, 4, 5) + __builtin_shufflevector(x, y, 2, 3, 6, 7);
        };
        const auto x = pair(fold_to<4>(sums[0], plus), fold_to<4>(sums[1], plus));
        const auto y = pair(fold_to<4>(sums[2], plus), fold_to<4>(sums[3], plus));
        const auto all = __builtin_shufflevector(x, y, 0, 2, 4, 6) + __builtin_shufflevector(x, y, 1, 3, 5, 7);
#pragma GCC unroll 4
        for (int n = 0; n < together; ++n) results[n] = all[n];
      } else {
        results[0] = fold_to<1>(sums[0], plus);
      }
#pragma GCC unroll 4
      for (int n = 0; n < together; ++n) {
        store_narrowed<E>(to[n] + c * out.column, results[n]);
        a[n] += left.column;
        b[n] += right.column;
        later[n] += right.column;
      }
    }
  }
}

template <class E>
GroupLoop choose_dot(const GroupOperands& operands, bool /*has_sources*/) {
  constexpr int64_t size = sizeof(E);
  constexpr int lanes = widest_lanes<E, Widened<E>>;
  constexpr bool is_common = std::is_same_v<E, float> && !is_fallback;
  if (operands.depth == 1) {
    const bool contiguous = operands.by_destination.column == size && operands.by_source.column == size &&
                            operands.by_update.column == size;
    constexpr int widest = is_common ? 4 * lanes : is_fallback ? 0 : lanes;
    constexpr int least = is_common ? 2 : lanes;
    return choose_piece<widest, 2, least>(contiguous ? operands.columns : 1, [&](auto half, int64_t columns) {
      constexpr bool repeats = 2 * half() > widest;
      return GroupLoop{.run = multiply_rows<E, half(), repeats>, .columns = columns};
    });
  }
  GroupLoop loop{.run = dot_rows<E, 1, false>,
                 .columns = operands.columns,
                 .most_updates = most_dot_updates,
                 .needs_in_order = true};
  if constexpr (!is_fallback || std::is_same_v<E, float>) {
    if (operands.by_destination.depth == size && operands.by_source.depth == size)
      loop.run = dot_rows < E, is_common && vector_bytes >= 32 ? 4 : 1, true > ;
  }
  return loop;
}

}  // namespace

constinit const FloatLoops dot_loops = {
    {choose_dot<Float16>, choose_dot<BFloat16>, choose_dot<float>, choose_dot<double>}};

}  // namespace tk::kernels::TK_ISA

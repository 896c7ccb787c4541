// The softmax of each group, and the logarithm of its sum of exponentials.
#include <cstddef>
#include <cstdint>

#include "kernels/grouped/exponential.hpp"
#include "kernels/grouped/spans.hpp"
#include "kernels/grouped/vectors.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

constexpr int64_t softmax_buffer_bytes = 3072;
constexpr int64_t most_column_updates = 384;
constexpr int64_t burst = 3 * (vector_bytes / sizeof(float));

template <class A, int lanes>
using BitsOf = Values<Unsigned<sizeof(A)>, lanes>;

/// `b` if either is NaN.
template <class V>
[[gnu::always_inline]] inline V greater(V a, V b) {
  return a > b ? a : b;
}

/// Replaces `count` numbers with their exponentials. It goes on to the end of the last vector.
template <class A>
[[gnu::noinline]] void exponentiate(std::byte* numbers, int64_t count) {
  constexpr int lanes = vector_bytes / sizeof(A);
  for (std::byte* const end = numbers + count * sizeof(A); numbers < end; numbers += vector_bytes)
    store(numbers,
          exponential::exp_of_nonpositive<A, Vector<A, lanes>, BitsOf<A, lanes>>(load<Vector<A, lanes>>(numbers)));
}

/// A long group takes three rounds, and carries its maximum and its sum from window to window.
enum SoftmaxRound { finds_maximum, adds_up, divides, softmax_rounds };

/// The updates of a window wait in a buffer, so that the exponentials are taken in full vectors however short the
/// groups and narrow the rows. Nothing of a group is written before all of it is read, so `out` may be `src`.
template <class E, int lanes>
[[gnu::noinline]] void softmax_rows(const Window& window, const GroupOperands& operands) {
  using A = Widened<E>;
  using V = Values<A, lanes>;
  constexpr int64_t size = sizeof(V);
  constexpr auto infinity = static_cast<A>(__builtin_inf());
  const Strided logsumexp = operands.by_destination;
  const Strided src = operands.by_source;
  const Strided out = operands.by_update;
  const std::int32_t* const sources = window.sources;
  const std::int32_t* const positions = window.positions;
  const int64_t ahead = window.ahead;
  const int64_t updates = window.updates;
  const Spans spans(window);
  const bool is_whole = window.earlier == 0 && !window.continues;
  std::byte* const carried = operands.carried;  // the maximum, and then the sum
  alignas(cache_line) std::byte buffer[softmax_buffer_bytes + vector_bytes];
  const auto for_each_in = [&](Span span, auto body) TK_INLINE {
    for (int64_t i = span.begin, end = span.end; i != end; ++i) body(buffer + i * size);
  };
  const auto write_logarithm = [&](Span span, V value) {
    store_values<E, lanes>(logsumexp.data + span.destination * logsumexp.row, value);
  };
  const auto read = [&](int64_t i) TK_INLINE { return load_values<E, lanes>(src.data + sources[i] * src.row); };
  // The usual maximum passes over a NaN, which spoils the sum anyway. This one tells it from a group of infinities.
  const auto maximum_or_nan = [&](Span span, V maximum) {
    auto has_nan = maximum != maximum;  // NOLINT(misc-redundant-expression)
    for (int64_t i = span.begin; i < span.end; ++i) {
      const V x = read(i);
      maximum = greater(x, maximum);
      has_nan |= x != x;  // NOLINT(misc-redundant-expression)
    }
    return has_nan ? splat<V>(static_cast<A>(__builtin_nan(""))) : maximum;
  };

  if (!is_whole && window.round == finds_maximum)
    return store(carried, maximum_or_nan(spans[0], window.earlier == 0 ? splat<V>(-infinity) : load<V>(carried)));

#pragma GCC unroll 2
  for (int64_t i = 0; i < updates; ++i) {
    if (ahead != 0) prefetch(src.data, sources[i + ahead], src.row);
    store(buffer + i * size, read(i));
  }
  store(buffer + updates * size, Vector<A, vector_bytes / sizeof(A)>{});
  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    V maximum = is_whole ? splat<V>(-infinity) : load<V>(carried);
    if (is_whole) for_each_in(span, [&](std::byte* x) TK_INLINE { maximum = greater(load<V>(x), maximum); });
    for_each_in(span, [&](std::byte* x) TK_INLINE { store(x, V(load<V>(x) - maximum)); });
  }
  exponentiate<A>(buffer, updates * lanes);

  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    V sum = is_whole || (window.round == adds_up && window.earlier == 0) ? V{} : load<V>(carried + size);
    if (is_whole || window.round == adds_up) {
      for_each_in(span, [&](std::byte* x) TK_INLINE { sum += load<V>(x); });
      if (logsumexp.data != nullptr && !window.continues) {
        const V maximum = is_whole ? maximum_or_nan(span, splat<V>(-infinity)) : load<V>(carried);
        write_logarithm(span, maximum == infinity || maximum == -infinity
                                  ? maximum
                                  : maximum + exponential::log_of_sum<A, V, BitsOf<A, lanes>>(sum));
      }
      if (!is_whole) return store(carried + size, sum);
    }
    for (int64_t i = span.begin, end = span.end; i < end && out.data != nullptr; ++i)
      store_values<E, lanes>(out.data + positions[i] * out.row, load<V>(buffer + i * size) / sum);
  }
}

/// Whole groups of a single column, in vectors along the updates. Four loops over each group would mispredict four
/// times, so all but the sum, whose order is fixed, go in bursts of a fixed length. A burst may write past the end of
/// its group, and the next group then corrects that.
template <class E>
[[gnu::noinline]] void softmax_in_bursts(const Window& window, const GroupOperands& operands) {
  constexpr int lanes = vector_bytes / sizeof(float);
  constexpr int64_t size = sizeof(float);
  using V = Vector<float, lanes>;
  const Strided src = operands.by_source;
  const Strided out = operands.by_update;
  const std::int32_t* const sources = window.sources;
  const std::int32_t* const positions = window.positions;
  const int64_t ahead = window.ahead;
  const int64_t updates = window.updates;
  const Spans spans(window);
  // Calls body(i) for the first update of each vector.
  const auto in_bursts = [](int64_t begin, int64_t end, auto body) TK_INLINE {
    do {
#pragma GCC unroll 8
      for (int64_t i = 0; i < burst; i += lanes) body(begin + i);
    } while ((begin += burst) < end);
  };
  alignas(cache_line) std::byte scores[(most_column_updates + burst) * size];
  alignas(cache_line) std::byte powers[(most_column_updates + burst) * size];

#pragma GCC unroll 4
  for (int64_t i = 0; i < updates; ++i) {
    if (ahead != 0) prefetch(src.data, sources[i + ahead], src.row);
    store(scores + i * size, load_values<E, 1>(src.data + sources[i] * src.row));
  }
  in_bursts(updates, updates, [&](int64_t i) TK_INLINE { store(scores + i * size, V{}); });
  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    const V lowest = splat<V>(-__builtin_inff());
    V maxima = lowest;
    auto left = static_cast<std::int32_t>(span.end - span.begin) - lane_numbers<lanes>();
    in_bursts(span.begin, span.end, [&](int64_t i) TK_INLINE {
      maxima = greater(left > 0 ? load<V>(scores + i * size) : lowest, maxima);
      left -= lanes;
    });
    const V maximum = splat<V>(fold_to<1>(maxima, [](auto a, auto b) { return greater(a, b); }));
    in_bursts(span.begin, span.end,
              [&](int64_t i) TK_INLINE { store(powers + i * size, V(load<V>(scores + i * size) - maximum)); });
  }
  store(powers + updates * size, V{});
  exponentiate<float>(powers, updates);

  std::byte* const sums = scores;
  for (int64_t n = 0; n != spans.count; ++n) {
    const Span span = spans[n];
    float sum = 0;
    for (int64_t i = span.begin; i < span.end; ++i) sum += load<float>(powers + i * size);
    in_bursts(span.begin, span.end, [&](int64_t i) TK_INLINE { store(sums + i * size, splat<V>(sum)); });
  }
  for (int64_t at = 0; at < updates * size; at += vector_bytes)
    store(powers + at, V(load<V>(powers + at) / load<V>(sums + at)));
#pragma GCC unroll 4
  for (int64_t i = 0; i < updates; ++i)
    store_values<E, 1>(out.data + positions[i] * out.row, load<float>(powers + i * size));
}

template <class E>
void softmax_column(const Window& window, const GroupOperands& operands) {
  const bool in_bursts =
      !window.is_by_length && window.earlier == 0 && !window.continues && operands.by_destination.data == nullptr;
  (in_bursts ? softmax_in_bursts<E> : softmax_rows<E, 1>)(window, operands);
}

/// Only float32 has vectors of more than one size.
template <class E, int lanes = is_fallback ? 1 : widest_lanes<E, Widened<E>>>
GroupLoop choose_softmax(const GroupOperands& operands, bool has_sources) {
  constexpr int bytes = lanes * sizeof(Widened<E>);
  if constexpr (lanes > 1) {
    const auto is_contiguous = [](const Strided& tensor) {
      return tensor.data == nullptr || tensor.column == sizeof(E);
    };
    if (operands.columns < lanes || !is_contiguous(operands.by_source) || !is_contiguous(operands.by_update) ||
        !is_contiguous(operands.by_destination)) {
      return choose_softmax < E, bytes == 16 || !std::is_same_v<E, float> ? 1 : lanes / 2 > (operands, has_sources);
    }
  }
  if constexpr (lanes == 1 && std::is_same_v<E, float> && !is_fallback)
    return {.run = softmax_column<E>,
            .columns = 1,
            .most_updates = most_column_updates,
            .carried_bytes = 2 * sizeof(float),
            .rounds = softmax_rounds};
  return {.run = softmax_rows<E, lanes>,
          .columns = lanes,
          .most_updates = softmax_buffer_bytes / bytes,
          .carried_bytes = 2 * sizeof(Widened<E>),
          .rounds = softmax_rounds};
}

template <int dtype, class E>
constexpr ChooseLoop if_built() {
  if constexpr (is_built(dtype)) return choose_softmax<E>;
  return nullptr;
}

}  // namespace

constinit const FloatLoops softmax_loops = {
    {if_built<9, Float16>(), if_built<10, BFloat16>(), if_built<11, float>(), if_built<12, double>()}};

}  // namespace tk::kernels::TK_ISA

// Accumulators in the compiler's own vectors, which unlike xsimd's have the same `?:`, shuffles and conversions on
// every instruction set.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/elements.hpp"

namespace tk::kernels::TK_ISA {

/// One T itself, or a vector of them.
template <class T, int lanes>
using Values = std::conditional_t<lanes == 1, T, Vector<T, lanes>>;

/// Of 16-bit floats, `lanes` is 1, or 4 at least.
template <class E, int lanes>
[[gnu::always_inline]] inline Values<Widened<E>, lanes> load_values(const std::byte* from) {
  if constexpr (is_half<E>) {
    return __builtin_bit_cast(Values<float, lanes>, load_widened<E, float, lanes>(from));
  } else {
    return load<Values<E, lanes>>(from);
  }
}

template <class E, int lanes>
[[gnu::always_inline]] inline void store_values(std::byte* to, Values<Widened<E>, lanes> values) {
  if constexpr (is_half<E>) {
    store_narrowed<E, lanes>(to, __builtin_bit_cast(Lanes<float, lanes>, values));
  } else {
    store(to, values);
  }
}

/// The lower or the upper half of a vector.
template <bool upper, class V>
[[gnu::always_inline]] inline auto half_of(V v) {
  constexpr int n = sizeof(V) / sizeof(v[0]) / 2;
  constexpr int i = upper ? n : 0;
  if constexpr (n == 1) return v[i];
  if constexpr (n == 2) return __builtin_shufflevector(v, v, i, i + 1);
  if constexpr (n == 4) return __builtin_shufflevector(v, v, i, i + 1, i + 2, i + 3);
  if constexpr (n == 8) return __builtin_shufflevector(v, v, i, i + 1, i + 2, i + 3, i + 4, i + 5, i + 6, i + 7);
}

/// Combines the lower half of a vector with the upper, again and again, until `lanes` are left.
template <int lanes, class V, class Combine>
[[gnu::always_inline]] inline auto fold_to(V v, [[maybe_unused]] Combine combine) {
  if constexpr (std::is_arithmetic_v<V>) {  // NOLINT(bugprone-branch-clone): only a vector has a v[0]
    return v;
  } else if constexpr (sizeof(V) / sizeof(v[0]) == lanes) {
    return v;
  } else {
    return fold_to<lanes>(combine(half_of<false>(v), half_of<true>(v)), combine);
  }
}

/// 0, 1, 2 and so on.
template <int lanes>
[[gnu::always_inline]] inline Vector<std::int32_t, lanes> lane_numbers() {
  Vector<std::int32_t, lanes> numbers = {};
#pragma GCC unroll 16
  for (int lane = 0; lane < lanes; ++lane) numbers[lane] = lane;
  return numbers;
}

/// As int64, `lanes` integers from number `first` on, which are all of `v` or one half of it.
template <int lanes, class V>
[[gnu::always_inline]] inline Values<std::int64_t, lanes> widen_lanes(V v, [[maybe_unused]] int first) {
  if constexpr (lanes == 1) {
    return v;
  } else if constexpr (sizeof(V) / sizeof(v[0]) == lanes) {
#if defined(__AVX2__)
    // GCC 12 would convert each half by itself, and join them.
    if constexpr (sizeof(V) == 16 && lanes == 4)
      return __builtin_bit_cast(Vector<std::int64_t, 4>, _mm256_cvtepi32_epi64(__builtin_bit_cast(__m128i, v)));
#endif
    return __builtin_convertvector(v, Vector<std::int64_t, lanes>);
  } else {
    return widen_lanes<lanes>(first == 0 ? half_of<false>(v) : half_of<true>(v), 0);
  }
}

/// The first `count` of `lanes` elements that are `stride` apart, and 0 in the other lanes. It reads no more than
/// those.
template <class E, int lanes>
[[gnu::noinline]] Vector<Widened<E>, lanes> gather_first(const std::byte* from, std::int64_t stride,
                                                         std::int64_t count) {
  Vector<Widened<E>, lanes> values = {};
#pragma GCC unroll 16
  for (int lane = 0; lane < lanes; ++lane) {
    if (lane >= count) break;
    values[lane] = load_widened<E, Widened<E>>(from + lane * stride);
  }
  return values;
}

/// The same for contiguous elements.
template <class E, int lanes>
[[gnu::always_inline]] inline Vector<Widened<E>, lanes> load_first(const std::byte* from, std::int64_t count) {
#if defined(__AVX2__)
  if constexpr (lanes * sizeof(E) == 32 && !is_half<E>) {
    const auto words = static_cast<std::int32_t>(count * std::int64_t{sizeof(E) / 4});
    const auto mask = __builtin_bit_cast(__m256i, lane_numbers<8>() < words);
    return __builtin_bit_cast(Vector<E, lanes>, _mm256_maskload_ps(reinterpret_cast<const float*>(from), mask));
  }
#endif
  return gather_first<E, lanes>(from, sizeof(E), count);
}

/// `value` in every lane.
template <class V, class T>
[[gnu::always_inline]] inline V splat(T value) {
  return value - V{};
}

}  // namespace tk::kernels::TK_ISA

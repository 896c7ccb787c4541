// The element types, and how each is widened to what it accumulates in and narrowed back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/compiler.hpp"
#include "kernels/intrinsics.hpp"

namespace tk::kernels::TK_ISA {

enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};
using compiler::Int128;

template <class T>
struct Complex {
  T real;
  T imag;

  friend Complex operator+(Complex a, Complex b) { return {a.real + b.real, a.imag + b.imag}; }
};

template <class T>
inline constexpr bool is_half = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
using Widened = std::conditional_t<is_half<T>, float, T>;

/// How many elements E go at once into accumulators A: a whole vector of them where there is a way to load one.
template <class E, class A>
inline constexpr int widest_lanes = std::is_same_v<Widened<E>, A>&& std::is_arithmetic_v<A> && sizeof(A) <= 8
                                        ? vector_bytes / sizeof(A)
                                        : 1;

/// What holds a power of two of accumulators: one itself, or a batch, of which they may fill only the start.
template <class A, int lanes>
using Lanes = std::conditional_t<lanes == 1, A, Batch<A, lanes * sizeof(A) < 16 ? 16 : lanes * sizeof(A)>>;

template <class E, class A, int lanes = 1>
[[gnu::always_inline]] inline Lanes<A, lanes> load_widened(const std::byte* from) {
  using V = Lanes<A, lanes>;
  if constexpr (is_half<E> && lanes == 2) {
    const std::uint64_t bits = load<std::uint32_t>(from);
    return load_widened<E, A, 4>(reinterpret_cast<const std::byte*>(&bits));
  } else if constexpr (is_half<E> && !std::is_same_v<A, float>) {
    return load_widened<E, float>(from);
  } else if constexpr (std::is_same_v<E, Float16>) {
    return load_float16<V>(from);
  } else if constexpr (std::is_same_v<E, BFloat16>) {
    return half::widen_bfloat16<V>(load_extended<Ints<V>>(from));
  } else if constexpr (lanes == 1) {
    return load<E>(from);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number
  } else if constexpr (lanes * sizeof(E) < sizeof(V)) {
    return load_low<V, lanes * sizeof(E)>(from);
  } else {
    return load<V>(from);
  }
}

template <class E, int lanes = 1, class V>
[[gnu::always_inline]] inline void store_narrowed(std::byte* to, V value) {
  if constexpr (is_half<E> && lanes == 2) {
    std::uint64_t bits = 0;
    store_narrowed<E, 4>(reinterpret_cast<std::byte*>(&bits), value);
    store(to, static_cast<std::uint32_t>(bits));
  } else if constexpr (is_half<E> && lanes == 1 && !std::is_same_v<V, float>) {
    store_narrowed<E>(to, static_cast<float>(value));
  } else if constexpr (std::is_same_v<E, Float16>) {
    store_float16(to, value);
  } else if constexpr (std::is_same_v<E, BFloat16>) {
    store_truncated(to, half::narrow_bfloat16<Ints<V>>(value));
  } else if constexpr (lanes == 1) {
    store(to, static_cast<E>(value));
  } else if constexpr (lanes * sizeof(E) < sizeof(V)) {
    store_low<lanes * sizeof(E)>(to, value);
  } else {
    store(to, value);
  }
}

template <int number>
using Constant = std::integral_constant<int, number>;

/// Covers the last `width % (2 * lanes)` columns, from `column` on, with one step for each bit of that number. No two
/// stores overlap, so that the next update of the same row can take its loads straight from them.
template <int lanes, class Step>
[[gnu::always_inline]] inline void cover_tail(std::int64_t column, std::int64_t width, Step step) {
  if ((width & lanes) != 0) {
    step(Constant<lanes>{}, column);
    column += lanes;
  }
  if constexpr (lanes > 1) cover_tail<lanes / 2>(column, width, step);
}

/// Covers a contiguous row with step(Constant<lanes or fewer>, first column).
template <int lanes, class Step>
[[gnu::always_inline]] inline void cover_row(std::int64_t width, Step step) {
  constexpr std::int64_t pair = std::int64_t{2} * lanes;
  std::int64_t column = 0;
  for (; column + pair <= width; column += pair) {
    step(Constant<lanes>{}, column);
    step(Constant<lanes>{}, column + lanes);
  }
  if (column != width) cover_tail<lanes>(column, width, step);
}

}  // namespace tk::kernels::TK_ISA

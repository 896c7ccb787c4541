// exp and log for the softmax, on a float, a double or a vector of either. They are made of additions, products, one
// division and shifts, each of which has one right answer, so every instruction set gives the same bits. All functions
// are static, as this header is compiled for each of them. V is A or a vector of it, and Bits are unsigned integers of
// the same sizes.
#pragma once

#include <cstdint>
#include <type_traits>

namespace tk::kernels::exponential {

template <class A>
struct Format {
  static constexpr bool is_double = sizeof(A) == 8;
  using Bits = std::conditional_t<is_double, std::uint64_t, std::uint32_t>;
  static constexpr int fraction_bits = is_double ? 52 : 23;
  static constexpr int bias = is_double ? 1023 : 127;
  /// The last place of this number is 1. Adding it rounds to an integer, which then stands in the low bits.
  static constexpr A rounder = static_cast<A>(Bits{3} << (fraction_bits - 1));
  /// ln 2 in two parts. The first is short enough for its product with any exponent to be exact.
  static constexpr A ln2_high = static_cast<A>(is_double ? 0x1.62e42feep-1 : 0x1.62e4p-1);
  static constexpr A ln2_low = static_cast<A>(is_double ? 0x1.a39ef35793c76p-33 : 0x1.7f7d1cf79abcap-20);
};

/// coefficient(first) + coefficient(first + 1) x + ..., up to coefficient(last). Taking the terms in pairs halves the
/// chain of operations that wait for each other.
template <class A, double (*coefficient)(int), int first, int last, class V>
[[gnu::always_inline]] static inline V polynomial(V x) {
  constexpr auto even = static_cast<A>(coefficient(first));
  constexpr auto odd = static_cast<A>(coefficient(first + 1));
  if constexpr (first + 1 == last) {
    return even + odd * x;
  } else {
    return (even + odd * x) + x * x * polynomial<A, coefficient, first + 2, last>(x);
  }
}

static constexpr double inverse_factorial(int n) { return n == 0 ? 1 : inverse_factorial(n - 1) / n; }
static constexpr double two_over_odd(int n) { return 2.0 / (2 * n + 1); }

/// For x up to 0, or NaN. With x = n ln 2 + r, it is 2^n times the Taylor series of r. The power is applied in two
/// steps, of which the first is exact, so that a denormal result is rounded once.
template <class A, class V = A, class Bits = typename Format<A>::Bits>
[[gnu::always_inline]] static inline V exp_of_nonpositive(V x) {
  using F = Format<A>;
  constexpr A vanishes_below = F::is_double ? -746 : -104;
  const V rounded = x * static_cast<A>(1.4426950408889634) + F::rounder;
  const V n = rounded - F::rounder;
  const V r = (x - n * F::ln2_high) - n * F::ln2_low;
  const V series = A{1} + (r + r * r * polynomial < A, inverse_factorial, 2, F::is_double ? 13 : 7 > (r));
  const V power = __builtin_bit_cast(V, Bits((__builtin_bit_cast(Bits, rounded) + (F::bias + 64)) << F::fraction_bits));
  return x < vanishes_below ? V{} : series * power * static_cast<A>(0x1p-64);
}

/// For finite x from 1 on, or NaN. With x = 2^n (1 + f), where 1 + f is within a factor of sqrt 2 of 1, the logarithm
/// of 1 + f is 2 atanh(t) for t = f / (2 + f). That series is summed as a small correction to f, which is exact.
template <class A, class V = A, class Bits = typename Format<A>::Bits>
[[gnu::always_inline]] static inline V log_of_sum(V x) {
  using F = Format<A>;
  constexpr auto root_of_half = __builtin_bit_cast(typename F::Bits, static_cast<A>(0.7071067811865476));
  const Bits exponent = (__builtin_bit_cast(Bits, x) - root_of_half) >> F::fraction_bits;
  const V n = __builtin_bit_cast(V, Bits(exponent + __builtin_bit_cast(typename F::Bits, F::rounder))) - F::rounder;
  const V f = __builtin_bit_cast(V, Bits(__builtin_bit_cast(Bits, x) - (exponent << F::fraction_bits))) - A{1};
  const V t = f / (A{2} + f);
  const V half_square = A{0.5} * f * f;
  const V rest = t * t * polynomial < A, two_over_odd, 1, F::is_double ? 10 : 4 > (t * t);
  const V logarithm = n * F::ln2_high + (f - (half_square - (t * (half_square + rest) + n * F::ln2_low)));
  return x >= A{1} ? logarithm : x;
}

}  // namespace tk::kernels::exponential

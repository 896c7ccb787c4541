// One struct per reduction. `combine` and `finish` take V, which is an accumulator or a batch of them.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/elements.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// What a reduction of T is unless it says otherwise.
template <class T>
struct Reduction {
  using Element = T;
  using Accumulator = Widened<T>;
  using Tally = bool;  ///< whether anything arrived; int64_t counts the arrivals
  static constexpr bool associative = std::is_integral_v<T>;
  static constexpr bool overwrites = false;

  template <class V>
  static V finish(V accumulator, int64_t /*count*/, Rule /*rule*/) {
    return accumulator;
  }
};

/// Integers are unsigned here, so that they wrap.
template <class T>
struct Sum : Reduction<T> {
  static constexpr Widened<T> identity = 0;

  template <class V>
  static V combine(V accumulator, V update) {
    return static_cast<V>(accumulator + update);
  }
};

template <class T>
struct Prod : Reduction<T> {
  static constexpr Widened<T> identity = 1;

  template <class V>
  static V combine(V accumulator, V update) {
    if constexpr (std::is_integral_v<V>) {
      return static_cast<V>(std::uint64_t{accumulator} * update);  // narrow operands would be promoted to int
    } else if constexpr (std::is_same_v<T, std::uint16_t>) {
      // So they are in xsimd's SSE2 product, where only the signed one cannot overflow. The low bits are the same.
      using Signed = Batch<std::int16_t, sizeof(V)>;
      return __builtin_bit_cast(V, __builtin_bit_cast(Signed, accumulator) * __builtin_bit_cast(Signed, update));
    } else {
      return accumulator * update;
    }
  }
};

template <class T>
struct Prod<Complex<T>> : Reduction<Complex<T>> {
  static constexpr Complex<T> identity = {1, 0};

  static Complex<T> combine(Complex<T> a, Complex<T> b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
};

template <class T>
struct Mean : Reduction<T> {
  using Accumulator = std::conditional_t<std::is_integral_v<T>, Int128, Widened<T>>;
  using Tally = int64_t;
  static constexpr Accumulator identity = 0;

  template <class V>
  static V combine(V accumulator, V update) {
    return accumulator + update;
  }

  template <class V>
  static V finish(V sum, int64_t count, Rule rule) {
    if constexpr (std::is_integral_v<T>) {
      const auto narrow = static_cast<int64_t>(sum);
      const Int128 quotient = narrow == sum ? narrow / count : sum / count;  // the wide division is a library call
      return quotient - (!rule.truncate && quotient * count > sum);
    } else {
      return divide(sum, V(static_cast<Accumulator>(count)));
    }
  }
};

/// amax or amin. NaN wins from any position, and among equals the first stays.
template <class T, bool highest>
struct Extreme : Reduction<T> {
  using Limits = std::numeric_limits<Widened<T>>;
  static constexpr bool associative = true;
  static constexpr Widened<T> identity = Limits::has_infinity ? (highest ? -Limits::infinity() : Limits::infinity())
                                                              : (highest ? Limits::min() : Limits::max());

  template <class V>
  static auto beats(V update, V accumulator) {
    return highest ? update > accumulator : update < accumulator;
  }

  template <class V>
  static V combine(V accumulator, V update) {
    if constexpr (!xsimd::is_batch<V>::value) {
      // A select and then a branch that is never taken for ordinary data; as one condition, both would be branches.
      const V better = beats(update, accumulator) ? update : accumulator;
      if (update != update) [[unlikely]] {  // NOLINT(misc-redundant-expression)
        return update;
      }
      return better;
    } else if constexpr (std::is_integral_v<T>) {
      return highest ? xsimd::max(accumulator, update) : xsimd::min(accumulator, update);
    } else {
      // xsimd's min and max differ between its versions on NaN and on ties.
      return xsimd::select(beats(update, accumulator) | xsimd::isnan(update), update, accumulator);
    }
  }
};

/// A plain scatter, of any bits that are as wide as T.
template <class T>
struct Last : Reduction<T> {
  static constexpr bool associative = true;
  static constexpr bool overwrites = true;
  static constexpr T identity = {};

  template <class V>
  static V combine(V /*accumulator*/, V update) {
    return update;
  }
};

}  // namespace tk::kernels::TK_ISA

// One struct per reduction. `combine` and `finish` take V, which is an accumulator or a batch of them.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/block.hpp"
#include "kernels/elements.hpp"

namespace tk::kernels::TK_ISA {

/// What a reduction of T is unless it says otherwise. Each adds a `name`, an `identity` and `combine`, and if its
/// result is not simply the accumulator, `finish(accumulator, count, rule)`.
template <class T>
struct Reduction {
  using Element = T;
  using Accumulator = Widened<T>;
  /// If not void, the reduction that gives the same on the real and the imaginary parts, taken as columns.
  using ByComponent = void;
  /// Whether `combine` also merges partial results, to the serial loop's very bits.
  static constexpr bool associative = false;
  static constexpr bool takes_weights = false;
};

/// Integers are unsigned here, so that they wrap.
template <class T>
struct Sum : Reduction<T> {
  static constexpr const char* name = "sum";
  static constexpr bool associative = std::is_integral_v<T>;
  static constexpr bool takes_weights = std::is_floating_point_v<Widened<T>>;
  static constexpr Widened<T> identity = {};

  template <class V>
  static V combine(V accumulator, V update) {
    return static_cast<V>(accumulator + update);
  }
};

template <class T>
struct Prod : Reduction<T> {
  static constexpr const char* name = "prod";
  static constexpr bool associative = std::is_integral_v<T>;
  static constexpr Widened<T> identity = 1;

  template <class V>
  static V combine(V accumulator, V update) {
    if constexpr (std::is_integral_v<V>) {
      return static_cast<V>(std::uint64_t{accumulator} * update);  // narrow operands would be promoted to int
    } else if constexpr (std::is_integral_v<T>) {
      // Where there is no instruction for it, xsimd multiplies lane by lane through memory, four times as slowly.
      using Plain = Vector<T, sizeof(V) / sizeof(T)>;
      return __builtin_bit_cast(V, __builtin_bit_cast(Plain, accumulator) * __builtin_bit_cast(Plain, update));
    } else {
      return accumulator * update;
    }
  }
};

template <class T>
struct Prod<Complex<T>> : Reduction<Complex<T>> {
  static constexpr const char* name = "prod";
  static constexpr Complex<T> identity = {1, 0};

  static Complex<T> combine(Complex<T> a, Complex<T> b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
};

template <class T>
struct Mean : Sum<T> {
  using Accumulator = std::conditional_t<std::is_integral_v<T>, Int128, Widened<T>>;
  static constexpr const char* name = "mean";
  static constexpr Accumulator identity = {};

  template <class V>
  static V finish(V sum, V count, Rule rule) {
    if constexpr (std::is_integral_v<T>) {
      const auto narrow = static_cast<int64_t>(sum);
      // The wide division is a library call.
      const Int128 quotient = narrow == sum ? narrow / static_cast<int64_t>(count) : sum / count;
      return quotient - (!rule.truncate && quotient * count > sum);
    } else {
      return divide(sum, count);
    }
  }
};

template <class T>
struct ComplexSum : Sum<Complex<T>> {
  using ByComponent = Sum<T>;
};

template <class T>
struct ComplexMean : Sum<Complex<T>> {
  using ByComponent = Mean<T>;
  static constexpr const char* name = "mean";

  static Complex<T> finish(Complex<T> sum, Complex<T> count, Rule /*rule*/) {
    return {sum.real / count.real, sum.imag / count.real};
  }
};

/// amax or amin. NaN wins from any position, and among equals the first stays.
template <class T, bool highest>
struct Extreme : Reduction<T> {
  using Limits = std::numeric_limits<Widened<T>>;
  static constexpr const char* name = highest ? "amax" : "amin";
  static constexpr bool associative = true;
  static constexpr Widened<T> identity = Limits::has_infinity ? (highest ? -Limits::infinity() : Limits::infinity())
                                                              : (highest ? Limits::min() : Limits::max());

  template <class V>
  static auto beats(V update, V accumulator) {
    return highest ? update > accumulator : update < accumulator;
  }

  /// The opposite, but false too if either is NaN.
  template <class V>
  static auto holds(V accumulator, V update) {
    return highest ? update <= accumulator : update >= accumulator;
  }

  template <class V>
  static V combine(V accumulator, V update) {
    if constexpr (!xsimd::is_batch<V>::value) {
      // A select and then a branch that is never taken for ordinary data; as one condition, both would be branches.
      const V better = beats(update, accumulator) ? update : accumulator;
      if (update != update) [[unlikely]] {  // NOLINT(misc-redundant-expression)
        compiler::keep_branches_apart();    // or the compiler would select this too, by way of the integer registers
        return update;
      }
      return better;
    } else if constexpr (std::is_integral_v<T>) {
      return highest ? xsimd::max(accumulator, update) : xsimd::min(accumulator, update);
    } else {
      // xsimd's min and max differ between its versions on NaN and on ties. On x86 the first select is one instruction,
      // and the second is of integers so that GCC does not merge the two.
      using Register = typename V::register_type;
      using Floats = Vector<Widened<T>, V::size>;
      using Bits = Vector<Unsigned<sizeof(Widened<T>)>, V::size>;
      const auto old = __builtin_bit_cast(Floats, Register(accumulator));
      const auto next = __builtin_bit_cast(Floats, Register(update));
      const auto better = __builtin_bit_cast(Bits, Floats(beats(next, old) ? next : old));
      // NOLINTNEXTLINE(misc-redundant-expression)
      return __builtin_bit_cast(Register, Bits(next == next ? better : __builtin_bit_cast(Bits, next)));
    }
  }
};

/// A plain scatter, of any bits that are as wide as T.
template <class T>
struct Last : Reduction<T> {
  static constexpr bool overwrites = true;
  static constexpr T identity = {};

  template <class V>
  static V combine(V /*accumulator*/, V update) {
    return update;
  }
};

template <class R>
inline constexpr int lanes_of = widest_lanes<typename R::Element, typename R::Accumulator>;

// clang-format off
template <class R>
concept Finishes = requires(typename R::Accumulator value) { R::finish(value, value, Rule{}); };
// clang-format on

/// Combines `lanes` contiguous elements into their accumulators.
template <class R, int lanes = 1, class From = typename R::Element>
[[gnu::always_inline]] inline void combine_into(std::byte* to, const std::byte* from) {
  using A = typename R::Accumulator;
  store_narrowed<A, lanes>(to, R::combine(load_widened<A, A, lanes>(to), load_widened<From, A, lanes>(from)));
}

/// The result of accumulators that have each seen `arrivals` updates, at least one.
template <class R, class V>
[[gnu::always_inline]] inline V result_of(V accumulator, [[maybe_unused]] int64_t arrivals,
                                          [[maybe_unused]] Rule rule) {
  using A = typename R::Accumulator;
  if constexpr (!Finishes<R>) {
    return accumulator;
  } else if constexpr (std::is_class_v<A>) {
    return R::finish(accumulator, A{static_cast<decltype(A::real)>(arrivals + int64_t{rule.include_self}), 0}, rule);
  } else {
    return R::finish(accumulator, V(static_cast<A>(arrivals + int64_t{rule.include_self})), rule);
  }
}

}  // namespace tk::kernels::TK_ISA

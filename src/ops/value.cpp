#include "ops/value.hpp"

#include <cinttypes>
#include <cmath>
#include <complex>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#include "kernels/half.hpp"
#include "runtime/system.hpp"

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "tk needs IEEE arithmetic: compile its sources with -fno-fast-math -ffp-contract=off"
#endif

namespace tk::ops {
namespace {

namespace half = kernels::half;

template <class T>
inline constexpr bool is_complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

/// Calls `visit` with a value of the type that `dtype` names.
template <class Visit>
bool with_type(DType dtype, Visit visit) {
  switch (dtype) {  // clang-format off
    case DType::boolean:    return visit(bool{});
    case DType::int8:       return visit(std::int8_t{});
    case DType::int16:      return visit(std::int16_t{});
    case DType::int32:      return visit(std::int32_t{});
    case DType::int64:      return visit(std::int64_t{});
    case DType::uint8:      return visit(std::uint8_t{});
    case DType::uint16:     return visit(std::uint16_t{});
    case DType::uint32:     return visit(std::uint32_t{});
    case DType::uint64:     return visit(std::uint64_t{});
    case DType::float16:    return visit(Float16{});
    case DType::bfloat16:   return visit(BFloat16{});
    case DType::float32:    return visit(float{});
    case DType::float64:    return visit(double{});
    case DType::complex64:  return visit(std::complex<float>{});
    case DType::complex128: return visit(std::complex<double>{});
    default:                return false;
  }  // clang-format on
}

/// Any value, exactly, as an int64, a uint64, a double or a complex double.
template <class T>
auto read_exactly(const void* data) {
  std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> value;
  std::memcpy(&value, data, sizeof(value));
  if constexpr (std::is_same_v<T, bool>) {
    return std::uint64_t{value != 0};
  } else if constexpr (std::is_integral_v<T>) {
    return std::conditional_t<std::is_signed_v<T>, std::int64_t, std::uint64_t>{value};
  } else if constexpr (std::is_same_v<T, Float16>) {
    return double{half::widen_float16<float>(std::int32_t{value.bits})};
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return double{half::widen_bfloat16<float>(std::int32_t{value.bits})};
  } else {
    return std::conditional_t<is_complex<T>, std::complex<double>, double>(value);
  }
}

// Tests for NaN and infinity are written as comparisons. An unoptimised build would call std::isfinite or a complex
// number's operator, and the linker may pick the host's copy of those, compiled with -ffast-math.

template <class From>
bool within(From from, double largest) {
  const double magnitude = std::abs(static_cast<double>(from));
  const bool finite = magnitude <= std::numeric_limits<double>::max();
  return magnitude <= largest || !finite;
}

/// Returns whether `from` fits.
template <class To, class From>
bool assign(To& to, From from) {
  if constexpr (std::is_same_v<To, bool>) {
    to = std::real(from) != 0 || std::imag(from) != 0;
    return true;
  } else if constexpr (is_complex<To>) {
    typename To::value_type real = 0;
    typename To::value_type imag = 0;
    bool fits = false;
    if constexpr (is_complex<From>) {
      fits = assign(real, from.real()) && assign(imag, from.imag());
    } else {
      fits = assign(real, from);
    }
    to = {real, imag};
    return fits;
  } else if constexpr (is_complex<From>) {
    return from.imag() == 0 && assign(to, from.real());
  } else if constexpr (std::is_integral_v<To> && std::is_integral_v<From>) {
    to = static_cast<To>(from);
    return std::in_range<To>(from);
  } else if constexpr (std::is_integral_v<To>) {
    // The lowest and one past the highest are 0 or powers of two, which a double holds exactly.
    constexpr auto lowest = static_cast<double>(std::numeric_limits<To>::min());
    constexpr double past_highest = 2.0 * static_cast<double>((std::numeric_limits<To>::max() >> 1) + 1);
    if (!(std::trunc(from) >= lowest && from < past_highest)) return false;
    to = static_cast<To>(from);
    return true;
  } else if constexpr (std::is_floating_point_v<To>) {
    if (!within(from, std::numeric_limits<To>::max())) return false;
    to = static_cast<To>(from);
    return true;
  } else {
    constexpr bool ieee = std::is_same_v<To, Float16>;
    if (!within(from, ieee ? 0x1.ffcp15 : 0x1.fep127)) return false;
    const auto single = static_cast<float>(from);
    to.bits = static_cast<std::uint16_t>(ieee ? half::narrow_float16<std::int32_t>(single)
                                              : half::narrow_bfloat16<std::int32_t>(single));
    return true;
  }
}

template <class From>
bool refuse(const Checks& check, From from, DType dtype) {
  constexpr StatusCode code = StatusCode::value_out_of_range;
  if constexpr (is_complex<From>) {
    return check.fail(code, "value = %.17g%+.17gi does not fit %s", from.real(), from.imag(), name_of(dtype));
  } else if constexpr (std::is_floating_point_v<From>) {
    return check.fail(code, "value = %.17g does not fit %s", from, name_of(dtype));
  } else if constexpr (std::is_signed_v<From>) {
    return check.fail(code, "value = %" PRId64 " does not fit %s", from, name_of(dtype));
  } else {
    return check.fail(code, "value = %" PRIu64 " does not fit %s", from, name_of(dtype));
  }
}

/// Not inlined, so that the compiler cannot move its arithmetic out from under the floating-point mode.
template <class From>
[[gnu::noinline]] bool convert_exact(const Checks& check, From from, DType dtype, Value& converted) {
  return with_type(dtype, [&](auto to) {
    if (!assign(to, from)) return refuse(check, from, dtype);
    std::memcpy(converted.bytes, &to, sizeof(to));
    return true;
  });
}

[[gnu::noinline]] bool convert_other(const Checks& check, const void* element, DType from, DType to, Value& converted) {
  const runtime::DefaultFloatMode mode;
  return with_type(from, [&]<class T>(T) { return convert_exact(check, read_exactly<T>(element), to, converted); });
}

template <class Bits>
void repeat(const void* element, Value& value) {
  Bits bits;
  std::memcpy(&bits, element, sizeof(bits));
  for (std::size_t offset = 0; offset < sizeof(value); offset += sizeof(bits))
    std::memcpy(value.bytes + offset, &bits, sizeof(bits));
}

}  // namespace

bool convert(const Checks& check, const void* element, DType from, DType to, Value& converted) {
  if (from != to && !convert_other(check, std::exchange(element, converted.bytes), from, to, converted)) return false;
  switch (size_of(to)) {  // clang-format off
    case 1:  repeat<std::uint8_t>(element, converted); break;
    case 2:  repeat<std::uint16_t>(element, converted); break;
    case 4:  repeat<std::uint32_t>(element, converted); break;
    case 8:  repeat<std::uint64_t>(element, converted); break;
    default: repeat<Value>(element, converted);
  }  // clang-format on
  return true;
}

bool check_value(const Checks& check, const Scalar& value, DType dtype) {
  Value unused;
  return check.type({"value", {value.dtype(), {}}}) && is_convertible(check, value.dtype(), dtype) &&
         convert(check, value.data(), value.dtype(), dtype, unused);
}

}  // namespace tk::ops

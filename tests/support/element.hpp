// Single elements whose dtype is known only at run time, so that no test is a template.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <type_traits>

#include <tk/dtype.hpp>

namespace tk::test {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

inline constexpr std::array all_dtypes = {DType::boolean, DType::int8,      DType::int16,     DType::int32,
                                          DType::int64,   DType::uint8,     DType::uint16,    DType::uint32,
                                          DType::uint64,  DType::float16,   DType::bfloat16,  DType::float32,
                                          DType::float64, DType::complex64, DType::complex128};
inline constexpr std::array float8_dtypes = {DType::float8_e3m4,     DType::float8_e4m3,     DType::float8_e4m3b11fnuz,
                                             DType::float8_e4m3fn,   DType::float8_e4m3fnuz, DType::float8_e5m2,
                                             DType::float8_e5m2fnuz, DType::float8_e8m0fnu};
inline constexpr std::array index_dtypes = {DType::int8,  DType::int16,  DType::int32,  DType::int64,
                                            DType::uint8, DType::uint16, DType::uint32, DType::uint64};
// Short names, for tables of examples.
inline constexpr DType i8 = DType::int8;
inline constexpr DType i32 = DType::int32;
inline constexpr DType i64 = DType::int64;
inline constexpr DType u8 = DType::uint8;
inline constexpr DType u64 = DType::uint64;
inline constexpr DType f16 = DType::float16;
inline constexpr DType bf16 = DType::bfloat16;
inline constexpr DType f32 = DType::float32;
inline constexpr DType f64 = DType::float64;
inline constexpr DType c64 = DType::complex64;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

constexpr bool is_float8(DType dtype) { return dtype >= float8_dtypes.front() && dtype <= float8_dtypes.back(); }
/// Bool counts as an integer, and so do the bits of a float8, which are only ever moved.
constexpr bool is_integer(DType dtype) { return dtype <= DType::uint64 || is_float8(dtype); }
constexpr bool is_complex(DType dtype) { return dtype == DType::complex64 || dtype == DType::complex128; }
constexpr bool is_real(DType dtype) { return !is_integer(dtype) && !is_complex(dtype); }
constexpr std::int64_t width_of(DType dtype) { return static_cast<std::int64_t>(size_of(dtype)); }

/// The dtype of each half of a complex number; any other dtype is its own component.
constexpr DType component_of(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::complex64 ? DType::float32 : DType::float64;
}

Int128 lowest_integer(DType dtype);
Int128 highest_integer(DType dtype);
Int128 load_integer(DType dtype, const std::byte* element);
/// Keeps the low bits.
void store_integer(DType dtype, std::byte* element, Int128 value);

double largest_real(DType dtype);
double load_real(DType dtype, const std::byte* element);
/// Rounds to nearest even; to the 16-bit types through float32, by Eigen's conversions.
void store_real(DType dtype, std::byte* element, double value);

/// Holds any element of any dtype exactly.
struct Number {
  static_assert(std::numeric_limits<long double>::digits >= 64);

  template <class T, class = std::enable_if_t<std::is_arithmetic_v<T>>>
  Number(T value) : real(static_cast<long double>(value)) {}
  Number(std::complex<double> value) : real(value.real()), imag(value.imag()) {}

  long double real = 0;
  long double imag = 0;
};

Number load(DType dtype, const std::byte* element);
/// Truncates or rounds a number that is in the dtype's range.
void store(DType dtype, std::byte* element, const Number& value);

/// With enough digits to tell any two numbers apart, and +0 from -0. Every NaN reads "nan".
std::string to_string(const Number& value);

}  // namespace tk::test

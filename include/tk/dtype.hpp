#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <tk/version.h>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// Later releases may add dtypes.
enum class DType : std::int32_t {
  boolean,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
  // The 8-bit floats, in the order of their DLPack codes. tk moves their bits and does no arithmetic on them.
  float8_e3m4,
  float8_e4m3,
  float8_e4m3b11fnuz,
  float8_e4m3fn,
  float8_e4m3fnuz,
  float8_e5m2,
  float8_e5m2fnuz,
  float8_e8m0fnu,
};

/// The bits of an IEEE 754 half-precision number.
struct Float16 {
  std::uint16_t bits;
};

/// The upper 16 bits of a float.
struct BFloat16 {
  std::uint16_t bits;
};

namespace detail {

template <class T, class = void>
struct IntegerDType {};

/// By size and sign, so that `long` and `long long` both have one.
template <class T>
struct IntegerDType<T, std::enable_if_t<std::is_integral_v<T> && sizeof(T) <= 8>>
    : std::integral_constant<DType, sizeof(T) == 1   ? (std::is_signed_v<T> ? DType::int8 : DType::uint8)
                                    : sizeof(T) == 2 ? (std::is_signed_v<T> ? DType::int16 : DType::uint16)
                                    : sizeof(T) == 4 ? (std::is_signed_v<T> ? DType::int32 : DType::uint32)
                                                     : (std::is_signed_v<T> ? DType::int64 : DType::uint64)> {};

inline constexpr const char* dtype_names[] = {"bool",          "int8",
                                              "int16",         "int32",
                                              "int64",         "uint8",
                                              "uint16",        "uint32",
                                              "uint64",        "float16",
                                              "bfloat16",      "float32",
                                              "float64",       "complex64",
                                              "complex128",    "float8_e3m4",
                                              "float8_e4m3",   "float8_e4m3b11fnuz",
                                              "float8_e4m3fn", "float8_e4m3fnuz",
                                              "float8_e5m2",   "float8_e5m2fnuz",
                                              "float8_e8m0fnu"};

constexpr bool is_float8(DType dtype) noexcept { return dtype >= DType::float8_e3m4 && dtype <= DType::float8_e8m0fnu; }

}  // namespace detail

/// The size of one element in bytes, or 0 for a value that names no dtype.
constexpr std::size_t size_of(DType dtype) noexcept {
  switch (dtype) {  // clang-format off
    case DType::boolean: case DType::int8:   case DType::uint8:                              return 1;
    case DType::int16:   case DType::uint16: case DType::float16: case DType::bfloat16:      return 2;
    case DType::int32:   case DType::uint32: case DType::float32:                            return 4;
    case DType::int64:   case DType::uint64: case DType::float64: case DType::complex64:     return 8;
    case DType::complex128:                                                                  return 16;
    default:                                                         return detail::is_float8(dtype) ? 1 : 0;
  }  // clang-format on
}

/// "bool", "int8", ... "float8_e8m0fnu".
constexpr const char* name_of(DType dtype) noexcept {
  return size_of(dtype) != 0 ? detail::dtype_names[static_cast<int>(dtype)] : "unknown";
}

/// Maps an element type to its dtype, as `value`. A host may specialise it for its own types.
template <class T>
struct DTypeOf : detail::IntegerDType<T> {};

// clang-format off
template <> struct DTypeOf<bool> : std::integral_constant<DType, DType::boolean> {};
template <> struct DTypeOf<Float16> : std::integral_constant<DType, DType::float16> {};
template <> struct DTypeOf<BFloat16> : std::integral_constant<DType, DType::bfloat16> {};
template <> struct DTypeOf<float> : std::integral_constant<DType, DType::float32> {};
template <> struct DTypeOf<double> : std::integral_constant<DType, DType::float64> {};
template <> struct DTypeOf<std::complex<float>> : std::integral_constant<DType, DType::complex64> {};
template <> struct DTypeOf<std::complex<double>> : std::integral_constant<DType, DType::complex128> {};
// clang-format on

namespace detail {

/// Keeps a template out of overload resolution unless `T` has a dtype: `template <class T, IfElement<T> = 0>`.
template <class T>
using IfElement = decltype(void(DTypeOf<std::remove_const_t<T>>::value), 0);

}  // namespace detail

#if defined(__cpp_concepts) && __cpp_concepts >= 201907L
// clang-format off
/// A type that has a dtype.
template <class T>
concept Element = requires { typename detail::IfElement<T>; };
// clang-format on
#endif

template <class T, detail::IfElement<T> = 0>
inline constexpr DType dtype_of = DTypeOf<std::remove_const_t<T>>::value;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#pragma once

#include <bit>
#include <complex>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace tk {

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

template <class T>
constexpr DType integer_dtype() noexcept {
  const DType narrowest = std::is_signed_v<T> ? DType::int8 : DType::uint8;
  return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}

}  // namespace detail

/// The size of one element in bytes, or 0 for a value that names no dtype.
constexpr std::size_t size_of(DType dtype) noexcept {
  switch (dtype) {  // clang-format off
    case DType::boolean: case DType::int8:   case DType::uint8:                              return 1;
    case DType::int16:   case DType::uint16: case DType::float16: case DType::bfloat16:      return 2;
    case DType::int32:   case DType::uint32: case DType::float32:                            return 4;
    case DType::int64:   case DType::uint64: case DType::float64: case DType::complex64:     return 8;
    case DType::complex128:                                                                  return 16;
  }  // clang-format on
  return 0;
}

/// "bool", "int8", ... "complex128".
constexpr const char* name_of(DType dtype) noexcept {
  constexpr const char* names[] = {"bool",     "int8",    "int16",   "int32",     "int64",
                                   "uint8",    "uint16",  "uint32",  "uint64",    "float16",
                                   "bfloat16", "float32", "float64", "complex64", "complex128"};
  return size_of(dtype) != 0 ? names[static_cast<int>(dtype)] : "unknown";
}

/// Maps an element type to its dtype, as `value`. A host may specialise it for its own types.
template <class T>
struct DTypeOf {};

// clang-format off
template <std::integral T> requires(sizeof(T) <= 8)
struct DTypeOf<T> : std::integral_constant<DType, detail::integer_dtype<T>()> {};
template <> struct DTypeOf<bool> : std::integral_constant<DType, DType::boolean> {};
template <> struct DTypeOf<Float16> : std::integral_constant<DType, DType::float16> {};
template <> struct DTypeOf<BFloat16> : std::integral_constant<DType, DType::bfloat16> {};
template <> struct DTypeOf<float> : std::integral_constant<DType, DType::float32> {};
template <> struct DTypeOf<double> : std::integral_constant<DType, DType::float64> {};
template <> struct DTypeOf<std::complex<float>> : std::integral_constant<DType, DType::complex64> {};
template <> struct DTypeOf<std::complex<double>> : std::integral_constant<DType, DType::complex128> {};

/// A type that has a dtype.
template <class T>
concept Element = requires { DTypeOf<std::remove_const_t<T>>::value; };
// clang-format on

template <Element T>
inline constexpr DType dtype_of = DTypeOf<std::remove_const_t<T>>::value;

}  // namespace tk

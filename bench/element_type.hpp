#pragma once

#include <complex>
#include <cstdint>
#include <stdexcept>
#include <string>

#include <Eigen/Core>
#include <tk/dtype.hpp>

namespace tk::bench {

/// Calls `body` with a zero of the C++ type of `dtype`, for the dtypes that workloads use.
template <class Body>
auto with_element_type(DType dtype, const Body& body) {
  switch (dtype) {  // clang-format off
    case DType::uint8:     return body(std::uint8_t{});
    case DType::int32:     return body(std::int32_t{});
    case DType::int64:     return body(std::int64_t{});
    case DType::float16:   return body(Eigen::half(0.0F));
    case DType::bfloat16:  return body(Eigen::bfloat16(0.0F));
    case DType::float32:   return body(0.0F);
    case DType::float64:   return body(0.0);
    case DType::complex64: return body(std::complex<float>());
    default:               throw std::invalid_argument(std::string("the benchmark lacks ") + name_of(dtype));
  }  // clang-format on
}

template <class T>
inline constexpr bool is_complex = std::is_same_v<T, std::complex<float>>;

}  // namespace tk::bench

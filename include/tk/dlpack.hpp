// Views of DLPack tensors, without a copy.
#pragma once

#include <cstdint>
#include <cstring>

#include <dlpack/dlpack.h>

#include <tk/tensor_view.hpp>

namespace tk {

namespace detail {

/// The dtypes that share a DLPack type code, which are neighbours in DType. `last < first` if there are none.
struct DTypeFamily {
  DType first = DType::int8;
  DType last = DType::boolean;
};

constexpr DTypeFamily dlpack_family(int code) noexcept {
  constexpr int dlpack_bool = 6;   // kDLBool, which DLPack 0.6 lacks
  constexpr int first_float8 = 7;  // kDLFloat8_e3m4 to kDLFloat8_e8m0fnu, from DLPack 1.1
  constexpr int last_float8 = 14;
  if (code >= first_float8 && code <= last_float8) {
    const auto dtype = static_cast<DType>(static_cast<int>(DType::float8_e3m4) + code - first_float8);
    return {dtype, dtype};
  }
  switch (code) {  // clang-format off
    case kDLInt:      return {DType::int8, DType::int64};
    case kDLUInt:     return {DType::uint8, DType::uint64};
    case kDLFloat:    return {DType::float16, DType::float64};
    case kDLBfloat:   return {DType::bfloat16, DType::bfloat16};
    case kDLComplex:  return {DType::complex64, DType::complex128};
    case dlpack_bool: return {DType::boolean, DType::boolean};
    default:          return {};
  }  // clang-format on
}

inline Dims dims_from(const std::int64_t* values, int count) noexcept {
  Dims dims;
  for (int axis = 0; axis < count; ++axis) dims.push_back(values[axis]);
  return dims;
}

}  // namespace detail

/// Null strides mean row-major, and `byte_offset` counts. Memory that is not the CPU's, vector lanes or a dtype that
/// tk lacks give a view that every operator refuses, saying why.
inline TensorView view(const DLTensor& tensor) noexcept {
  const auto refused = [](StatusCode code, const char* reason, std::int64_t number) {
    return TensorView(detail::Defect{code, reason, number});
  };
  // Read as a number: a newer host may name a device that this DLPack header's enum cannot hold.
  std::int32_t device = 0;
  static_assert(sizeof(device) == sizeof(tensor.device.device_type));
  std::memcpy(&device, &tensor.device.device_type, sizeof(device));
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    return refused(StatusCode::unsupported, "is not in the CPU's memory: its DLPack device type is", device);
  }
  if (tensor.dtype.lanes != 1) return refused(StatusCode::unsupported, "must have 1 lane, not", tensor.dtype.lanes);
  if (tensor.ndim > max_rank) return refused(StatusCode::unsupported, "may have rank 16 at most, not", tensor.ndim);
  if (tensor.ndim < 0) return refused(StatusCode::invalid_argument, "has the negative rank", tensor.ndim);
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    return refused(StatusCode::invalid_argument, "has a null shape and rank", tensor.ndim);
  }
  std::uintptr_t address = reinterpret_cast<std::uintptr_t>(tensor.data);
  if (address != 0) {
    if (tensor.byte_offset > INT64_MAX || tensor.byte_offset > UINTPTR_MAX - address) {
      return refused(StatusCode::invalid_argument, "has an address that overflows with the byte_offset",
                     static_cast<std::int64_t>(tensor.byte_offset));
    }
    address += static_cast<std::uintptr_t>(tensor.byte_offset);
  }

  const auto [first, last] = detail::dlpack_family(tensor.dtype.code);
  if (last < first) return refused(StatusCode::unsupported, "has the unknown DLPack type code", tensor.dtype.code);
  for (DType dtype = first; dtype <= last; dtype = static_cast<DType>(static_cast<int>(dtype) + 1)) {
    if (8 * size_of(dtype) != tensor.dtype.bits) continue;
    void* const data = reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
    const Dims shape = detail::dims_from(tensor.shape, tensor.ndim);
    if (tensor.strides == nullptr) return {data, dtype, shape};
    return {data, dtype, shape, detail::dims_from(tensor.strides, tensor.ndim)};
  }
  return refused(StatusCode::unsupported, "has no dtype of tk's: its width in bits is", tensor.dtype.bits);
}

}  // namespace tk

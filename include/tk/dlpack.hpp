// Views of DLPack tensors, without a copy.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

#include <dlpack/dlpack.h>

#include <tk/version.h>
#include <tk/tensor_view.hpp>

struct DLManagedTensorVersioned;  // which DLPack has from 1.0 on

namespace tk {
inline namespace TK_KERNELS_ABI {

namespace detail {

/// A value that names no dtype, if there is none with this DLPack type code and so many bits.
constexpr DType dlpack_dtype(unsigned code, unsigned bits) noexcept {
  constexpr unsigned dlpack_bool = 6;   // kDLBool, which DLPack 0.6 lacks
  constexpr unsigned first_float8 = 7;  // kDLFloat8_e3m4 to kDLFloat8_e8m0fnu, from DLPack 1.1
  constexpr unsigned last_float8 = 14;
  constexpr auto none = static_cast<DType>(-1);
  const auto after = [](DType first, unsigned steps) {
    return static_cast<DType>(static_cast<unsigned>(first) + steps);
  };
  const auto integer = [&](DType first) {
    return bits == 64   ? after(first, 3)
           : bits == 32 ? after(first, 2)
           : bits == 16 ? after(first, 1)
           : bits == 8  ? first
                        : none;
  };
  if (code == kDLFloat)
    return bits == 32 ? DType::float32 : bits == 16 ? DType::float16 : bits == 64 ? DType::float64 : none;
  if (code == kDLInt) return integer(DType::int8);
  if (code == kDLUInt) return integer(DType::uint8);
  if (code == kDLBfloat) return bits == 16 ? DType::bfloat16 : none;
  if (code == kDLComplex) return bits == 64 ? DType::complex64 : bits == 128 ? DType::complex128 : none;
  if (code == dlpack_bool) return bits == 8 ? DType::boolean : none;
  return code >= first_float8 && code <= last_float8 && bits == 8 ? after(DType::float8_e3m4, code - first_float8)
                                                                  : none;
}

/// Gives a tensor's dtype and the address of its first element, or says why tk cannot take it.
inline Defect inspect(const DLTensor& tensor, DType& dtype, void*& data) noexcept {
  // Read as a number: a newer host may name a device that this DLPack header's enum cannot hold.
  std::int32_t device = 0;
  static_assert(sizeof(device) == sizeof(tensor.device.device_type));
  std::memcpy(&device, &tensor.device.device_type, sizeof(device));
  if (device != kDLCPU && device != kDLCUDAHost && device != kDLROCMHost) {
    return {StatusCode::unsupported, "is not in the CPU's memory: its DLPack device type is", device};
  }
  if (tensor.dtype.lanes != 1) return {StatusCode::unsupported, "must have 1 lane, not", tensor.dtype.lanes};
  if (tensor.ndim > max_rank) return {StatusCode::unsupported, "may have rank 16 at most, not", tensor.ndim};
  if (tensor.ndim < 0) return {StatusCode::invalid_argument, "has the negative rank", tensor.ndim};
  if (tensor.shape == nullptr && tensor.ndim > 0)
    return {StatusCode::invalid_argument, "has a null shape and rank", tensor.ndim};
  data = tensor.data;
  if (tensor.byte_offset != 0 && data != nullptr) {
    const auto address = reinterpret_cast<std::uintptr_t>(data);
    if (tensor.byte_offset > INT64_MAX || tensor.byte_offset > UINTPTR_MAX - address) {
      return {StatusCode::invalid_argument, "has an address that overflows with the byte_offset",
              static_cast<std::int64_t>(tensor.byte_offset)};
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    data = reinterpret_cast<void*>(address + static_cast<std::uintptr_t>(tensor.byte_offset));
  }
  dtype = dlpack_dtype(tensor.dtype.code, tensor.dtype.bits);
  if (dtype >= DType::boolean) return {};
  for (const unsigned bits : {8U, 16U, 64U}) {
    if (dlpack_dtype(tensor.dtype.code, bits) >= DType::boolean)
      return {StatusCode::unsupported, "has no dtype of tk's: its width in bits is", tensor.dtype.bits};
  }
  return {StatusCode::unsupported, "has the unknown DLPack type code", tensor.dtype.code};
}

/// A DLManagedTensorVersioned of major version 1, whichever version this DLPack header has.
class Versioned {
 public:
  explicit Versioned(const DLManagedTensorVersioned& managed) noexcept
      : bytes_(reinterpret_cast<const char*>(&managed)) {}

  /// In any other major version, nothing else may be read.
  [[nodiscard]] std::uint32_t major_version() const noexcept { return field<std::uint32_t>(0); }
  [[nodiscard]] bool is_read_only() const noexcept { return (field<std::uint64_t>(offsetof(Layout, flags)) & 1) != 0; }
  [[nodiscard]] const DLTensor& tensor() const noexcept {
    return *reinterpret_cast<const DLTensor*>(bytes_ + offsetof(Layout, tensor));
  }

 private:
  struct Layout {
    std::uint32_t version[2];
    void* manager;
    void (*deleter)();
    std::uint64_t flags;
    DLTensor tensor;
  };

  template <class T>
  [[nodiscard]] T field(std::size_t offset) const noexcept {
    T value = 0;
    std::memcpy(&value, bytes_ + offset, sizeof(value));
    return value;
  }

  const char* bytes_;
};

inline constexpr Defect unknown_dlpack_version{StatusCode::unsupported, "must have the major DLPack version", 1};

inline Dims dims_from(const std::int64_t* values, int count) noexcept {
  Dims dims;
  for (int axis = 0; axis < count; ++axis) dims.push_back(values[axis]);
  return dims;
}

}  // namespace detail

/// Null strides mean row-major, and `byte_offset` counts. Memory that is not the CPU's, vector lanes or a dtype that
/// tk lacks give a view that every operator refuses, saying why.
inline TensorView view(const DLTensor& tensor) noexcept {
  DType dtype = DType::boolean;
  void* data = nullptr;
  if (const detail::Defect defect = detail::inspect(tensor, dtype, data); defect.code != StatusCode::ok)
    return TensorView(defect);
  const Dims shape = detail::dims_from(tensor.shape, tensor.ndim);
  if (tensor.strides == nullptr) return {data, dtype, shape};
  return {data, dtype, shape, detail::dims_from(tensor.strides, tensor.ndim)};
}

/// The same. If the tensor is flagged read-only, operators read the view and refuse to write it.
inline TensorView view(const DLManagedTensorVersioned& managed) noexcept {
  const detail::Versioned versioned(managed);
  if (versioned.major_version() != 1) return TensorView(detail::unknown_dlpack_version);
  TensorView result = view(versioned.tensor());
  if (versioned.is_read_only()) set_read_only(result);
  return result;
}

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#pragma once

#include <cstring>

#include <tk/version.h>
#include <tk/dtype.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// One value of any dtype. It keeps the value's bits; the operator converts it to the dtype of `self`.
class Scalar {
 public:
  template <class T, detail::IfElement<T> = 0>
  Scalar(T value) noexcept : dtype_(dtype_of<T>) {
    std::memcpy(bytes_, &value, sizeof(T));
  }

  /// Copies one element of `dtype` from `element`.
  Scalar(const void* element, DType dtype) noexcept : dtype_(dtype) { std::memcpy(bytes_, element, size_of(dtype)); }

  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] const void* data() const noexcept { return bytes_; }

 private:
  alignas(8) unsigned char bytes_[16] = {};
  DType dtype_;
};

}  // namespace TK_KERNELS_ABI
}  // namespace tk

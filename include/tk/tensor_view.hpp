#pragma once

#include <cstdint>
#include <type_traits>

#include <tk/version.h>
#include <tk/dims.hpp>
#include <tk/dtype.hpp>
#include <tk/status.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

namespace detail {

/// Why an adapter could not describe a host's tensor. Operators report it as "<argument> <reason> <number>".
struct Defect {
  StatusCode code = StatusCode::ok;
  const char* reason = nullptr;
  std::int64_t number = 0;
};

}  // namespace detail

/// A tensor in someone else's memory, with strides in elements; without strides it is row-major.
/// No constructor fails: what is wrong with a view is reported by the operator that is given it.
class ConstTensorView {
 public:
  ConstTensorView(const void* data, DType dtype, const Dims& shape, const Dims& strides) noexcept
      : data_(data), dtype_(dtype), shape_(shape), strides_(strides) {}

  ConstTensorView(const void* data, DType dtype, const Dims& shape) noexcept
      : ConstTensorView(data, dtype, shape, shape) {
    std::uint64_t stride = 1;  // may wrap, but only for a shape that is empty or refused
    for (int axis = rank() <= max_rank ? rank() - 1 : -1; axis >= 0; --axis) {
      strides_[axis] = static_cast<std::int64_t>(stride);
      stride *= static_cast<std::uint64_t>(shape[axis]);
    }
  }

  template <class T, detail::IfElement<T> = 0>
  ConstTensorView(const T* data, const Dims& shape, const Dims& strides) noexcept
      : ConstTensorView(data, dtype_of<T>, shape, strides) {}

  template <class T, detail::IfElement<T> = 0>
  ConstTensorView(const T* data, const Dims& shape) noexcept : ConstTensorView(data, dtype_of<T>, shape) {}

  [[nodiscard]] const void* data() const noexcept { return data_; }
  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] int rank() const noexcept { return shape_.size(); }
  [[nodiscard]] const Dims& shape() const noexcept { return shape_; }
  [[nodiscard]] const Dims& strides() const noexcept { return strides_; }

  /// For tk's own adapters; not part of the API.
  friend const detail::Defect& defect_of(const ConstTensorView& view) noexcept { return view.defect_; }
  friend bool is_read_only(const ConstTensorView& view) noexcept { return view.read_only_; }
  friend void set_read_only(ConstTensorView& view) noexcept { view.read_only_ = true; }

 protected:
  explicit ConstTensorView(const detail::Defect& defect) noexcept : defect_(defect) {}

 private:
  const void* data_ = nullptr;
  DType dtype_ = DType::boolean;
  bool read_only_ = false;  ///< its owner has said so at run time
  detail::Defect defect_;
  Dims shape_;
  Dims strides_;
};

/// A view that an operator may write through. It serves wherever a ConstTensorView does.
class TensorView : public ConstTensorView {
 public:
  TensorView(void* data, DType dtype, const Dims& shape, const Dims& strides) noexcept
      : ConstTensorView(data, dtype, shape, strides) {}

  TensorView(void* data, DType dtype, const Dims& shape) noexcept : ConstTensorView(data, dtype, shape) {}

  template <class T, detail::IfElement<T> = 0, class = std::enable_if_t<!std::is_const_v<T>>>
  TensorView(T* data, const Dims& shape, const Dims& strides) noexcept : ConstTensorView(data, shape, strides) {}

  template <class T, detail::IfElement<T> = 0, class = std::enable_if_t<!std::is_const_v<T>>>
  TensorView(T* data, const Dims& shape) noexcept : ConstTensorView(data, shape) {}

  /// For tk's own adapters; not part of the API.
  explicit TensorView(const detail::Defect& defect) noexcept : ConstTensorView(defect) {}

  [[nodiscard]] void* data() const noexcept { return const_cast<void*>(ConstTensorView::data()); }
};

}  // namespace TK_KERNELS_ABI
}  // namespace tk

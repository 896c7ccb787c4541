#pragma once

#include <cstddef>
#include <type_traits>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/dtype.hpp>
#include <tk/list.hpp>
#include <tk/options.hpp>
#include <tk/status.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

namespace detail {
struct PreparedState;
struct PreparedAccess;
}  // namespace detail

/// The first element of a tensor. It keeps what the pointer's type says, so that a run can refuse a pointer to const
/// for an output, and a pointer to another dtype than was prepared. A `void*` says nothing of the dtype.
class Address {
 public:
  Address(std::nullptr_t) noexcept {}
  Address(void* data) noexcept : data_(data) {}
  Address(const void* data) noexcept : data_(data), is_const_(true) {}
  template <class T, detail::IfElement<T> = 0>
  Address(T* data) noexcept : data_(data), dtype_(dtype_of<T>), has_dtype_(true), is_const_(std::is_const_v<T>) {}

 private:
  friend detail::PreparedAccess;

  const void* data_ = nullptr;
  DType dtype_ = DType::boolean;
  bool has_dtype_ = false;
  bool is_const_ = false;
};

/// A call of which all is done that needs no data. Any operator makes one if it finds it in `Options::prepare`.
/// It never changes, and may run on any number of threads at once. A new or moved-from one is empty, and refuses to
/// run.
class Prepared {
 public:
  Prepared() noexcept = default;
  Prepared(Prepared&& other) noexcept { swap(other); }
  Prepared& operator=(Prepared&& other) noexcept {
    Prepared(static_cast<Prepared&&>(other)).swap(*this);
    return *this;
  }
  TK_API ~Prepared();

  [[nodiscard]] bool empty() const noexcept { return state_ == nullptr; }

  /// Does exactly what the call would, on tensors at these addresses, in the order of its arguments. A list gives each
  /// of its tensors, and a `value` counts as one. Of `options` it takes the threads, the allocator and the scratch
  /// query.
  TK_API Status run(List<Address> tensors, const Options& options = {}) const noexcept;

 private:
  friend detail::PreparedAccess;

  void swap(Prepared& other) noexcept {
    detail::PreparedState* const mine = state_;
    state_ = other.state_;
    other.state_ = mine;
  }

  detail::PreparedState* state_ = nullptr;
};

}  // namespace TK_KERNELS_ABI
}  // namespace tk

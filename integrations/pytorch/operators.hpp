// ATen's operators on tk. Each serves all three overloads: `out` is undefined for the functional one, and is `self`
// for the in-place one. Each returns false, with its inputs untouched, for a call that PyTorch's kernel should take.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>
#include <ATen/native/Resize.h>
#include <c10/core/WrapDimMinimal.h>

#include <tk/tk.hpp>

#include "agreement.hpp"
#include "host.hpp"

namespace tk_pytorch {

using at::Scalar;
using at::Tensor;

/// Empty tensors stay with PyTorch, whose checks of them differ from operator to operator.
inline bool usable(const Tensor& tensor) { return viewable(tensor) && tensor.numel() > 0; }

/// Makes `out` a tensor of `sizes`, with the dtype of `self` and apart from every input.
template <class... Inputs>
bool prepare_output(Tensor& out, at::IntArrayRef sizes, const Tensor& self, const Inputs&... inputs) {
  if (!usable(self) || !(usable(inputs) && ...)) return false;
  if (!out.defined()) {
    out = at::detail::empty_cpu(sizes, self.scalar_type());
    return true;
  }
  if (!viewable(out) || out.scalar_type() != self.scalar_type()) return false;
  if (may_share_memory(out, self) || (may_share_memory(out, inputs) || ...)) return false;
  if (out.numel() == 0) at::native::resize_output(out, sizes);
  return out.sizes() == sizes;
}

/// Makes `out` hold the values of `self`, ready for an in-place call that reads `inputs`.
template <class... Inputs>
bool start_from_self(const Host& host, Tensor& out, const Tensor& self, const Inputs&... inputs) {
  if (out.is_same(self)) return usable(self) && ((usable(inputs) && !may_share_memory(self, inputs)) && ...);
  return prepare_output(out, self.sizes(), self, inputs...) &&
         tk::copy(mutable_view(out), view(self), host.options()).ok();
}

inline std::optional<tk::Reduce> parse_reduce(std::string_view name) {
  if (name == "sum") return tk::Reduce::sum;
  if (name == "prod") return tk::Reduce::prod;
  if (name == "mean") return tk::Reduce::mean;
  if (name == "amax") return tk::Reduce::amax;
  if (name == "amin") return tk::Reduce::amin;
  return std::nullopt;
}

/// The names that `scatter(..., reduce=)` takes.
inline std::optional<tk::Reduce> parse_scatter_mode(std::string_view name) {
  if (name == "add") return tk::Reduce::sum;
  if (name == "multiply") return tk::Reduce::prod;
  return std::nullopt;
}

inline bool fill(const Host& host, Tensor& out, const Tensor& self, const Scalar& value) {
  return conversion_agrees(self, value) && start_from_self(host, out, self) &&
         tk::fill(mutable_view(out), scalar(value), host.options()).ok();
}

/// PyTorch copies the value, and its copy refuses a broadcast destination.
inline bool fill_tensor(const Host& host, Tensor& out, const Tensor& self, const Tensor& value) {
  return value.dim() == 0 && value.scalar_type() == self.scalar_type() &&
         at::has_internal_overlap(self) != at::MemOverlap::Yes && start_from_self(host, out, self, value) &&
         tk::fill(mutable_view(out), {value.const_data_ptr(), dtype_of(value).value()}, host.options()).ok();
}

inline bool index_fill(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                       const Scalar& value) {
  return index.scalar_type() == at::kLong && conversion_agrees(self, value) &&
         start_from_self(host, out, self, index) &&
         tk::index_fill(mutable_view(out), dim, view(index), scalar(value), host.options(tk::IndexPolicy::wrap)).ok();
}

inline bool scatter(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                    const Tensor& src) {
  return start_from_self(host, out, self, index, src) &&
         tk::scatter(mutable_view(out), dim, view(index), view(src), host.options()).ok();
}

inline bool scatter_value(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                          const Scalar& value) {
  return conversion_agrees(self, value) && start_from_self(host, out, self, index) &&
         tk::scatter(mutable_view(out), dim, view(index), scalar(value), host.options()).ok();
}

inline bool reduce_elements(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                            const Tensor& src, std::optional<tk::Reduce> reduce, bool include_self) {
  const std::int64_t axis = c10::maybe_wrap_dim(dim, self.dim());
  const std::int64_t updates = axis < index.dim() ? index.size(axis) : 1;
  return reduce && index_agrees(self, axis, index) && scatter_reduction_agrees(self, *reduce, updates) &&
         start_from_self(host, out, self, index, src) &&
         tk::scatter_reduce(mutable_view(out), dim, view(index), view(src), *reduce, include_self, host.options()).ok();
}

inline bool scatter_add(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                        const Tensor& src) {
  return reduce_elements(host, out, self, dim, index, src, tk::Reduce::sum, /*include_self=*/true);
}

inline bool scatter_reduce(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                           const Tensor& src, std::string_view reduce, bool include_self) {
  return reduce_elements(host, out, self, dim, index, src, parse_reduce(reduce), include_self);
}

inline bool scatter_with_mode(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                              const Tensor& src, std::string_view mode) {
  return reduce_elements(host, out, self, dim, index, src, parse_scatter_mode(mode), /*include_self=*/true);
}

/// The source is one element, broadcast to the shape of `index`.
inline bool scatter_value_with_mode(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim,
                                    const Tensor& index, const Scalar& value, std::string_view mode) {
  if (!usable(self)) return false;
  Tensor element = at::detail::empty_cpu({}, self.scalar_type());
  if (!fill(host, element, element, value)) return false;
  element.unsafeGetTensorImpl()->set_sizes_and_strides(index.sizes(), at::DimVector(index.dim(), 0));
  return scatter_with_mode(host, out, self, dim, index, element, mode);
}

/// PyTorch is faster along the last of several axes, where it reads the index once and tk, which checks first, twice.
inline bool gather(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                   bool /*sparse_grad*/) {
  const std::int64_t axis = c10::maybe_wrap_dim(dim, self.dim());
  if (index.dim() > 1 && axis == index.dim() - 1) return false;
  return index_agrees(self, axis, index) && prepare_output(out, index.sizes(), self, index) &&
         tk::gather(mutable_view(out), view(self), dim, view(index), host.options()).ok();
}

inline bool index_select(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index) {
  const std::int64_t axis = c10::maybe_wrap_dim(dim, self.dim());
  at::DimVector sizes(self.sizes());
  if (self.dim() > 0) sizes[axis] = index.numel();
  return index.dim() <= 1 && prepare_output(out, sizes, self, index) &&
         tk::index_select(mutable_view(out), view(self), dim, view(index), host.options()).ok();
}

inline bool index_copy(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                       const Tensor& src) {
  return index.scalar_type() == at::kLong && start_from_self(host, out, self, index, src) &&
         tk::index_copy(mutable_view(out), dim, view(index), view(src), host.options()).ok();
}

/// To tk a `src` of rank 0 has shape [1], but not to PyTorch.
inline bool reduce_slices(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                          const Tensor& src, tk::Reduce reduce, bool include_self) {
  return src.dim() == self.dim() && slice_reduction_agrees(self, reduce, index.numel()) &&
         start_from_self(host, out, self, index, src) &&
         tk::index_reduce(mutable_view(out), dim, view(index), view(src), reduce, include_self, host.options()).ok();
}

inline bool index_add(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                      const Tensor& src, const Scalar& alpha) {
  return alpha.equal(1) && reduce_slices(host, out, self, dim, index, src, tk::Reduce::sum, /*include_self=*/true);
}

inline bool index_reduce(const Host& host, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                         const Tensor& src, std::string_view name, bool include_self) {
  const std::optional<tk::Reduce> reduce = parse_reduce(name);
  return reduce && reduce != tk::Reduce::sum && reduce_slices(host, out, self, dim, index, src, *reduce, include_self);
}

}  // namespace tk_pytorch

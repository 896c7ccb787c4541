// Fills, scatters and gathers along one axis.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <ATen/EmptyTensor.h>
#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>
#include <c10/core/WrapDimMinimal.h>

#include <tk/fill.hpp>
#include <tk/gather.hpp>
#include <tk/index_copy.hpp>
#include <tk/index_fill.hpp>
#include <tk/index_reduce.hpp>
#include <tk/index_select.hpp>
#include <tk/scatter.hpp>
#include <tk/scatter_reduce.hpp>

#include "agreement.hpp"
#include "attempt.hpp"

namespace tk_pytorch {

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

inline bool fill(Attempt& attempt, Tensor& out, const Tensor& self, const Scalar& value) {
  return attempt.require(conversion_agrees(self, value), Outcome::value) && attempt.start_from_self(out, self) &&
         attempt.ran(tk::fill(mutable_view(out), scalar(value), attempt.options()));
}

/// PyTorch copies the value, and its copy refuses a broadcast destination.
inline bool fill_tensor(Attempt& attempt, Tensor& out, const Tensor& self, const Tensor& value) {
  attempt.accept_float8();
  return attempt.require(value.dim() == 0, Outcome::argument) &&
         attempt.require(value.scalar_type() == self.scalar_type(), Outcome::value) &&
         attempt.require(at::has_internal_overlap(self) != at::MemOverlap::Yes, Outcome::memory) &&
         attempt.start_from_self(out, self, value) &&
         attempt.ran(tk::fill(mutable_view(out), element_of(value), attempt.options()));
}

inline bool index_fill(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                       const Scalar& value) {
  return attempt.require(index.scalar_type() == at::kLong, Outcome::dtype) &&
         attempt.require(conversion_agrees(self, value), Outcome::value) && attempt.start_from_self(out, self, index) &&
         attempt.ran(tk::index_fill(mutable_view(out), dim, view(index), scalar(value),
                                    attempt.options(tk::IndexPolicy::wrap)));
}

inline bool scatter(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                    const Tensor& src) {
  const auto call = [&](const tk::TensorView& target, const tk::Options& options) {
    return tk::scatter(target, dim, view(index), view(src), options);
  };
  return attempt.indexes_by(index) && attempt.update(out, self, call, index, src);
}

inline bool scatter_value(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                          const Scalar& value) {
  const auto call = [&](const tk::TensorView& target, const tk::Options& options) {
    return tk::scatter(target, dim, view(index), scalar(value), options);
  };
  return attempt.indexes_by(index) && attempt.require(conversion_agrees(self, value), Outcome::value) &&
         attempt.update(out, self, call, index);
}

inline bool reduce_elements(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                            const Tensor& src, std::optional<tk::Reduce> reduce, bool include_self) {
  const std::int64_t axis = c10::maybe_wrap_dim(dim, self.dim());
  const std::int64_t updates = axis < index.dim() ? index.size(axis) : 1;
  const auto call = [&](const tk::TensorView& target, const tk::Options& options) {
    return tk::scatter_reduce(target, dim, view(index), view(src), *reduce, include_self, options);
  };
  return attempt.indexes_by(index) && attempt.require(reduce.has_value(), Outcome::argument) &&
         attempt.require(scatter_reduction_agrees(self, *reduce, updates), Outcome::rounding) &&
         attempt.update(out, self, call, index, src);
}

inline bool scatter_add(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                        const Tensor& src) {
  return reduce_elements(attempt, out, self, dim, index, src, tk::Reduce::sum, /*include_self=*/true);
}

inline bool scatter_reduce(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                           const Tensor& src, std::string_view reduce, bool include_self) {
  return reduce_elements(attempt, out, self, dim, index, src, parse_reduce(reduce), include_self);
}

inline bool scatter_with_mode(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                              const Tensor& src, std::string_view mode) {
  return reduce_elements(attempt, out, self, dim, index, src, parse_scatter_mode(mode), /*include_self=*/true);
}

/// The source is one element, broadcast to the shape of `index`.
inline bool scatter_value_with_mode(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim,
                                    const Tensor& index, const Scalar& value, std::string_view mode) {
  if (!attempt.takes(self)) return false;
  Tensor element = at::detail::empty_cpu({}, self.scalar_type());
  if (!fill(attempt, element, element, value)) return false;
  element.unsafeGetTensorImpl()->set_sizes_and_strides(index.sizes(), at::DimVector(index.dim(), 0));
  return scatter_with_mode(attempt, out, self, dim, index, element, mode);
}

inline bool gather(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                   bool /*sparse_grad*/) {
  return attempt.indexes_by(index) && attempt.prepare_output(out, index.sizes(), self, index) &&
         attempt.ran(tk::gather(mutable_view(out), view(self), dim, view(index), attempt.options()));
}

inline bool index_select(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index) {
  const std::int64_t axis = c10::maybe_wrap_dim(dim, self.dim());
  at::DimVector sizes(self.sizes());
  if (self.dim() > 0) sizes[axis] = index.numel();
  attempt.accept_float8();
  return attempt.indexes_by(index) && attempt.require(index.dim() <= 1, Outcome::argument) &&
         attempt.prepare_output(out, sizes, self, index) &&
         attempt.ran(tk::index_select(mutable_view(out), view(self), dim, view(index), attempt.options()));
}

inline bool index_copy(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                       const Tensor& src) {
  const auto call = [&](const tk::TensorView& target, const tk::Options& options) {
    return tk::index_copy(target, dim, view(index), view(src), options);
  };
  return attempt.require(index.scalar_type() == at::kLong, Outcome::dtype) &&
         attempt.update(out, self, call, index, src);
}

/// To tk a `src` of rank 0 has shape [1], but not to PyTorch.
inline bool reduce_slices(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                          const Tensor& src, tk::Reduce reduce, bool include_self) {
  const auto call = [&](const tk::TensorView& target, const tk::Options& options) {
    return tk::index_reduce(target, dim, view(index), view(src), reduce, include_self, options);
  };
  return attempt.indexes_by(index) && attempt.require(src.dim() == self.dim(), Outcome::argument) &&
         attempt.require(slice_reduction_agrees(self, reduce, index.numel()), Outcome::rounding) &&
         attempt.update(out, self, call, index, src);
}

inline bool index_add(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                      const Tensor& src, const Scalar& alpha) {
  return attempt.require(alpha.equal(1), Outcome::argument) &&
         reduce_slices(attempt, out, self, dim, index, src, tk::Reduce::sum, /*include_self=*/true);
}

inline bool index_reduce(Attempt& attempt, Tensor& out, const Tensor& self, std::int64_t dim, const Tensor& index,
                         const Tensor& src, std::string_view name, bool include_self) {
  const std::optional<tk::Reduce> reduce = parse_reduce(name);
  return attempt.require(reduce && reduce != tk::Reduce::sum, Outcome::argument) &&
         reduce_slices(attempt, out, self, dim, index, src, *reduce, include_self);
}

}  // namespace tk_pytorch

// Masks and subscripts: x[i, j], x[i, j] = values, x[mask] = values, masked_fill_ and masked_scatter_.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <ATen/MemoryOverlap.h>
#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>
#include <c10/util/SmallVector.h>

#include <tk/index_get.hpp>
#include <tk/index_put.hpp>
#include <tk/masked_fill.hpp>
#include <tk/masked_scatter.hpp>

#include "agreement.hpp"
#include "attempt.hpp"

namespace tk_pytorch {

/// One entry for each leading axis, which is absent for `:`. A mask stands for as many axes as it has.
using Indices = c10::List<std::optional<Tensor>>;

inline at::IntArrayRef as_array(const tk::Dims& dims) { return {dims.begin(), dims.end()}; }

/// The tensor broadcast to `sizes`, if it can be.
inline std::optional<tk::ConstTensorView> broadcast(const Tensor& tensor, at::IntArrayRef sizes) {
  const std::int64_t added = std::ssize(sizes) - tensor.dim();
  if (added < 0) return std::nullopt;
  tk::Dims strides;
  for (std::int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    const bool own = axis >= added && tensor.size(axis - added) == sizes[axis];
    if (!own && axis >= added && tensor.size(axis - added) != 1) return std::nullopt;
    strides.push_back(own ? tensor.stride(axis - added) : 0);
  }
  return tk::ConstTensorView(tensor.const_data_ptr(), dtype_of(tensor).value(), sizes, strides);
}

inline bool masked_fill(Attempt& attempt, Tensor& out, const Tensor& self, const Tensor& mask, const Scalar& value) {
  if (!attempt.require(conversion_agrees(self, value), Outcome::value)) return false;
  if (!attempt.start_from_self(out, self, mask)) return false;
  const auto marks = broadcast(mask, self.sizes());
  return attempt.require(marks.has_value(), Outcome::argument) &&
         attempt.require(at::has_internal_overlap(self) != at::MemOverlap::Yes, Outcome::memory) &&
         attempt.ran(tk::masked_fill(mutable_view(out), *marks, scalar(value), attempt.options()));
}

inline bool masked_fill_tensor(Attempt& attempt, Tensor& out, const Tensor& self, const Tensor& mask,
                               const Tensor& value) {
  return attempt.require(value.dim() == 0, Outcome::argument) && masked_fill(attempt, out, self, mask, value.item());
}

inline bool masked_scatter(Attempt& attempt, Tensor& out, const Tensor& self, const Tensor& mask, const Tensor& src) {
  if (!attempt.start_from_self(out, self, mask, src)) return false;
  const auto marks = broadcast(mask, self.sizes());
  return attempt.require(marks.has_value(), Outcome::argument) &&
         attempt.ran(tk::masked_scatter(mutable_view(out), *marks, view(src), attempt.options()));
}

/// A subscript in tk's terms: index tensors of one shape, for neighbouring axes of a view of `self`.
class Subscript {
 public:
  bool parse(Attempt& attempt, const Tensor& self, const Indices& entries) {
    for (std::size_t entry = 0; entry < entries.size(); ++entry) {
      if (!append(attempt, self, entries.get(entry).value_or(Tensor()))) return false;
    }
    if (!attempt.require(std::ssize(by_axis_) <= self.dim() && self.dim() <= tk::max_rank, Outcome::argument))
      return false;
    by_axis_.resize(self.dim());
    if (!attempt.require(broadcast_indices(), Outcome::argument)) return false;
    arrange_axes(self);
    return attempt.require(selected_.size() <= tk::max_rank, Outcome::argument);
  }

  /// The view of `self` that `dim` and `indices` refer to.
  tk::ConstTensorView arranged(const Tensor& self) const {
    return {self.const_data_ptr(), dtype_of(self).value(), sizes_, strides_};
  }
  tk::TensorView mutable_arranged(const Tensor& self) const {
    return {self.mutable_data_ptr(), dtype_of(self).value(), sizes_, strides_};
  }
  std::int64_t dim() const { return dim_; }
  tk::List<tk::ConstTensorView> indices() const { return {indices_.data(), indices_.size()}; }

  /// The shape of `self[...]`.
  at::IntArrayRef selected() const { return selected_; }

  /// Whether `self` and the indices leave the axes of `self[...]` in row-major order in PyTorch's iterator. That order
  /// decides the strides of its result, and how duplicates follow each other where the indices have several axes.
  bool in_order() const {
    const auto ordered = [](const tk::ConstTensorView& index) {
      return visited_in_order(as_array(index.shape()), as_array(index.strides()));
    };
    at::DimVector sliced = strides_;
    std::fill_n(sliced.begin() + dim_, indices_.size(), 0);
    return visited_in_order(sizes_, sliced) && std::all_of(indices_.begin(), indices_.end(), ordered);
  }

  /// Whether the indices have one axis of any length, so that duplicates follow each other in only one way.
  bool is_list() const {
    return std::count_if(shape_.begin(), shape_.end(), [](std::int64_t size) { return size > 1; }) <= 1;
  }

 private:
  bool append(Attempt& attempt, const Tensor& self, const Tensor& index) {
    if (index.defined() && !attempt.takes(index)) return false;
    if (!index.defined() || is_index(index)) {
      by_axis_.push_back(index);
      return true;
    }
    const std::int64_t axis = std::ssize(by_axis_);
    if (!attempt.require(index.scalar_type() == at::kBool, Outcome::dtype)) return false;
    const bool fits =
        index.dim() > 0 && axis + index.dim() <= self.dim() && index.sizes() == self.sizes().slice(axis, index.dim());
    if (!attempt.require(fits, Outcome::argument)) return false;
    const Tensor marked = index.nonzero();
    for (std::int64_t column = 0; column < index.dim(); ++column) by_axis_.push_back(marked.select(1, column));
    return attempt.takes(marked);
  }

  bool broadcast_indices() {
    for (const Tensor& index : by_axis_) {
      if (!index.defined()) continue;
      if (index.dim() > std::ssize(shape_)) shape_.insert(shape_.begin(), index.dim() - shape_.size(), 1);
      std::transform(index.sizes().rbegin(), index.sizes().rend(), shape_.rbegin(), shape_.rbegin(),
                     [](std::int64_t a, std::int64_t b) { return std::max(a, b); });
    }
    for (const Tensor& index : by_axis_) {
      if (!index.defined()) continue;
      const auto expanded = broadcast(index, shape_);
      if (!expanded) return false;
      indices_.push_back(*expanded);
    }
    return !shape_.empty();
  }

  /// Indexed axes that are not neighbours move to the front, as in NumPy.
  void arrange_axes(const Tensor& self) {
    const auto indexed = [](const Tensor& index) { return index.defined(); };
    const auto first = std::find_if(by_axis_.begin(), by_axis_.end(), indexed);
    dim_ = std::all_of(first, first + indices_.size(), indexed) ? first - by_axis_.begin() : 0;
    const auto take_axes = [&](std::int64_t begin, std::int64_t end, bool with_index) {
      for (std::int64_t axis = begin; axis < end; ++axis) {
        if (by_axis_[axis].defined() != with_index) continue;
        sizes_.push_back(self.size(axis));
        strides_.push_back(self.stride(axis));
        if (!with_index) selected_.push_back(self.size(axis));
      }
    };
    take_axes(0, dim_, /*with_index=*/false);
    take_axes(dim_, self.dim(), /*with_index=*/true);
    selected_.append(shape_);
    take_axes(dim_, self.dim(), /*with_index=*/false);
  }

  c10::SmallVector<Tensor, 4> by_axis_;  // undefined for an axis that is taken whole
  c10::SmallVector<tk::ConstTensorView, 2> indices_;
  at::DimVector shape_;  // of the indices
  at::DimVector sizes_, strides_, selected_;
  std::int64_t dim_ = 0;
};

inline bool index(Attempt& attempt, Tensor& out, const Tensor& self, const Indices& entries) {
  attempt.accept_float8();
  Subscript subscript;
  return attempt.takes(self) && subscript.parse(attempt, self, entries) &&
         attempt.require(subscript.in_order(), Outcome::layout) &&
         attempt.prepare_output(out, subscript.selected(), self) &&
         attempt.ran(tk::index_get(mutable_view(out), subscript.arranged(self), subscript.dim(), subscript.indices(),
                                   attempt.options(tk::IndexPolicy::wrap)));
}

/// x[mask] = values for a mask of the shape of x, which needs no list of the marked elements.
inline bool put_by_mask(Attempt& attempt, Tensor& self, const Tensor& mask, const Tensor& values) {
  if (values.numel() == 1)
    return attempt.ran(tk::masked_fill(mutable_view(self), view(mask), element_of(values), attempt.options()));
  // PyTorch refuses values that are left over, and masked_scatter does not.
  const bool fits = values.dim() == 1 && values.numel() == mask.count_nonzero().item<std::int64_t>();
  return attempt.require(fits, Outcome::argument) &&
         attempt.ran(tk::masked_scatter(mutable_view(self), view(mask), view(values), attempt.options()));
}

inline bool index_put(Attempt& attempt, Tensor& out, const Tensor& self, const Indices& entries, const Tensor& values,
                      bool accumulate, bool /*unsafe*/) {
  if (self.scalar_type() != at::kFloat8_e8m0fnu && !accumulate) attempt.accept_float8();
  const bool sum_agrees =
      !at::isReducedFloatingType(self.scalar_type()) && scatter_reduction_agrees(self, tk::Reduce::sum, 0);
  if (!attempt.require(!accumulate || sum_agrees, Outcome::rounding) || !attempt.start_from_self(out, self, values) ||
      !attempt.require(values.scalar_type() == self.scalar_type(), Outcome::dtype) ||
      !attempt.require(at::has_internal_overlap(self) != at::MemOverlap::Yes, Outcome::memory))
    return false;
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    const Tensor index = entries.get(entry).value_or(Tensor());
    if (!index.defined()) continue;
    if (!attempt.takes(index) || !attempt.apart(self, index)) return false;
    if (index.scalar_type() != at::kBool || accumulate) continue;
    // PyTorch passes a single value to masked_fill_, which refuses float8 and flushes denormals.
    if (!attempt.require(values.numel() > 1 || !(at::isFloat8Type(self.scalar_type()) || flushes_denormals()),
                         Outcome::value))
      return false;
    if (entries.size() == 1 && index.dim() > 0 && index.sizes() == self.sizes())
      return put_by_mask(attempt, out, index, values);
  }

  Subscript subscript;
  if (!subscript.parse(attempt, self, entries)) return false;
  const auto updates = broadcast(values, subscript.selected());
  if (!attempt.require(updates.has_value(), Outcome::argument)) return false;
  const bool in_order = subscript.in_order() && visited_in_order(subscript.selected(), as_array(updates->strides()));
  if (!attempt.require(subscript.is_list() || in_order, Outcome::layout)) return false;

  const tk::TensorView target = subscript.mutable_arranged(out);
  const tk::Options options = attempt.options(tk::IndexPolicy::wrap);
  return attempt.ran(accumulate ? tk::index_put_reduce(target, subscript.dim(), subscript.indices(), *updates,
                                                       tk::Reduce::sum, /*include_self=*/true, options)
                                : tk::index_put(target, subscript.dim(), subscript.indices(), *updates, options));
}

}  // namespace tk_pytorch

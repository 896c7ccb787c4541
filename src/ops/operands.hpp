// Checked tensors in the terms of the layers below.
#pragma once

#include <cstddef>

#include <tk/options.hpp>

#include "kernels/keys.hpp"
#include "ops/tensor.hpp"
#include "passes/axes.hpp"

namespace tk::ops {

using kernels::Keys;

inline bool is_checked(IndexPolicy policy) { return policy == IndexPolicy::wrap || policy == IndexPolicy::strict; }

inline bool is_unsigned(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::uint64; }

/// Whether an index may hold a key that the policy refuses on an axis of `size`.
inline bool must_check(const Tensor& index, int64_t size, IndexPolicy policy) {
  const bool always_in_range =
      is_unsigned(index.dtype) && index.dtype != DType::uint64 && size >> (8 * index.element_bytes) != 0;
  return is_checked(policy) && !always_in_range;
}

/// The last axis of an index of any integer dtype at `data`, as keys into an axis of `size`.
inline Keys keys_of(const Tensor& index, const std::byte* data, int64_t size = 0,
                    IndexPolicy policy = IndexPolicy::strict) {
  static_assert(static_cast<int>(kernels::IndexType::uint32) ==
                static_cast<int>(DType::uint32) - static_cast<int>(DType::int8));
  const auto type = static_cast<kernels::IndexType>(static_cast<int>(index.dtype) - static_cast<int>(DType::int8));
  return {data, index.strides[index.rank() - 1], index.dtype == DType::uint64 ? kernels::IndexType::int64 : type, size,
          policy == IndexPolicy::wrap && !is_unsigned(index.dtype) ? size : 0};
}

/// The axes of `target`, with its strides and, unless that is null, those of `values`.
inline passes::Axes axes_of(const Tensor& target, const Tensor* values = nullptr) {
  passes::Axes axes;
  for (int axis = target.shape.size() - 1; axis >= 0; --axis) {
    axes.push_back(passes::make_axis(
        target.shape[axis], {.target = target.strides[axis], .values = values != nullptr ? values->strides[axis] : 0}));
  }
  return axes;
}

}  // namespace tk::ops

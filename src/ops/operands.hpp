// Checked tensors in the terms of the layers below.
#pragma once

#include <cstddef>

#include <tk/options.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/tensor.hpp"
#include "passes/problem.hpp"

namespace tk::ops {

using kernels::Keys;

inline bool folds(IndexPolicy policy) { return policy == IndexPolicy::clamp || policy == IndexPolicy::modulo; }
inline bool skips(IndexPolicy policy) { return policy == IndexPolicy::drop || policy == IndexPolicy::wrap_or_drop; }

/// Whether the policy refuses a key that is out of range. On an empty axis there is nowhere to fold one to.
inline bool is_checked(IndexPolicy policy, int64_t size) {
  return policy <= IndexPolicy::strict || (size == 0 && folds(policy));
}

inline bool is_unsigned(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::uint64; }

/// The last axis of an index of any integer dtype at `data`, as keys into an axis of `size`.
inline Keys keys_of(const Tensor& index, const std::byte* data, int64_t size = 0,
                    IndexPolicy policy = IndexPolicy::strict) {
  using kernels::Fold;
  static_assert(static_cast<int>(kernels::IndexType::uint32) ==
                static_cast<int>(DType::uint32) - static_cast<int>(DType::int8));
  const auto type = static_cast<kernels::IndexType>(static_cast<int>(index.dtype) - static_cast<int>(DType::int8));
  const bool is_signed = !is_unsigned(index.dtype);
  const bool wraps = policy == IndexPolicy::wrap || policy >= IndexPolicy::modulo;
  Keys keys{data, index.strides[index.rank() - 1], index.dtype == DType::uint64 ? kernels::IndexType::int64 : type,
            size, wraps && is_signed ? size : 0};
  if (folds(policy) && size != 0) [[unlikely]] {
    keys.fold = policy == IndexPolicy::modulo ? Fold::modulo : is_signed ? Fold::clamp : Fold::clamp_unsigned;
  }
  return keys;
}

/// Tells a problem how to read its keys from an index, into an axis of `size`.
[[gnu::always_inline]] inline void describe_keys(passes::Problem& problem, const Tensor& index, int64_t size,
                                                 IndexPolicy policy) {
  const Keys keys = keys_of(index, nullptr, size, policy);
  const bool always_in_range =
      is_unsigned(index.dtype) && index.dtype != DType::uint64 && size >> (8 * index.element_bytes) != 0;
  problem.must_check = is_checked(policy, size) && !always_in_range;
  problem.has_valid_keys = policy == IndexPolicy::trusted || always_in_range;
  if (index.is_packed) problem.contiguous_keys = index.length >> dispatch::width_number(index.element_bytes);
  problem.nest.index_type = keys.type;
  problem.nest.fold = keys.fold;
  problem.nest.wrap = keys.wrap;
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

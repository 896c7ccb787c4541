// Checked tensors in the terms of the layers below.
#pragma once

#include <cstddef>
#include <limits>

#include <tk/options.hpp>

#include "kernels/keys.hpp"
#include "ops/checks.hpp"
#include "passes/axes.hpp"
#include "runtime/context.hpp"

namespace tk::ops {

namespace op = kernels::op;
using kernels::Keys;

/// The engine has one type of pointer. It writes through those alone that the public signature took as a TensorView.
/// To the engine, null means that there is no such operand, so the tensor of a query that has no data gets an address.
inline std::byte* address_of(const Tensor& tensor) {
  static constexpr std::byte stand_in{};
  return const_cast<std::byte*>(tensor.data() != nullptr ? tensor.data() : &stand_in);
}

inline bool is_checked(IndexPolicy policy) { return policy == IndexPolicy::wrap || policy == IndexPolicy::strict; }

inline bool is_unsigned(DType dtype) { return dtype >= DType::uint8 && dtype <= DType::uint64; }

/// Whether an index of this dtype can hold nothing that is out of range.
inline bool always_in_range(DType dtype, int64_t size) {
  return is_unsigned(dtype) && dtype != DType::uint64 && size >> (8 * size_of(dtype)) != 0;
}

/// The last axis of an index of any integer dtype, as keys into an axis of `size`.
inline Keys keys_of(const Tensor& index, int64_t size = 0, IndexPolicy policy = IndexPolicy::strict) {
  using enum kernels::IndexType;
  constexpr kernels::IndexType types[] = {int8, int16, int32, int64, uint8, uint16, uint32, int64};
  return {index.data(), index.stride(index.rank() - 1),
          types[static_cast<int>(index.dtype) - static_cast<int>(DType::int8)], size,
          policy == IndexPolicy::wrap && !is_unsigned(index.dtype) ? size : 0};
}

/// The axes of `target`, with its strides and, unless that is null, those of `values`.
passes::Axes axes_of(const Tensor& target, const Tensor* values = nullptr);

/// Copies what `operand` strides through over `axes` into scratch, a broadcast element once, and points the strides at
/// the copy. Null if there is no memory.
std::byte* snapshot(const std::byte* data, int64_t element_bytes, passes::Axes& axes, op::Operand operand,
                    runtime::Context& context);

/// Always false.
bool fail_for_memory(const Checks& check, int64_t bytes);

}  // namespace tk::ops

// What the package's own operators share: their errors, and how they read and make tensors.
#pragma once

#include <cstdint>
#include <limits>

#include <ATen/core/Tensor.h>

#include <tk/status.hpp>

#include "agreement.hpp"
#include "host.hpp"

namespace tk_pytorch {

using at::Tensor;

/// Raises the exception that PyTorch has for the error, with tk's message.
inline void check(const tk::Status& status, const char* context) {
  const tk::StatusCode code = status.code();
  TORCH_CHECK_INDEX(code != tk::StatusCode::index_out_of_range, context, ": ", status.message());
  TORCH_CHECK_VALUE(code != tk::StatusCode::invalid_argument, context, ": ", status.message());
  TORCH_CHECK_NOT_IMPLEMENTED(code != tk::StatusCode::unsupported, context, ": ", status.message());
  TORCH_CHECK_WITH(OutOfMemoryError, code != tk::StatusCode::out_of_memory, context, ": ", status.message());
  TORCH_CHECK(status.ok(), context, ": ", status.message());
}

inline tk::ConstTensorView checked_view(const Tensor& tensor, const char* name) {
  TORCH_CHECK_NOT_IMPLEMENTED(dtype_of(tensor), name, " has the dtype ", tensor.scalar_type(), ", which tk lacks");
  return view(tensor);
}

/// tk keeps denormals, so after `torch.set_flush_denormal(True)` they are taken out of its operands and results.
inline Tensor flushed(const Tensor& tensor) {
  if (!flushes_denormals() || !tensor.is_floating_point()) return tensor;
  const bool wide = tensor.scalar_type() == at::kDouble;
  const double least_normal = wide ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  return tensor.masked_fill(tensor.abs().lt(least_normal), 0);
}

/// A new tensor of the shape of `x`, but for its extent along `dim`.
inline Tensor new_resized(const Tensor& x, std::int64_t dim, std::int64_t extent, at::ScalarType dtype) {
  at::DimVector sizes(x.sizes());
  sizes[dim] = extent;
  return new_result(sizes, dtype);
}

}  // namespace tk_pytorch

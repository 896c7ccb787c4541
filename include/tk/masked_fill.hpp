#pragma once

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/scalar.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// The elements of `self` that `mask` marks become `value`. `mask` is bool and has the shape of `self`; strides of 0
/// broadcast it.
TK_API Status masked_fill(const TensorView& self, const ConstTensorView& mask, const Scalar& value,
                          const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

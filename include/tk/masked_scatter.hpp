#pragma once

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// The elements of `self` that `mask` marks become the first elements of `src`, both in row-major order. `mask` is as
/// for `masked_fill`. `src` has any shape, and at least as many elements as are marked.
TK_API Status masked_scatter(const TensorView& self, const ConstTensorView& mask, const ConstTensorView& src,
                             const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

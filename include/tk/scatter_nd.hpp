#pragma once

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// ONNX's ScatterND: self[indices[p][0]]...[indices[p][k - 1]] = updates[p], for each position p of the leading axes
/// of `indices` in row-major order. The shape of `updates` is those axes, then the axes of `self` from k on.
TK_API Status scatter_nd(const TensorView& self, const ConstTensorView& indices, const ConstTensorView& updates,
                         const Options& options = {}) noexcept;

/// The same, combining as `scatter_reduce` does.
TK_API Status scatter_nd_reduce(const TensorView& self, const ConstTensorView& indices, const ConstTensorView& updates,
                                Reduce reduce, bool include_self, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#pragma once

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// `dst` becomes `src`, which has its shape and dtype and may share its memory.
/// An out-of-place operator is a copy and then the in-place call.
TK_API Status copy(const TensorView& dst, const ConstTensorView& src, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

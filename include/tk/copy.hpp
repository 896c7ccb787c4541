#pragma once

#include <tk/export.h>
#include <tk/options.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {

/// `dst` becomes `src`, which has its shape and dtype and may share its memory.
/// An out-of-place operator is a copy and then the in-place call.
TK_API Status copy(const TensorView& dst, const ConstTensorView& src, const Options& options = {}) noexcept;

}  // namespace tk

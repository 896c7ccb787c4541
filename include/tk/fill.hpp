#pragma once

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/scalar.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// Every element of `self` becomes `value`. Alone among the operators, it accepts a `self` that overlaps itself.
TK_API Status fill(const TensorView& self, const Scalar& value, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#pragma once

#include <tk/export.h>
#include <tk/options.hpp>
#include <tk/scalar.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {

/// Every element of `self` becomes `value`. Alone among the operators, it accepts a `self` that overlaps itself.
TK_API Status fill(const TensorView& self, const Scalar& value, const Options& options = {}) noexcept;

}  // namespace tk

#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/scalar.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// self[i][index[j]][k] = value, shown for dim 1. `index` has rank 0 or 1.
TK_API Status index_fill(const TensorView& self, std::int64_t dim, const ConstTensorView& index, const Scalar& value,
                         const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

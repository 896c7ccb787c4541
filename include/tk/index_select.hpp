#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// `gather` of whole slices: out[i][j][k] = input[i][index[j]][k], shown for dim 1. `index` has rank 0 or 1.
TK_API Status index_select(const TensorView& out, const ConstTensorView& input, std::int64_t dim,
                           const ConstTensorView& index, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

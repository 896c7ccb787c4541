#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// `scatter` of whole slices: self[i][index[j]][k] = src[i][j][k], shown for dim 1. `index` has rank 0 or 1, and
/// `src` has the shape of `self` but for one slice per index along `dim`.
TK_API Status index_copy(const TensorView& self, std::int64_t dim, const ConstTensorView& index,
                         const ConstTensorView& src, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

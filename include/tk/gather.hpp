#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// out[i][j][k] = input[i][index[i][j][k]][k], shown for dim 1. `out` has the shape of `index`, which is no larger
/// than `input` on any other axis. Under IndexPolicy::drop, a skipped element of `out` keeps its value.
TK_API Status gather(const TensorView& out, const ConstTensorView& input, std::int64_t dim,
                     const ConstTensorView& index, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

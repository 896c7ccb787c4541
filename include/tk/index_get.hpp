#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/list.hpp>
#include <tk/options.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// NumPy's out = input[:, i, j], shown for dim 1 and two `indices`, with the shapes of `index_put`. Under
/// IndexPolicy::drop, a skipped slice of `out` keeps its values.
TK_API Status index_get(const TensorView& out, const ConstTensorView& input, std::int64_t dim,
                        List<ConstTensorView> indices, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

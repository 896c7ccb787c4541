#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// `scatter` that combines the updates of each destination, in rising order along `dim`. A destination starts from
/// its own value if `include_self`, and from the identity if not; one that no index names keeps its bits.
TK_API Status scatter_reduce(const TensorView& self, std::int64_t dim, const ConstTensorView& index,
                             const ConstTensorView& src, Reduce reduce, bool include_self,
                             const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

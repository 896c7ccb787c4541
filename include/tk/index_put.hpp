#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/list.hpp>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// NumPy's self[:, i, j] = values, shown for dim 1 and two `indices`. These have one shape, and index the axes from
/// `dim` on. `values` has the shape of `self` with theirs in place of those axes. The last duplicate in row-major order
/// wins.
TK_API Status index_put(const TensorView& self, std::int64_t dim, List<ConstTensorView> indices,
                        const ConstTensorView& values, const Options& options = {}) noexcept;

/// The same, combining as `scatter_reduce` does. A sum that includes `self` is PyTorch's `accumulate`.
TK_API Status index_put_reduce(const TensorView& self, std::int64_t dim, List<ConstTensorView> indices,
                               const ConstTensorView& values, Reduce reduce, bool include_self,
                               const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

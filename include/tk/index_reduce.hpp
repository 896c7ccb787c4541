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

/// `scatter_reduce` of whole slices, with the shapes of `index_copy`. A sum that includes `self` is `index_add`.
TK_API Status index_reduce(const TensorView& self, std::int64_t dim, const ConstTensorView& index,
                           const ConstTensorView& src, Reduce reduce, bool include_self,
                           const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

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

/// `scatter_reduce` with amax or amin, which also writes each winner's position along `dim` of `src` into `arg`.
/// The first of equals wins, or the first NaN. `arg` is int64, shaped like `self` and apart from it; all of it is
/// written, with -1 where nothing arrived or an included `self` won.
TK_API Status scatter_arg_reduce(const TensorView& self, const TensorView& arg, std::int64_t dim,
                                 const ConstTensorView& index, const ConstTensorView& src, Reduce reduce,
                                 bool include_self, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

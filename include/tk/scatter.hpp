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

/// self[i][index[i][j][k]][k] = src[i][j][k] over the shape of `index`, shown for dim 1. The last duplicate wins.
TK_API Status scatter(const TensorView& self, std::int64_t dim, const ConstTensorView& index,
                      const ConstTensorView& src, const Options& options = {}) noexcept;

/// The same with one value.
TK_API Status scatter(const TensorView& self, std::int64_t dim, const ConstTensorView& index, const Scalar& value,
                      const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

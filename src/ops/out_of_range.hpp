// The engine only tells that an index was out of range. These find the first in row-major order, and name it.
#pragma once

#include "ops/checks.hpp"

namespace tk::ops {

/// Every element indexes `axis`, of `size`. Always false.
bool fail_for_index(const Checks& check, const Tensor& index, IndexPolicy policy, int axis, int64_t size);

/// For the element of `index` at `position`, which reads as the key `value`. Always false.
bool fail_for_element(const Checks& check, const Tensor& index, const Dims& position, int64_t value, int axis,
                      int64_t size);

}  // namespace tk::ops

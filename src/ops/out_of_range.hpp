// The engine only tells that an index was out of range. These find the first in row-major order, and name it.
#pragma once

#include "ops/checks.hpp"

namespace tk::ops {

/// Every element indexes `axis`, of `size`. Always false.
bool fail_for_index(const Checks& check, const Tensor& index, IndexPolicy policy, int axis, int64_t size);

/// Element c of each tuple along the last axis indexes axis c of `self`. Always false.
bool fail_for_coordinate(const Checks& check, const Tensor& indices, IndexPolicy policy, const Argument& self);

}  // namespace tk::ops

// The engine only tells that an index was out of range. These find the first in row-major order, and name it.
#pragma once

#include "ops/run.hpp"

namespace tk::ops {

/// Fails for the first element of `index` that the policy refuses for `axis`, of `size`. It visits a broadcast element
/// once.
bool check_index(const Run& run, const Tensor& index, IndexPolicy policy, int axis, int64_t size);

/// For when the engine has refused a key that a second look does not find. Always false.
bool fail_for_changed_index(const Checks& check);

/// For the element of `index` at `position`, which reads as the key `value`. Always false.
bool fail_for_element(const Checks& check, const Tensor& index, const Dims& position, int64_t value, int axis,
                      int64_t size);

}  // namespace tk::ops

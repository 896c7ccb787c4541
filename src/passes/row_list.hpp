// The inner loops that turn keys into lists of offsets. That is done here once for all reductions and types of key,
// and leaves the kernels nothing but arithmetic. These loops alone can filter keys and reset destinations.
#pragma once

#include "passes/updates.hpp"

namespace tk::passes {

inline constexpr int64_t rows_per_list = 128;

/// A task that filters keys hands its list to the kernel once it is longer than this. Filling it to the brim would take
/// ever shorter stretches of keys.
inline constexpr int64_t rows_per_filtered_list = rows_per_list * 3 / 4;

bool update_listed(kernels::ListLoop apply, const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                   const UpdateOptions& options);

template <kernels::ListLoop kernels::Kernel::*apply>
bool update_listed(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  return update_listed(kernel.*apply, kernel, nest, data, options);
}

}  // namespace tk::passes

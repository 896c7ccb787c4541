// The inner loops that turn keys into lists of offsets. That is done here once for all reductions and types of key,
// and leaves the kernels nothing but arithmetic. These loops alone can reset destinations, and convert for a reduction.
#pragma once

#include "passes/sieve.hpp"

namespace tk::passes {

inline constexpr int64_t rows_per_list = 128;

/// A task that filters keys hands its list to the kernel once it is longer than this. Filling it to the brim would take
/// ever shorter stretches of keys.
inline constexpr int64_t rows_per_filtered_list = rows_per_list * 3 / 4;

/// Whether a list is made by way of a sieve, which also widens keys of the rarer types in a loop of their own.
/// Calls of no more keys than one sieve takes have no stack to spare for it.
inline bool sieves_rows(const Nest& nest, bool filtered, const kernels::Hints& hints) {
  constexpr int64_t fewest_keys = 16;
  return (filtered || hints.padded || !kernels::is_common(nest.index_type)) && nest.columns.stride[op::index] == 0 &&
         nest.updates.extent >= fewest_keys && product(nest.planes.extent, nest.updates.extent) > keys_per_sieve &&
         fits_sieve(nest.destinations.extent);
}

bool update_listed(kernels::ListLoop apply, const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                   const UpdateOptions& options);

template <kernels::ListLoop kernels::Kernel::*apply>
bool update_listed(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  return update_listed(kernel.*apply, kernel, nest, data, options);
}

}  // namespace tk::passes

// Keeping the updates that are in range, and a task's own, a vector of keys at a time. Whether a key stays is often a
// coin toss, which a branch would mispredict.
#pragma once

#include <cstdint>
#include <limits>

#include "passes/updates.hpp"

namespace tk::passes {

inline constexpr int64_t keys_per_sieve = 256;

/// Whether the numbers that a sieve makes can name each of so many things.
inline bool fits_sieve(int64_t count) { return count <= std::numeric_limits<std::int32_t>::max(); }

/// Runs the kernel's sieve on up to `keys_per_sieve` keys of any type and stride, and folds them first if they do.
/// Returns how many it kept.
int64_t sieve_keys(const Keys& keys, int64_t count, const kernels::Sieve& sieve);

/// The keys that a loop is to keep.
inline Range kept_keys(const Nest& nest, const UpdateOptions& options) {
  return options.only_keys.value_or(Range{0, nest.destinations.extent});
}

/// Whether each element of the target, and each count, has a number that fits a sieve: its offset over its size.
bool has_numbered_elements(const kernels::Kernel& kernel, const Nest& nest, bool counted);

/// Packs the single elements that stay, with those numbers for keys, and hands them to the kernel's `dense_lines`.
bool update_sieved_lines(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options);

}  // namespace tk::passes

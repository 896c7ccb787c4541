// Applying the updates of a block in the order in which they come.
#pragma once

#include <optional>

#include "passes/problem.hpp"

namespace tk::passes {

/// Keys of rows are turned into offsets this many at a time. That is done here, once for all reductions, and leaves
/// the kernels nothing but arithmetic.
inline constexpr int64_t rows_per_list = 128;

struct UpdateOptions {
  kernels::Rule rule;
  kernels::Hints hints = {};
  /// If given, the keys outside it are another task's.
  std::optional<Range> only_keys = std::nullopt;
  /// The first update of a destination finds the identity there. It needs counts.
  bool resets = false;
  /// Every destination of the block exists and is this task's, so those that no key names may be read too.
  bool owns_target = false;
};

/// Whether `apply_updates` lists offsets in any case: for a rare type of index, and for rows that are wide or strided.
inline bool lists_rows(const kernels::Kernel& kernel, const Block& block) {
  if (kernel.has_arg || !kernels::is_common(block.index_type)) return !kernel.has_arg;
  const Axis& columns = block.columns;
  if (columns.extent == 1 || columns.stride[op::index] != 0) return false;
  const bool one_value =
      (columns.stride[op::values] | block.updates.stride[op::values] | block.planes.stride[op::values]) == 0 &&
      !kernel.gathers;
  return columns.extent * kernel.accumulator_bytes > kernels::longest_narrow_row ||
         columns.stride[op::target] != kernel.accumulator_bytes ||
         (columns.stride[op::values] != kernel.element_bytes && !one_value);
}

/// Counts the updates too, if the block has counts. Returns false if it skipped one.
bool apply_updates(const kernels::Kernel& kernel, const Block& block, const UpdateOptions& options);

/// Reads the first plane of a target without gaps into the cache. Where most of its lines will be met, that is about
/// twice as fast as missing each in the order of the keys.
void warm_target(const Block& block);

/// Writes the identity to every destination that a key names. The kernel must not widen.
void reset_named(const kernels::Kernel& kernel, const Block& block, const UpdateOptions& options);

}  // namespace tk::passes

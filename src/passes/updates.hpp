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
};

/// Whether `apply_updates` lists offsets, as it does for all but single elements with a common type of index.
inline bool lists_rows(const kernels::Kernel& kernel, const Block& block) {
  const bool rows = block.columns.stride[op::index] == 0 && block.columns.extent > 1;
  return !kernel.has_arg && (rows || !kernels::is_common(block.index_type));
}

/// Counts the updates too, if the block has counts. Returns false if it skipped one.
bool apply_updates(const kernels::Kernel& kernel, const Block& block, const UpdateOptions& options);

/// Writes the identity to every destination that a key names. The kernel must not widen.
void reset_named(const kernels::Kernel& kernel, const Block& block, const UpdateOptions& options);

}  // namespace tk::passes

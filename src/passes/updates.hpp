// Applying updates in the order in which they come. Each function of the type UpdateLoop is one inner loop, and
// strategies/loops.cpp says which nests it supports.
#pragma once

#include <optional>

#include "passes/problem.hpp"

namespace tk::passes {

struct UpdateOptions;

/// It counts the updates too, if there are counts, and returns false if it skipped a key. The nest has updates.
using UpdateLoop = bool (*)(const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                            const UpdateOptions& options);

struct UpdateOptions {
  kernels::Rule rule;
  kernels::Hints hints = {};
  /// If given, the keys outside it are another task's.
  std::optional<Range> only_keys = std::nullopt;
  /// The first update of a destination finds the identity there. It needs counts.
  bool resets = false;
  /// Every destination exists and is this task's, so those that no key names may be read too.
  bool owns_target = false;
  /// Every key is known to be in [0, size), and a loop that has a form without checks is to take it.
  bool skips_checks = false;
};

/// Which axis a loop over single elements has innermost. Planes and columns share no destination, so each of these
/// gives a destination its updates in the serial order.
enum class Order { down_updates, across_columns, across_planes };

/// The order that follows the index through memory. `by_columns` is false where a row counts as one element.
inline Order best_order(const Nest& nest, bool by_columns) {
  const bool one_update = nest.updates.extent == 1;
  if (!by_columns) return one_update ? Order::across_planes : Order::down_updates;
  // A row of a few keys is too short a loop. While the keys stay cached, it costs nothing to go down each column
  // instead.
  constexpr int64_t most_cached_updates = 8192;
  if (nest.columns.extent <= kernels::keys_at_once && nest.updates.extent > 2 * nest.columns.extent &&
      nest.updates.extent <= most_cached_updates)
    return Order::down_updates;
  return one_update || std::abs(nest.columns.stride[op::index]) <= std::abs(nest.updates.stride[op::index])
             ? Order::across_columns
             : Order::down_updates;
}

using kernels::Nesting;

/// One call of a kernel takes the inner two, so an axis without steps goes outermost.
inline Nesting nesting_of(const Nest& nest, Order order, bool by_columns) {
  if (order == Order::across_columns) return {nest.planes, nest.updates, nest.columns};
  if (order == Order::across_planes) return {nest.columns, nest.updates, nest.planes};
  if (by_columns) return {nest.planes, nest.columns, nest.updates};
  return {nest.columns, nest.planes, nest.updates};
}

/// The entry for a type of key. A kernel with an `arg` has the same loop in all of them.
inline kernels::LineLoop line_loop(const kernels::LineLoops& loops, kernels::IndexType type, bool counted) {
  return (type == kernels::IndexType::int32 ? loops.int32 : loops.int64)[counted];
}

/// Whether the rows that are written are contiguous, and so are those that are read, unless a move repeats one element
/// or they are converted first.
inline bool has_vector_rows(const kernels::Kernel& kernel, const Nest& nest) {
  const int64_t* const stride = nest.columns.stride;
  const int64_t read = stride[kernel.gathers ? op::target : op::values];
  return stride[op::index] == 0 && stride[kernel.gathers ? op::values : op::target] == kernel.accumulator_bytes &&
         (read == kernel.element_bytes || (read == 0 && kernel.overwrites) || nest.conversion != nullptr);
}

template <kernels::Lines kernels::Kernel::*lines, Order order>
bool update_elements(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  const bool counted = data[op::counts] != nullptr;
  kernels::LineLoop loop =
      options.skips_checks ? line_loop((kernel.*lines).unchecked, nest.index_type, counted) : nullptr;
  if (loop == nullptr) loop = line_loop((kernel.*lines).checking, nest.index_type, counted);
  return loop(nest, nesting_of(nest, order, nest.columns.extent > 1), data, options.rule, options.hints);
}

template <kernels::RowLoop kernels::Kernel::*loop>
bool update_rows(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  return (kernel.*loop)(nest, data, options.hints);
}

/// For a kernel's loop that has only one form.
template <kernels::LineLoop kernels::Kernel::*loop>
bool update_lines(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  return (kernel.*loop)(nest, nesting_of(nest, Order::down_updates, nest.columns.extent > 1), data, options.rule,
                        options.hints);
}

/// Moves the slice of each key, which is all its planes and columns, as `copy` would.
bool move_blocked_slices(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options);

/// `narrow_rows` where all the values are one element, of which it makes a row first.
bool update_narrow_constant(const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                            const UpdateOptions& options);

/// Runs `loop` on a tile, and warms each plane first if the hints ask for that and the task owns the target.
bool apply_updates(UpdateLoop loop, const kernels::Kernel& kernel, const Block& tile, const UpdateOptions& options);

/// Reads the first plane of a target without gaps into the cache. Where most of its lines will be met, that is about
/// twice as fast as missing each in the order of the keys.
void warm_target(const Block& block);

/// In the place of the values. They are only read.
inline std::byte* identity_of(const kernels::Kernel& kernel) {
  return static_cast<std::byte*>(const_cast<void*>(kernel.identity));
}

/// Has a nest read one element for all its values.
inline void read_one_value(Nest& nest) {
  nest.planes.stride[op::values] = nest.updates.stride[op::values] = nest.columns.stride[op::values] = 0;
  nest.conversion = nullptr;
}

/// Writes the identity to every destination that a key names. The kernel must not widen, and `loop` is one for a move
/// of its elements that reads one value.
void reset_destinations(UpdateLoop loop, const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                        const UpdateOptions& options);

}  // namespace tk::passes

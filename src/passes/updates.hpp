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
};

/// Which axis a loop over single elements has innermost. Planes and columns share no destination, so each of these
/// gives a destination its updates in the serial order.
enum class Order { down_updates, across_columns, across_planes };

/// The order that follows the index through memory. `by_columns` is false where a row counts as one element.
inline Order best_order(const Nest& nest, bool by_columns) {
  const bool one_update = nest.updates.extent == 1;
  if (!by_columns) return one_update ? Order::across_planes : Order::down_updates;
  return one_update || std::abs(nest.columns.stride[op::index]) <= std::abs(nest.updates.stride[op::index])
             ? Order::across_columns
             : Order::down_updates;
}

/// The three axes of a nest, from the outermost loop to the innermost.
struct Nesting {
  const Axis& outer;
  const Axis& lines;
  const Axis& along;
};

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

/// Whether the rows that are written are contiguous, and so are those that are read, unless a move repeats one element.
inline bool has_vector_rows(const kernels::Kernel& kernel, const Nest& nest) {
  const int64_t* const stride = nest.columns.stride;
  const int64_t read = stride[kernel.gathers ? op::target : op::values];
  return stride[op::index] == 0 && stride[kernel.gathers ? op::values : op::target] == kernel.accumulator_bytes &&
         (read == kernel.element_bytes || (read == 0 && kernel.overwrites));
}

template <kernels::LineLoops kernels::Kernel::*loops, Order order>
bool update_elements(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  const kernels::LineLoop loop = line_loop(kernel.*loops, nest.index_type, data[op::counts] != nullptr);
  const auto [outer, lines, along] = nesting_of(nest, order, nest.columns.extent > 1);
  if (outer.extent == 1) return loop(nest, lines, along, data, options.rule, options.hints);
  bool all_valid = true;
  for (int64_t o = 0; o < outer.extent; ++o) {
    std::byte* start[op::operand_count];
    for (int operand = 0; operand < op::operand_count; ++operand)
      start[operand] = data[operand] + o * outer.stride[operand];
    all_valid &= loop(nest, lines, along, start, options.rule, options.hints);
  }
  return all_valid;
}

template <kernels::RowLoop kernels::Kernel::*loop>
bool update_rows(const kernels::Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  return (kernel.*loop)(nest, data, options.hints);
}

/// `narrow_rows` where all the values are one element, of which it makes a row first.
bool update_narrow_constant(const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                            const UpdateOptions& options);

/// Runs `loop` on a tile, and warms each plane first if the hints ask for that and the task owns the target.
bool apply_updates(UpdateLoop loop, const kernels::Kernel& kernel, const Block& tile, const UpdateOptions& options);

/// Reads the first plane of a target without gaps into the cache. Where most of its lines will be met, that is about
/// twice as fast as missing each in the order of the keys.
void warm_target(const Block& block);

/// The nest with one element for all its values.
inline Nest with_one_value(Nest nest) {
  nest.planes.stride[op::values] = nest.updates.stride[op::values] = nest.columns.stride[op::values] = 0;
  return nest;
}

/// Writes the identity to every destination that a key names. The kernel must not widen, and `loop` is one for a move
/// of its elements in the nest `with_one_value`.
void reset_destinations(UpdateLoop loop, const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                        const UpdateOptions& options);

}  // namespace tk::passes

// The one description that every indexed operator is reduced to. It holds no address, so it can be kept and run again.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/keys.hpp"
#include "kernels/tables.hpp"
#include "passes/axes.hpp"
#include "runtime/context.hpp"

namespace tk::passes {

using kernels::Addresses;
using kernels::Block;
using kernels::cache_line;
using kernels::Keys;
using kernels::Nest;

struct Groups;

inline Block bind(const Nest& nest, Addresses data) {
  Block block{nest};
  std::copy_n(data, op::operand_count, block.data);
  return block;
}

struct Problem {
  const kernels::Kernel* kernel = nullptr;
  kernels::Rule rule;
  Nest nest;
  /// More axes of planes, for which the nest has no room.
  Axes outer;

  /// A key that is out of range is an error. If not, it is skipped.
  bool must_check = false;
  /// Every key is known to be in [0, size) without a look.
  bool has_valid_keys = false;
  /// A destination that no key names may lie outside `self`, and must not be touched.
  bool has_gaps = false;
  /// The values are one element, which is repeated through 16 bytes.
  bool has_constant = false;
  /// The updates can be applied one by one as an index names them. A plan with sources or from offsets has none.
  bool goes_by_index = true;
  /// If not 0, all the keys lie side by side from the first on, and are so many.
  int64_t contiguous_keys = 0;
  /// A plan's updates by destination, or null.
  const Groups* groups = nullptr;

  [[nodiscard]] int64_t planes() const { return nest.planes.extent * outer.positions(); }
  [[nodiscard]] int64_t count() const { return nest.updates.extent; }
  [[nodiscard]] int64_t width() const { return nest.columns.extent; }
  [[nodiscard]] int64_t size() const { return nest.destinations.extent; }
  [[nodiscard]] int64_t elements() const { return product(planes(), count(), width()); }
  [[nodiscard]] int64_t element_bytes() const { return kernel->element_bytes; }
  [[nodiscard]] int64_t row_bytes() const { return width() * element_bytes(); }

  /// Whether one key serves all the columns, so that updates are rows. A single column is a row too.
  [[nodiscard]] bool has_rows() const { return nest.columns.stride[op::index] == 0; }
  /// The size of an element of the target or of the values. The one that is read differs if it is converted.
  [[nodiscard]] int64_t element_bytes(op::Operand operand) const {
    return nest.conversion != nullptr && kernel->gathers == (operand == op::target) ? nest.conversion->from_bytes
                                                                                    : element_bytes();
  }
  /// Whether the kernels can use vectors along an axis.
  [[nodiscard]] bool is_contiguous_row(const Axis& axis) const {
    return axis.stride[op::index] == 0 && axis.stride[op::target] == element_bytes(op::target) &&
           (axis.stride[op::values] == element_bytes(op::values) || has_constant);
  }
  /// Whether the whole index is one line of keys.
  [[nodiscard]] bool has_one_line() const {
    const auto shared = [](const Axis& axis) { return axis.stride[op::index] == 0; };
    return has_rows() && shared(nest.planes) && std::all_of(outer.begin(), outer.end(), shared);
  }
  /// Whether some keys may be out of range, and are then skipped.
  [[nodiscard]] bool may_be_padded() const {
    return !must_check && !has_valid_keys && nest.fold == kernels::Fold::none;
  }
  /// Whether the reduction neither widens nor has a last step, so that the updates may go straight to `self`.
  [[nodiscard]] bool runs_in_place() const { return goes_by_index && !kernel->widens && !kernel->finishes; }
  /// Whether applying the updates to `self` is all that there is to do.
  [[nodiscard]] bool updates_suffice() const {
    return !kernel->widens && !kernel->finishes && (rule.include_self || kernel->overwrites || kernel->has_arg);
  }
};

/// A problem with the addresses of one run.
struct Job {
  const Problem& problem;
  Addresses data;
  /// All the elements of `arg`, with its strides as the target's. They become -1 once the call can fail no more.
  const Axes* whole_arg = nullptr;

  [[nodiscard]] Keys keys() const { return keys_of(problem.nest, data); }
  [[nodiscard]] Block block() const { return bind(problem.nest, data); }
};

/// For a problem whose other axes are all in `outer`: merges them, picks the columns and the planes, and lets a move
/// take a short row as one element.
void arrange(Problem& problem);

/// Whether a move is a transpose within each slice: its columns are contiguous in the target, and its planes in the
/// values.
inline bool transposes_slices(const kernels::Kernel& kernel, const Nest& nest) {
  return kernel.overwrites && nest.planes.stride[op::values] == kernel.element_bytes &&
         nest.columns.stride[op::target] == kernel.element_bytes &&
         nest.columns.stride[op::values] != kernel.element_bytes && nest.conversion == nullptr &&
         (nest.planes.stride[op::index] | nest.columns.stride[op::index]) == 0;
}

constexpr int64_t bytes_of(kernels::IndexType type) {
  constexpr int64_t bytes[] = {1, 2, 4, 8, 1, 2, 4};
  return bytes[static_cast<int>(type)];
}

/// The keys from number `first` on.
inline Keys from(Keys keys, int64_t first) {
  keys.data += first * keys.stride;
  return keys;
}

inline void shift(Block& block, const Offsets& offsets) {
  for (int operand = 0; operand < op::operand_count; ++operand) block.data[operand] += offsets[operand];
}

/// Keeps a part of one of the block's own axes.
inline void narrow(Block& block, Axis Nest::*axis, Range part) {
  for (int operand = 0; operand < op::operand_count; ++operand)
    block.data[operand] += part.begin * (block.*axis).stride[operand];
  (block.*axis).extent = part.size();
  if (axis == &Nest::updates) block.first_update += part.begin;
}

}  // namespace tk::passes

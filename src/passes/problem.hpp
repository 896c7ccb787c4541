// The one description that every indexed operator is reduced to. Below the operators it never changes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/keys.hpp"
#include "kernels/tables.hpp"
#include "passes/axes.hpp"
#include "runtime/context.hpp"

namespace tk::passes {

using kernels::Block;
using kernels::cache_line;
using kernels::Keys;

struct Groups;

struct Problem {
  const kernels::Kernel* kernel = nullptr;
  kernels::Rule rule;
  Block block = {{}, unit_axis, unit_axis, unit_axis, unit_axis, kernels::IndexType::int64, 0, 0};
  /// More axes of planes, for which the block has no room.
  Axes outer;

  /// A key that is out of range is an error. If not, it is skipped.
  bool must_check = false;
  /// A destination that no key names may lie outside `self`, and must not be touched.
  bool has_gaps = false;
  /// The values are one element, which is repeated through 16 bytes.
  bool has_constant = false;
  /// A plan's updates by destination, or null. With them the index may be null.
  const Groups* groups = nullptr;
  /// If not null, the element that destinations without any update get, with an `arg` of -1. It needs `groups` that are
  /// not empty.
  const std::byte* empty_value = nullptr;
  /// All the elements of `arg`, with its strides as the target's. They become -1 once the call can fail no more.
  const Axes* whole_arg = nullptr;

  [[nodiscard]] int64_t planes() const { return block.planes.extent * outer.positions(); }
  [[nodiscard]] int64_t count() const { return block.updates.extent; }
  [[nodiscard]] int64_t width() const { return block.columns.extent; }
  [[nodiscard]] int64_t size() const { return block.destinations.extent; }
  [[nodiscard]] int64_t elements() const { return product(planes(), count(), width()); }
  [[nodiscard]] int64_t element_bytes() const { return kernel->element_bytes; }
  [[nodiscard]] int64_t row_bytes() const { return width() * element_bytes(); }

  /// Whether one key serves all the columns, so that updates are rows. A single column is a row too.
  [[nodiscard]] bool has_rows() const { return block.columns.stride[op::index] == 0; }
  /// Whether the whole index is one line of keys.
  [[nodiscard]] bool has_one_line() const {
    const auto shared = [](const Axis& axis) { return axis.stride[op::index] == 0; };
    return has_rows() && shared(block.planes) && std::all_of(outer.begin(), outer.end(), shared);
  }
  /// Whether the updates can be applied one by one as the index names them. A plan with sources or weights, or one that
  /// writes every destination, has to go by its groups.
  [[nodiscard]] bool goes_by_index() const {
    return block.data[op::index] != nullptr && block.data[op::weights] == nullptr && empty_value == nullptr;
  }
  /// Whether applying the updates to `self` is all that there is to do.
  [[nodiscard]] bool updates_suffice() const {
    return !kernel->widens && !kernel->finishes && (rule.include_self || kernel->overwrites || kernel->has_arg);
  }
};

/// For a problem whose other axes are all in `outer`: merges them, picks the columns and the planes, and lets a move
/// take a short row as one element.
void arrange(Problem& problem);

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
inline void narrow(Block& block, Axis Block::*axis, Range part) {
  for (int operand = 0; operand < op::operand_count; ++operand)
    block.data[operand] += part.begin * (block.*axis).stride[operand];
  (block.*axis).extent = part.size();
  if (axis == &Block::updates) block.first_update += part.begin;
}

}  // namespace tk::passes

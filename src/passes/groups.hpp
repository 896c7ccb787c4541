// Updates that are grouped by destination, whether by a sorted index, a sort or a plan, and how they are reduced.
#pragma once

#include <cstddef>

#include "passes/tiles.hpp"

namespace tk::passes {

/// The updates in rising order of destination, and in their own order within one. No key is negative or out of range.
/// Where `ends` is given, it and `keys` are int32 or int64, as `sources` and `positions` always are.
struct Groups {
  int64_t updates = 0;
  /// With `ends`, the destination of each group, or null if that is its number. Without, that of each update.
  Keys keys = {};
  /// Null, or for each of `count` groups the number of updates up to its end. A group may be empty.
  Keys ends = {};
  int64_t count = 0;
  /// The row of the values and of the weights that each update reads, or null if that is its number.
  Keys sources = {};
  Keys positions = {};
};

/// The start of the group that holds an update, or the end of the last if it is past them all.
int64_t group_start(const Groups& groups, int64_t update);

/// Reduces the groups whose updates are `part`, in every plane of a tile.
void reduce_groups(const Problem& problem, const Block& tile, const Groups& groups, Range part,
                   const kernels::Hints& hints);

/// The same for all groups and tiles, dealt out evenly among `tasks`.
void reduce_groups(const Problem& problem, const Groups& groups, TileShape shape, const kernels::Hints& hints,
                   int64_t tasks, const Threads& threads);

}  // namespace tk::passes

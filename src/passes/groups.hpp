// Updates that are grouped by destination, whether by a sorted index, a sort or a plan, and how they are reduced.
#pragma once

#include <cstddef>
#include <limits>

#include "passes/tiles.hpp"

namespace tk::passes {

/// The search for the end of a run passes over so many equal keys at once.
inline constexpr int64_t run_leap = 8;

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

inline constexpr Range any_key{0, std::numeric_limits<int64_t>::max()};

/// The start of the group that holds an update, or the end of the last if it is past them all.
int64_t group_start(const Groups& groups, int64_t update);

/// Reduces the groups whose updates are `part`, in every plane of a tile. Given the keys that are `allowed`, it does
/// not take their order on trust, and stops with false at one that is out of order or outside them.
bool reduce_groups(const Problem& problem, const Block& tile, const Groups& groups, Range part,
                   const kernels::Hints& hints, Range allowed = any_key);

/// The same for all groups and tiles, dealt out evenly among `tasks`.
void reduce_groups(const Problem& problem, const Groups& groups, TileShape shape, const kernels::Hints& hints,
                   int64_t tasks, const Threads& threads);

}  // namespace tk::passes

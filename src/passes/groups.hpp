// Updates that are grouped by destination, whether by a sorted index, a sort or a plan, and how they are reduced.
#pragma once

#include <cstddef>
#include <limits>

#include "passes/tiles.hpp"

namespace tk::passes {

/// The search for the end of a run passes over so many equal keys at once.
inline constexpr int64_t run_leap = 8;

/// The runs of equal keys are found this many at a time.
inline constexpr int64_t groups_per_batch = 64;

/// The updates in rising order of destination, and in their own order within one. No key is negative or out of range.
/// Where `ends` is given, it and `keys` are contiguous and both int32 or both int64. `sources` and `positions` are
/// always one of those types.
struct Groups {
  int64_t updates = 0;
  /// With `ends`, the destination of each group, or null if that is its number. Without, that of each update.
  Keys keys = {};
  /// Null, or for each of `count` groups the number of updates up to its end. Without keys, a group may be empty.
  Keys ends = {};
  int64_t count = 0;
  /// The row of the values and of the weights that each update reads, or null if that is its number.
  Keys sources = {};
  Keys positions = {};
};

inline constexpr Range any_key{0, std::numeric_limits<int64_t>::max()};

// The rest is for groups without `ends`, which are the runs of equal keys.

/// The start of the group that holds an update, or the end of the last if it is past them all.
int64_t group_start(const Groups& groups, int64_t update);

/// Reduces the groups whose updates are `part`, in every plane of a tile. Given the keys that are `allowed`, it does
/// not take their order on trust, and stops with false at one that is out of order or outside them.
bool reduce_groups(const Problem& problem, const Block& tile, const Groups& groups, Range part,
                   const kernels::Hints& hints, Range allowed = any_key);

/// Deals all groups of all tiles out evenly among `tasks`, and calls visit(tile, the updates of some whole groups).
template <class Visit>
void share_groups(const Tiling& tiling, const Groups& groups, int64_t tasks, const Threads& threads, Visit visit) {
  if (groups.updates == 0) return;
  threads.run(tasks, [&](int64_t task) {
    for_each_line(share(tiling.count() * groups.updates, tasks, task), groups.updates, [&](int64_t tile, Range part) {
      visit(tiling[tile], Range{group_start(groups, part.begin), group_start(groups, part.end)});
    });
  });
}

}  // namespace tk::passes

#pragma once

#include "schedule/work.hpp"

namespace tk::schedule {

/// Cuts the planes by columns into tiles. No two tiles share a destination.
class Tiling {
 public:
  /// As few tiles as keep `tasks` evenly busy, none wider than `most_columns`.
  Tiling(const Work& work, int64_t tasks, int64_t most_columns);

  [[nodiscard]] int64_t count() const { return count_; }
  /// Of all but the last in a plane, which may have fewer.
  [[nodiscard]] int64_t columns() const { return columns_; }

  Tile operator[](int64_t number) const {
    if (per_plane_ == 1) return work_->tile(number);
    const int64_t first = number % per_plane_ * columns_;
    return work_->tile(number / per_plane_, {first, std::min(first + columns_, work_->across.extent)});
  }

 private:
  const Work* work_;
  int64_t columns_;
  int64_t per_plane_ = 1;
  int64_t count_;
};

/// How many of `tasks` can take tiles with a gain. A core's prefetchers reach well into its neighbour's part of a row,
/// so tasks that share a short one each load all of `src`, and fight over the lines of `self`.
int64_t tasks_for_tiles(const Work& work, int64_t tasks);

/// The widest tile whose destinations, of `cell_bytes` each, stay in the core's cache, but not so narrow that reading
/// the updates becomes slow.
int64_t cached_columns(const Work& work, int64_t cell_bytes);

}  // namespace tk::schedule

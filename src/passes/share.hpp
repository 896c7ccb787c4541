// Laying out a walk over all the groups of a plan, and sharing it among tasks.
#pragma once

#include "passes/walk.hpp"

namespace tk::passes {

/// A walk, and the axes that it is repeated along.
struct SharedWalk {
  Walk walk;
  Axes outer;
  /// The updates of a group may go to different tasks. If not, only its planes or columns may.
  bool has_independent_updates = false;

  /// With all the axes but the rows in `outer`: merges them, and picks the columns and the planes.
  void arrange();
  /// Of one update.
  [[nodiscard]] int64_t row_bytes() const;

  /// The groups need `ends`.
  void run(const Groups& groups, int64_t tasks, const Threads& threads) const;
};

}  // namespace tk::passes

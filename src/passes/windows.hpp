// Cutting groups into the windows that the loops of a walk take.
#pragma once

#include <cstdint>

#include "kernels/grouped/window.hpp"
#include "passes/groups.hpp"

namespace tk::passes {

using kernels::Window;

/// The rows that the updates of a window read, as contiguous int32. Those of most plans are so already, and are read
/// where they lie. The others are copied.
class RowList {
 public:
  explicit RowList(const Keys& rows) : rows_(rows) {}

  /// Moves to update `first`, and returns how many rows can be read from there, of the `wanted`: at least one.
  int64_t seek(int64_t first, int64_t wanted);

  /// Whether update i reads row i.
  [[nodiscard]] bool is_counting() const { return rows_.data == nullptr; }

  const std::int32_t* list = nullptr;
  int64_t base = 0;  ///< the row that `list` counts from

 private:
  Keys rows_;
  std::int32_t copy_[256];
};

/// What suits the rows and the loops of a walk.
struct WindowShape {
  int64_t most_updates;
  int64_t most_groups;
  int64_t rows_ahead;
  int64_t ordered_mean;  ///< groups are ordered by length if their mean length is below this
};

class Windows {
 public:
  /// The groups need `ends`.
  Windows(const Groups& groups, bool needs_positions, bool takes_empty_groups)
      : groups_(groups),
        takes_empty_(takes_empty_groups),
        sources_(groups.sources),
        positions_(needs_positions ? groups.positions : Keys{}) {}

  /// Makes the window as many of the groups `part` as fit it whole, and returns how many they are, which may be none.
  /// The first starts at update `first`.
  int64_t take_groups(Range part, int64_t first, const WindowShape& shape);
  /// Makes the window as many of the updates from `first` on as fit it, of a group that starts at `start`.
  void take_part(int64_t group, int64_t start, int64_t first, const WindowShape& shape);

  /// The row that the window's `positions` count from.
  [[nodiscard]] int64_t position_base() const { return positions_.base; }

  Window window;

 private:
  /// Returns how many rows are listed, with those to prefetch.
  int64_t open(int64_t group, Range updates, const WindowShape& shape);
  void order_by_length(int64_t count);

  const Groups& groups_;
  bool takes_empty_;
  RowList sources_;
  RowList positions_;
  std::int32_t bounds_[kernels::most_window_groups + 1];
  std::uint8_t order_[kernels::most_window_groups + 1];
};

}  // namespace tk::passes

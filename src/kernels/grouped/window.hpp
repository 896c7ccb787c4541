// The arguments of the loops that go group by group. As in block.hpp, only plain data lives here, and strides are in
// bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"

namespace tk::kernels {

/// Element (row, plane, column) of a tensor is at `data` plus each of those times its stride.
struct Strided {
  std::byte* data = nullptr;
  int64_t row = 0;
  int64_t plane = 0;
  int64_t column = 0;
  int64_t depth = 0;  ///< along the axis that a dot product adds up
};

/// The tensors of a walk, named for what picks their rows. One that a call lacks is null, with strides of 0.
///
///                     a reduction   a dot product    a softmax
///   by_destination    out           by_destination   logsumexp
///   by_source         src           by_source        src
///   by_update         weights       out              out
struct GroupOperands {
  Strided by_destination;
  Strided by_source;
  Strided by_update;
  Strided arg;  ///< beside `by_destination`
  int64_t planes = 1;
  int64_t columns = 1;
  int64_t depth = 1;
  Rule rule;
  /// Whether the reduction's last step is taken. A sum is a mean without it, and shares its loops.
  bool finishes = false;
  /// What amax or amin gives for no update: 0, or 1 where it stands for a product of bools.
  int extreme_of_none = 0;
  bool prefetch_destinations = false;
  /// `out` is only written, and would not stay in any cache.
  bool stream = false;
  /// Room for `GroupLoop::carried_bytes` of each column, which lasts from one window of a long group to the next.
  std::byte* carried = nullptr;
};

inline constexpr int64_t most_window_groups = 255;
inline constexpr int64_t most_window_updates = 2048;

/// What a loop does in one call: either some whole groups, or a part of one group that is too long for a window.
/// Groups and updates are numbered from the start of the window.
struct Window {
  /// The `count` groups to take, in turn. One is empty only if the call is to write destinations without updates.
  const std::uint8_t* order = nullptr;
  int64_t count = 0;
  bool is_by_length = false;  ///< or else `order` rises
  /// Group g has the updates from `bounds[g]` to before `bounds[g + 1]`.
  const std::int32_t* bounds = nullptr;
  /// Its destination is `keys[g]`, which is int32 or int64, or without keys `first_destination + g`.
  Keys keys = {};
  int64_t first_destination = 0;

  int64_t updates = 0;
  /// The row of `by_source` and of `by_update` for each update, and for `ahead` more, which are to be prefetched.
  const std::int32_t* sources = nullptr;
  const std::int32_t* positions = nullptr;
  int64_t ahead = 0;
  const std::int32_t* recorded = nullptr;  ///< what `arg` records for each update: its source, before any staging
  bool has_plain_positions = false;        ///< they are 0, 1, 2 and so on
  int64_t source_base = 0;                 ///< the row of the whole `src` that `sources` count from

  int64_t earlier = 0;     ///< how many updates of the group came in the windows before
  bool continues = false;  ///< whether more of it come in the next
  bool is_last = true;     ///< no other window of the walk is sure to follow
  int round = 0;           ///< see `GroupLoop::rounds`
};

/// A loop over `columns` columns, and what it asks of the walk.
struct GroupLoop {
  void (*run)(const Window& window, const GroupOperands& operands);
  int64_t columns;
  int64_t most_updates = most_window_updates;  ///< a loop that takes more does not read `sources` and `positions`
  int carried_bytes = 0;
  int rounds = 1;               ///< how many times it goes through a group that takes several windows
  bool takes_planes = false;    ///< it goes through all of them, and not just the first
  bool needs_in_order = false;  ///< the groups must come in the order of their updates
};

/// Gives the loop for as many of the first columns as one can take. Without `has_sources`, update i reads row i.
using ChooseLoop = GroupLoop (*)(const GroupOperands& operands, bool has_sources);

}  // namespace tk::kernels

#include "passes/walk.hpp"

#include <algorithm>
#include <cassert>
#include <limits>

#include "passes/convert.hpp"
#include "passes/counting.hpp"
#include "passes/windows.hpp"

namespace tk::passes {
namespace {

using kernels::GroupLoop;

/// The rows that are prefetched and not yet used take no more than about so many bytes.
constexpr int64_t bytes_ahead = 8 << 10;
/// A row that takes several loops is met several times, so the rows of a window should stay in the first-level cache.
constexpr int64_t window_bytes = 32 << 10;
constexpr int64_t fewest_window_updates = 16;
constexpr int64_t carried_capacity = 2048;

[[gnu::always_inline]] inline void step(GroupOperands& operands, int64_t kernels::Strided::*axis, int64_t steps) {
  operands.by_destination.data += steps * operands.by_destination.*axis;
  operands.by_source.data += steps * operands.by_source.*axis;
  operands.by_update.data += steps * operands.by_update.*axis;
  operands.arg.data += steps * operands.arg.*axis;
}

/// The rows of a walk that converts. Its loops read those of each window from the stage.
struct Unconverted {
  kernels::Strided rows;
  Stage stage;
};

class Walker {
 public:
  Walker(const Walk& walk, const Groups& groups, Unconverted* unconverted = nullptr)
      : walk_(walk),
        groups_(groups),
        unconverted_(unconverted),
        windows_(groups, walk.operands.by_update.data != nullptr, walk.writes_empty_groups) {
    choose_loops(walk.operands);
  }

  void walk(Range part, int64_t first) {
    while (part.size() != 0) {
      const int64_t taken = windows_.take_groups(part, first, shape_);
      taken != 0 ? run(walk_.operands, nullptr) : walk_long_group(part.begin, first);
      part.begin += std::max(taken, int64_t{1});
      first = common_key_at(groups_.ends, part.begin - 1);
    }
  }

 private:
  /// Covers the columns with loops, and shapes the windows for them.
  void choose_loops(const GroupOperands& operands) {
    shape_ = {std::numeric_limits<std::int32_t>::max(), kernels::most_window_groups, 0, 0};
    if (unconverted_ != nullptr) shape_.most_updates = Stage::rows_for(*walk_.conversion, operands.columns);
    const bool has_sources = groups_.sources.data != nullptr && unconverted_ == nullptr;
    int64_t passes = 0;
    loop_count_ = 0;
    for (GroupOperands rest = operands; rest.columns != 0; ++loop_count_) {
      assert(loop_count_ < std::ssize(loops_));
      const GroupLoop loop = loops_[loop_count_] = walk_.choose_loop(rest, has_sources);
      passes += repeats_[loop_count_] = rest.columns / loop.columns;
      rest.columns %= loop.columns;
      shape_.most_updates = std::min(shape_.most_updates, loop.most_updates);
    }
    const int64_t inner_planes = walk_.has_inner_planes() ? operands.planes : 1;
    const int64_t row_bytes = inner_planes * operands.columns * operands.depth * walk_.element_bytes;
    planes_at_once_ = passes == 1 && loops_[0].takes_planes ? inner_planes : 1;
    if (passes * inner_planes > planes_at_once_) {
      shape_.most_updates = std::min(shape_.most_updates, std::max(window_bytes / row_bytes, fewest_window_updates));
      shape_.most_groups = std::min(shape_.most_groups, shape_.most_updates);
    }
    if (walk_.rows_ahead != 0) shape_.rows_ahead = std::min(bytes_ahead / row_bytes + 1, walk_.rows_ahead);
    // The wider the rows, the less a mispredicted branch counts, and the more they lose by being written out of order.
    if (!loops_[0].needs_in_order && row_bytes <= cache_line) shape_.ordered_mean = row_bytes <= cache_line / 2 ? 6 : 1;
  }

  /// A group that takes several windows goes in strips of planes and columns, if there is not room to carry them all.
  /// That room is in a frame of its own, which small calls never enter.
  [[gnu::noinline]] void walk_long_group(int64_t group, int64_t start) {
    alignas(cache_line) std::byte carried[carried_capacity];
    const GroupOperands& all = walk_.operands;
    const int64_t bytes = loops_[0].carried_bytes;
    if (all.planes * all.columns * bytes <= carried_capacity) return walk_strip(all, group, start, carried);
    const int64_t columns = std::min(all.columns, carried_capacity / bytes);
    const int64_t planes = carried_capacity / bytes / columns;
    for (int64_t plane = 0; plane < all.planes; plane += planes) {
      for (int64_t column = 0; column < all.columns; column += columns) {
        GroupOperands strip = all;
        narrow(strip, {plane, std::min(plane + planes, all.planes)}, {column, std::min(column + columns, all.columns)});
        choose_loops(strip);
        walk_strip(strip, group, start, carried);
      }
    }
    choose_loops(all);
  }

  void walk_strip(const GroupOperands& strip, int64_t group, int64_t start, std::byte* carried) {
    Window& window = windows_.window;
    for (int round = 0; round < loops_[0].rounds; ++round) {
      int64_t first = start;
      do {
        windows_.take_part(group, start, first, shape_);
        window.round = round;
        run(strip, carried);
        first += window.updates;
      } while (window.continues);
      if (window.earlier == 0) return;  // a strip may have longer windows, so that the group was whole after all
    }
  }

  /// Converts the rows that the window reads, and has it read them from there.
  [[gnu::noinline]] void stage_rows(int64_t columns) {
    Window& window = windows_.window;
    const kernels::Strided& rows = unconverted_->rows;
    int64_t offsets[Stage::most_rows];
    for (int64_t i = 0; i < window.updates; ++i) offsets[i] = (window.source_base + window.sources[i]) * rows.row;
    unconverted_->stage.load(*walk_.conversion, {rows.data, offsets, rows.column, walk_.rows_ahead != 0},
                             window.updates, columns);
    window.sources = plain_positions();
    window.ahead = 0;
  }

  void run(const GroupOperands& operands, std::byte* carried) {
    const Window& window = windows_.window;
    GroupOperands piece = operands;
    if (unconverted_ == nullptr) {
      piece.by_source.data += window.source_base * piece.by_source.row;
    } else {
      stage_rows(operands.columns);
    }
    piece.by_update.data += windows_.position_base() * piece.by_update.row;
    piece.planes = planes_at_once_;
    const bool carries = window.earlier != 0 || window.continues;
    piece.carried = carried;
    for (int64_t plane = planes_at_once_;; plane += planes_at_once_) {
      for (int n = 0; n < loop_count_; ++n) {
        const GroupLoop& loop = loops_[n];
        piece.columns = loop.columns;
        for (int64_t repeat = 0; repeat < repeats_[n]; ++repeat) {
          loop.run(window, piece);
          step(piece, &kernels::Strided::column, loop.columns);
          if (carries) piece.carried += loop.columns * loop.carried_bytes;
        }
      }
      if (plane == operands.planes) return;
      step(piece, &kernels::Strided::column, -operands.columns);
      step(piece, &kernels::Strided::plane, 1);
    }
  }

  const Walk& walk_;
  const Groups& groups_;
  Unconverted* unconverted_;
  GroupLoop loops_[4];
  int64_t repeats_[4];
  int loop_count_;
  int64_t planes_at_once_;
  WindowShape shape_;
  Windows windows_;
};

/// It goes through the groups once for each plane and each strip of columns, so that a window has room for many rows.
[[gnu::noinline]] void walk_converted(const Walk& walk, const Groups& groups, Range part, int64_t first) {
  constexpr int64_t widest_strip = 64;
  const int64_t bytes = walk.conversion->to_bytes;
  Unconverted unconverted;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (int64_t plane = 0; plane < walk.operands.planes; ++plane) {
    for (int64_t column = 0; column < walk.operands.columns; column += widest_strip) {
      Walk strip = walk;
      GroupOperands& operands = strip.operands;
      narrow(operands, {plane, plane + 1}, {column, std::min(column + widest_strip, operands.columns)});
      unconverted.rows = operands.by_source;
      operands.by_source = {.data = unconverted.stage.data(), .row = operands.columns * bytes, .column = bytes};
      Walker(strip, groups, &unconverted).walk(part, first);
    }
  }
}

[[gnu::noinline]] void walk_plain(const Walk& walk, const Groups& groups, Range part, int64_t first) {
  Walker(walk, groups).walk(part, first);
}

}  // namespace

void set_strides(GroupOperands& operands, int64_t kernels::Strided::*stride, const Axis& axis) {
  operands.by_destination.*stride = axis.stride[role::by_destination];
  operands.by_source.*stride = axis.stride[role::by_source];
  operands.by_update.*stride = axis.stride[role::by_update];
  operands.arg.*stride = axis.stride[role::arg];
}

Walk walk_of(const Problem& problem, const Block& tile, const kernels::Hints& hints) {
  const auto strided = [&](op::Operand operand, const Axis& rows) {
    return kernels::Strided{tile.data[operand], rows.stride[operand], tile.planes.stride[operand],
                            tile.columns.stride[operand]};
  };
  return {.choose_loop = problem.kernel->group_loops,
          .element_bytes = problem.element_bytes(op::values),
          .conversion = tile.conversion,
          .operands = {.by_destination = strided(op::target, tile.destinations),
                       .by_source = strided(op::values, tile.updates),
                       .by_update = {},
                       .arg = strided(op::arg, tile.destinations),
                       .planes = tile.planes.extent,
                       .columns = tile.columns.extent,
                       .rule = problem.rule,
                       .finishes = problem.kernel->finishes,
                       .prefetch_destinations = hints.prefetch_target},
          .rows_ahead = hints.prefetch_values ? far_rows_ahead : 0};
}

void narrow(GroupOperands& operands, Range planes, Range columns) {
  step(operands, &kernels::Strided::plane, planes.begin);
  step(operands, &kernels::Strided::column, columns.begin);
  operands.planes = planes.size();
  operands.columns = columns.size();
}

void walk_groups(const Walk& walk, const Groups& groups, Range part, int64_t first) {
  (walk.conversion == nullptr ? walk_plain : walk_converted)(walk, groups, part, first);
}

}  // namespace tk::passes

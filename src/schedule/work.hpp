// The one description that every operator is reduced to.
#pragma once

#include <cstddef>
#include <cstdint>

#include <tk/options.hpp>

#include "kernels/table.hpp"
#include "schedule/axes.hpp"
#include "schedule/scratch.hpp"
#include "schedule/threads.hpp"

namespace tk::schedule {

using kernels::cache_line;

/// One plane of the work, or a part of it, as the kernels take it.
struct Tile {
  kernels::Out self;
  kernels::Out arg;
  kernels::Updates updates;
};

/// For every plane p, update u and column c:  self(p, index(p, u, c), c) <- src(p, u, c).
/// A gather reads it the other way:           self(p, u, c) <- src(p, index(p, u, c), c).
struct Work {
  const kernels::Kernel* kernel = nullptr;
  kernels::Rule rule;
  int64_t element_bytes = 0;

  std::byte* self = nullptr;
  const std::byte* index = nullptr;
  const std::byte* src = nullptr;
  std::byte* arg = nullptr;
  /// All the elements of `arg`, with its strides as `self`. They become -1 once the call can fail no more.
  const Axes* whole_arg = nullptr;

  bool wide_index = true;
  bool wraps = false;        ///< a negative index counts from the end
  bool needs_check = false;  ///< a stray index is an error, and has not been ruled out
  bool has_gaps = false;     ///< a destination that no index names may lie outside `self`
  int64_t size = 0;          ///< of the indexed axis

  Axis along = unit_axis;   ///< the updates; for the indexed tensor, the stride is between destinations
  Axis across = unit_axis;  ///< the columns, which `arrange` picks from the planes
  Axes planes;

  /// Whether one index serves all the columns.
  [[nodiscard]] bool has_rows() const { return across.index == 0; }
  /// Whether one index serves all the planes.
  [[nodiscard]] bool planes_share_index() const {
    return std::all_of(planes.begin(), planes.end(), [](const Axis& axis) { return axis.index == 0; });
  }
  [[nodiscard]] int64_t row_bytes() const { return across.extent * element_bytes; }
  /// From two cache lines on, a row read out of order wastes little of them, and sorting it costs little beside that.
  [[nodiscard]] bool has_wide_rows() const { return has_rows() && row_bytes() >= 2 * cache_line; }
  [[nodiscard]] int64_t index_bytes() const { return wide_index ? 8 : 4; }

  /// About the bytes that one update of all columns reads and writes.
  [[nodiscard]] int64_t update_traffic() const {
    return product(across.extent, 2 * element_bytes + (has_rows() ? 0 : index_bytes())) + index_bytes();
  }
  [[nodiscard]] int64_t traffic() const { return product(update_traffic(), along.extent, planes.positions()); }

  [[nodiscard]] kernels::Keys keys(int64_t offset = 0) const {
    return {index + offset, along.index, across.index, wide_index, size, wraps ? size : 0};
  }

  [[nodiscard]] Tile tile(int64_t plane, Range columns) const {
    const Axis start = planes.offsets(plane);
    const int64_t c = columns.begin;
    return {{self + (start.self + c * across.self), along.self, across.self},
            {arg + (start.arg + c * across.arg), along.arg, across.arg},
            {keys(start.index + c * across.index),
             {src + (start.src + c * across.src), along.src, across.src},
             along.extent,
             columns.size()}};
  }
  [[nodiscard]] Tile tile(int64_t plane) const { return tile(plane, {0, across.extent}); }
};

/// Simplifies the planes, and moves the best axis for an inner loop, if that is not `along`, to `across`.
void arrange(Work& work);

/// For arranged work that only moves bits: makes one element of a short row, where there is an element that wide.
void fuse_short_rows(Work& work);

/// A grid, or keys, without the rows before `row`.
template <class Rows>
Rows from_row(Rows rows, int64_t row) {
  rows.data += row * rows.row;
  return rows;
}

inline kernels::In readable(kernels::Out grid) { return {grid.data, grid.row, grid.column}; }

inline kernels::Updates slice(kernels::Updates updates, Range rows) {
  return {from_row(updates.keys, rows.begin), from_row(updates.src, rows.begin), rows.size(), updates.width};
}

/// What one call runs on.
struct Context {
  explicit Context(const Options& options) : threads(options), scratch(options.allocator) {}

  Threads threads;
  Scratch scratch;
};

/// Unless it is `done`, nothing was written.
enum class [[nodiscard]] Outcome{done, stray_index, out_of_memory};

}  // namespace tk::schedule

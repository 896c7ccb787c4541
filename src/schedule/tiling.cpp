#include "schedule/tiling.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

#include "schedule/machine.hpp"

namespace tk::schedule {
namespace {

/// A line of fewer updates does not repay the call of a kernel. Lines with a shared index are then walked across, which
/// has a cost of its own, and others are merely batched.
constexpr int64_t short_shared_line = 16;
constexpr int64_t short_own_line = 128;

constexpr int64_t widest_element = 16;

/// With this many planes for each task, the odd one out costs little.
constexpr int64_t planes_per_task = 4;

/// Memory is read at full speed in pieces of this size, a page.
constexpr int64_t efficient_read = 4096;

}  // namespace

void arrange(Work& work) {
  if (work.planes.empty()) return;
  work.planes.simplify();
  if (work.planes.empty()) return;
  const Axis* columns = work.planes.begin();
  const int64_t shortest = columns->index == 0 ? short_shared_line : short_own_line;
  if (spread(*columns) <= spread(work.along) || work.along.extent < std::min(shortest, columns->extent)) {
    work.across = work.planes.take(columns);
  }
}

void fuse_short_rows(Work& work) {
  const int64_t bytes = work.row_bytes();
  const bool contiguous = work.across.self == work.element_bytes && work.across.src == work.element_bytes;
  if (!work.has_rows() || !contiguous || bytes > widest_element ||
      !std::has_single_bit(static_cast<std::uint64_t>(bytes)) || work.along.self % bytes != 0)
    return;
  work.element_bytes = bytes;
  work.across = unit_axis;
}

Tiling::Tiling(const Work& work, int64_t tasks, int64_t most_columns)
    : work_(&work), columns_(work.across.extent), count_(work.planes.positions()) {
  const int64_t width = columns_;
  const int64_t multiple = tasks > 1 && count_ < planes_per_task * tasks ? tasks / std::gcd(count_, tasks) : 1;
  if (multiple == 1 && width <= most_columns) return;
  // Tasks that split a cache line of their largest input would each load all of it.
  const int64_t granule = cache_line / std::max(work.element_bytes, work.has_rows() ? 0 : work.index_bytes());
  const int64_t wanted = round_up(divide_up(width, most_columns), multiple);
  columns_ = std::min({round_up(divide_up(width, wanted), granule), most_columns, width});
  per_plane_ = divide_up(width, columns_);
  count_ *= per_plane_;
}

int64_t tasks_for_tiles(const Work& work, int64_t tasks) {
  if (tasks == 1 || !work.has_rows() || work.across.src != work.element_bytes) return tasks;
  // Where `self` is large, waiting for it outweighs both.
  const bool large = product(work.size, work.row_bytes()) > machine().shared_cache / 2;
  const int64_t parts = work.row_bytes() / (large ? cache_line : prefetch_reach);
  return std::min(tasks, product(work.planes.positions(), std::max<int64_t>(parts, 1)));
}

int64_t cached_columns(const Work& work, int64_t cell_bytes) {
  if (work.across.extent == 1) return 1;
  const int64_t budget = machine().core_cache / 2;
  // Where columns lie far apart, each has lines of its own in every tensor.
  const auto column_bytes = static_cast<int64_t>(std::min<std::uint64_t>(spread(work.across), 16 * cache_line));
  const int64_t fitting = budget / (product(std::min(work.size, work.along.extent), cell_bytes) + column_bytes);
  const int64_t read_bytes = work.element_bytes + (work.has_rows() ? 0 : work.index_bytes());
  return std::max(fitting, efficient_read / read_bytes);
}

}  // namespace tk::schedule

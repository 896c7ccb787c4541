#include "schedule/copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "schedule/hints.hpp"
#include "schedule/machine.hpp"
#include "schedule/survey.hpp"
#include "schedule/tiling.hpp"

namespace tk::schedule {
namespace {

constexpr int64_t short_row = 4;
/// Their lines stay in the first-level cache from one column to the next.
constexpr int64_t short_rows_per_block = 128;

/// Deals the rows of all tiles to the tasks: visit(tile, rows of it).
template <class Visit>
void deal_rows(const Work& work, int64_t tasks, int64_t most_columns, const Threads& threads, Visit visit) {
  // Rows are the better thing to share out, so columns are cut only for want of them.
  const int64_t rows = work.along.extent;
  const Tiling tiling(work, rows * work.planes.positions() < 8 * tasks ? tasks : 1, most_columns);
  threads.run(tasks, [&](int64_t task) {
    for_each_line(share(tiling.count() * rows, tasks, task), rows,
                  [&](int64_t number, Range part) { visit(tiling[number], part); });
  });
}

Axis* shortest(Axes& axes, Operand operand) {
  return std::min_element(axes.begin(), axes.end(),
                          [&](const Axis& a, const Axis& b) { return std::abs(a.*operand) < std::abs(b.*operand); });
}

}  // namespace

void copy_long_line(std::byte* dst, const std::byte* src, int64_t element_bytes, const Axis& line,
                    const Threads& threads) {
  const auto copy_rows = dispatch::mover(element_bytes).copy;
  const int64_t traffic = product(line.extent, element_bytes, line.src == 0 ? 1 : 2);
  const kernels::Hints hints{.stream = traffic > machine().shared_cache};
  const int64_t tasks = std::min(threads.tasks_for(traffic), line.extent);
  threads.run(tasks, [&](int64_t task) {
    const Range mine = share(line.extent, tasks, task);
    copy_rows({dst + mine.begin * line.self, 0, line.self}, {src + mine.begin * line.src, 0, line.src}, 1, mine.size(),
              hints);
  });
}

void copy(std::byte* dst, const std::byte* src, int64_t element_bytes, Axes& axes, const Threads& threads) {
  axes.simplify();
  const bool fills = std::all_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.src == 0; });
  const int64_t traffic = product(axes.positions(), element_bytes, fills ? 1 : 2);
  const Axis columns = axes.take(shortest(axes, &Axis::self));
  if (axes.empty()) return copy_line(dst, src, element_bytes, columns, threads);

  const auto copy_rows = dispatch::mover(element_bytes).copy;
  const int64_t tasks = threads.tasks_for(traffic);
  const bool uncached = traffic > machine().shared_cache;
  Work work;
  work.element_bytes = element_bytes;
  work.self = dst;
  work.src = src;
  work.across = columns;
  work.along = axes.take(fills ? axes.begin() : shortest(axes, &Axis::src));
  work.planes = axes;
  // A few elements do not repay a row's overhead, so short rows are written as columns, a block of them at a time.
  const bool short_rows = columns.extent <= short_row && work.along.extent > short_row;
  if (short_rows) std::swap(work.along, work.across);
  // In a transpose each column is a cache line of `src`, which must last until the rows below have used it up. Sixteen
  // do even when their addresses are a power of two apart.
  const bool transposes = !short_rows && work.along.src != 0 && std::abs(work.along.src) < std::abs(columns.src);
  int64_t most_columns = short_rows ? short_rows_per_block : columns.extent;
  if (transposes) most_columns = std::max<int64_t>(16, cache_line / element_bytes);
  deal_rows(work, tasks, most_columns, threads, [&](const Tile& tile, Range rows) {
    copy_rows(from_row(tile.self, rows.begin), from_row(tile.updates.src, rows.begin), rows.size(), tile.updates.width,
              {.prefetch = transposes, .stream = uncached && !transposes});
  });
}

Outcome gather(Work& work, Context& context) {
  arrange(work);
  if (const Outcome outcome = collapse_index(work, context); outcome != Outcome::done) return outcome;
  if (!check_index(work, context.threads)) return Outcome::stray_index;
  fuse_short_rows(work);

  const auto gather_rows = dispatch::mover(work.element_bytes).gather;
  const int64_t traffic = work.traffic();
  kernels::Hints hints = prefetch_hints(work, &Axis::src);
  hints.stream = traffic > machine().shared_cache;
  const bool whole_rows = work.has_rows() && work.across.src == work.element_bytes;
  const int64_t most_columns = whole_rows ? work.across.extent : cached_columns(work, work.element_bytes);
  deal_rows(work, context.threads.tasks_for(traffic), most_columns, context.threads, [&](const Tile& tile, Range rows) {
    const kernels::Updates& from = tile.updates;
    gather_rows(from_row(tile.self, rows.begin), {from_row(from.keys, rows.begin), from.src, rows.size(), from.width},
                hints);
  });
  return Outcome::done;
}

}  // namespace tk::schedule

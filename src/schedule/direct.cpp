#include <algorithm>

#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"
#include "schedule/tiling.hpp"

namespace tk::schedule {
namespace {

/// Calls of up to 256 updates take no heap memory. A complex update may count twice here.
constexpr int64_t heapless_updates = 512;

/// Gives each task its tiles and `task_bytes` of scratch: apply(tile, scratch).
template <class Apply>
Outcome for_each_tile(const Work& work, const Tiling& tiling, Context& context, int64_t tasks, int64_t task_bytes,
                      Apply apply) {
  tasks = std::min(tasks, tiling.count());
  std::byte* const memory = task_bytes != 0 ? context.scratch.take(product(tasks, task_bytes)) : nullptr;
  if (context.scratch.failed()) return Outcome::out_of_memory;
  clear_arg(work, context.threads);
  context.threads.run(tasks, [&](int64_t task) {
    const Range mine = share(tiling.count(), tasks, task);
    for (int64_t number = mine.begin; number < mine.end; ++number) apply(tiling[number], memory + task * task_bytes);
  });
  return Outcome::done;
}

Outcome in_place(const Work& work, Context& context, int64_t tasks) {
  // Contiguous rows that are mostly met once gain nothing from narrower tiles.
  const bool whole_rows = work.has_rows() && work.across.self == work.element_bytes && work.along.extent <= work.size;
  const Tiling tiling(work, tasks, whole_rows ? work.across.extent : cached_columns(work, work.element_bytes));
  const kernels::Hints hints = hints_for(work);
  const bool resets = !updates_suffice(work);
  return for_each_tile(work, tiling, context, tasks, 0, [&](const Tile& tile, std::byte* /*scratch*/) {
    const kernels::Target self{tile.self, tile.arg, hints};
    if (resets) reset_named(work, self, tile.updates);
    work.kernel->update(self, tile.updates, work.rule);
  });
}

Outcome by_runs(const Work& work, Context& context, int64_t tasks) {
  const Tiling tiling(work, tasks, work.has_rows() ? work.across.extent : 1);
  const Sorter sorter(work.along.extent, work.size, 1, work.along.extent);
  return for_each_tile(work, tiling, context, tasks, sorter.memory_bytes(), [&](const Tile& tile, std::byte* scratch) {
    const Order order = sorter.sort(tile.updates.keys, scratch, context.threads);
    work.kernel->reduce_runs({tile.self, {}, {}},
                             {{order.keys, tile.updates.src, order.count, tile.updates.width}, order.positions},
                             work.rule);
  });
}

Outcome by_accumulators(const Work& work, Context& context, int64_t tasks) {
  const Tiling tiling(work, tasks, cached_columns(work, work.kernel->accumulator_bytes));
  const Accumulators accumulators(work, work.size, tiling.columns());
  if (accumulators.bytes() > context.scratch.stack_left() &&
      product(work.along.extent, work.across.extent, work.planes.positions()) <= heapless_updates) {
    return by_runs(work, context, tasks);
  }
  return for_each_tile(work, tiling, context, tasks, accumulators.bytes(), [&](const Tile& tile, std::byte* scratch) {
    const int64_t width = tile.updates.width;
    const kernels::Target target = accumulators.in(scratch, width);

    accumulators.begin(target, tile.self, work.size, width);
    work.kernel->update(target, tile.updates, work.rule);
    work.kernel->finish(tile.self, target, work.size, width, work.rule);
  });
}

}  // namespace

Outcome direct(Work& work, Context& context, int64_t tasks) {
  if (!check_index(work, context.threads)) return Outcome::stray_index;
  const Medium medium = medium_for(work);
  if (medium == Medium::in_place) return in_place(work, context, tasks);
  return medium == Medium::accumulators ? by_accumulators(work, context, tasks) : by_runs(work, context, tasks);
}

}  // namespace tk::schedule

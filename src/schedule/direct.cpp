#include <algorithm>

#include "dispatch/dispatch.hpp"
#include "schedule/hints.hpp"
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

void apply_in_place(const Work& work, const Tile& tile, kernels::Hints hints) {
  const kernels::Target self{tile.self, tile.arg, hints};
  if (!updates_suffice(work)) reset_named(work, self, tile.updates);
  work.kernel->update(self, tile.updates, work.rule);
}

void apply_accumulated(const Work& work, const Tile& tile, const Accumulators& accumulators, std::byte* memory) {
  const int64_t width = tile.updates.width;
  const kernels::Target target = accumulators.in(memory, width);
  accumulators.begin(target, tile.self, work.size, width);
  work.kernel->update(target, tile.updates, work.rule);
  work.kernel->finish(tile.self, target, work.size, width, work.rule);
}

Outcome in_place(const Work& work, Context& context, int64_t tasks) {
  // Contiguous rows that are mostly met once gain nothing from narrower tiles.
  const bool whole_rows = work.has_rows() && work.across.self == work.element_bytes && work.along.extent <= work.size;
  const Tiling tiling(work, tasks, whole_rows ? work.across.extent : cached_columns(work, work.element_bytes));
  kernels::Hints hints = hints_for(work);
  return for_each_tile(work, tiling, context, tasks, 0,
                       [&](const Tile& tile, std::byte* /*scratch*/) { apply_in_place(work, tile, hints); });
}

Outcome by_runs(const Work& work, Context& context, int64_t tasks) {
  const Tiling tiling(work, tasks, work.has_rows() ? work.across.extent : 1);
  const Sorter sorter(work.along.extent, work.size, 1, work.along.extent);
  return for_each_tile(work, tiling, context, tasks, sorter.memory_bytes(), [&](const Tile& tile, std::byte* scratch) {
    const Order order = sorter.sort(tile.updates.keys, scratch, context.threads);
    const kernels::Runs runs{{order.keys, tile.updates.src, order.count, tile.updates.width}, order.positions};
    work.kernel->reduce_runs({tile.self, {}, {}}, runs, work.rule);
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
    apply_accumulated(work, tile, accumulators, scratch);
  });
}

}  // namespace

Outcome direct_and_small(Work& work, Context& context) {
  if (!work.planes.empty() || work.arg != nullptr) return direct(work, context, 1);
  const Tile tile = work.tile(0);
  if (work.needs_check) {
    const bool clean = work.has_rows() ? dispatch::table().survey(tile.updates.keys, tile.updates.count, false).in_range
                                       : check_index(work, context.threads);
    if (!clean) return Outcome::stray_index;
    work.needs_check = false;
  }
  if (work.kernel->in_place) {
    apply_in_place(work, tile, {});
    return Outcome::done;
  }
  const Accumulators accumulators(work, work.size, work.across.extent);
  if (medium_for(work) != Medium::accumulators || accumulators.bytes() > context.scratch.stack_left())
    return direct(work, context, 1);
  apply_accumulated(work, tile, accumulators, context.scratch.take(accumulators.bytes()));
  return Outcome::done;
}

Outcome direct(Work& work, Context& context, int64_t tasks) {
  if (!check_index(work, context.threads)) return Outcome::stray_index;
  const Medium medium = medium_for(work);
  tasks = tasks_for_tiles(work, tasks);
  if (medium == Medium::in_place) return in_place(work, context, tasks);
  return medium == Medium::accumulators ? by_accumulators(work, context, tasks) : by_runs(work, context, tasks);
}

}  // namespace tk::schedule

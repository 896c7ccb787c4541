#include <algorithm>

#include "schedule/strategies.hpp"
#include "schedule/targets.hpp"
#include "schedule/tiling.hpp"

namespace tk::schedule {

Outcome staged(const Work& work, Context& context, int64_t tasks, int64_t copies) {
  const kernels::Kernel& kernel = *work.kernel;
  const Tiling tiling(work, tasks_for_tiles(work, divide_up(tasks, copies)),
                      cached_columns(work, kernel.accumulator_bytes));
  const Accumulators accumulators(work, work.size, tiling.columns());
  const int64_t stages = tiling.count() * copies;
  std::byte* const memory = context.scratch.take(product(stages, accumulators.bytes()));
  if (context.scratch.failed()) return Outcome::out_of_memory;
  const auto stage = [&](int64_t tile, int64_t copy) { return memory + (tile * copies + copy) * accumulators.bytes(); };

  const int64_t updaters = std::min(tasks, stages);
  const bool clean = context.threads.all(updaters, [&](int64_t task) {
    bool no_stray = true;
    const Range mine = share(stages, updaters, task);
    for (int64_t number = mine.begin; number < mine.end; ++number) {
      const Tile tile = tiling[number / copies];
      const int64_t copy = number % copies;
      const kernels::Target target = accumulators.in(stage(number / copies, copy), tile.updates.width);
      accumulators.begin(target, copy == 0 ? tile.self : kernels::Out{}, work.size, tile.updates.width);
      no_stray &= kernel.update(target, slice(tile.updates, share(work.along.extent, copies, copy)), work.rule);
    }
    return no_stray;
  });
  if (!clean && work.needs_check) return Outcome::stray_index;

  const int64_t finishers = std::min(tasks, context.threads.tasks_for(2 * stages * accumulators.bytes()));
  context.threads.run(finishers, [&](int64_t task) {
    for_each_line(share(tiling.count() * work.size, finishers, task), work.size, [&](int64_t number, Range rows) {
      const Tile tile = tiling[number];
      const int64_t width = tile.updates.width;
      const kernels::Target first = accumulators.in(stage(number, 0), width, rows.begin);
      for (int64_t copy = 1; copy < copies; ++copy) {
        kernel.merge(first, accumulators.in(stage(number, copy), width, rows.begin), rows.size(), width);
      }
      kernel.finish(from_row(tile.self, rows.begin), first, rows.size(), width, work.rule);
    });
  });
  return Outcome::done;
}

}  // namespace tk::schedule

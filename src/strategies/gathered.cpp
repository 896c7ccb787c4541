// A gather writes its output in order, so tasks may share out anything: planes, updates or columns.
#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

bool supports(const Problem& problem, IndexFacts /*facts*/) { return problem.kernel->gathers; }

Decision propose(const Request& request, int64_t tasks) {
  const Problem& problem = request.problem;
  // Whole tiles are best where there are enough, and columns are cut only for want of updates.
  const bool few_rows = problem.planes() * problem.count() < 8 * tasks;
  const bool far_columns =
      std::abs(problem.nest.columns.stride[op::values]) > std::abs(problem.nest.updates.stride[op::values]);
  const bool few_planes = problem.planes() < 8 * tasks;
  TileShape tile = transposes_slices(*problem.kernel, problem.nest)
                       ? even_slice(problem, product(problem.outer.positions(), problem.count()), tasks)
                       : even_tile(problem, request.machine, tasks, few_rows || (few_planes && far_columns),
                                   few_planes ? 1 : problem.nest.planes.extent);
  // Planes that lie within an update of the output stay together, or tasks would write to the same cache lines.
  if (std::abs(problem.nest.planes.stride[op::values]) < std::abs(problem.nest.updates.stride[op::values]) &&
      problem.count() >= 8 * tasks)
    tile.planes = problem.nest.planes.extent;
  const Updating updating = request.updates({.tasks = tasks, .tile = tile, .follows_check = true},
                                            Accumulators(problem, tile, false, false).nest());
  return {.loop = updating.loop,
          .tasks = tasks,
          .tile = tile,
          .hints = updating.hints,
          .cost = request.spread(updating.work, tasks)};
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* /*scratch*/) {
  const Problem& problem = job.problem;
  const Tiling tiling(job, decision.tile);
  const UpdateOptions options{.rule = problem.rule,
                              .hints = decision.hints,
                              .owns_target = !problem.has_gaps,
                              .skips_checks = decision.skips_checks};
  threads.run(decision.tasks, [&](int64_t task) {
    const Range mine = share(tiling.count() * problem.count(), decision.tasks, task);
    for_each_line(mine, problem.count(), [&](int64_t number, Range updates) {
      Block tile = tiling[number];
      narrow(tile, &Nest::updates, updates);
      apply_updates(decision.loop->run, *problem.kernel, tile, options);
    });
  });
  return true;
}

}  // namespace

constinit const Strategy gathered = {"gathered", supports, propose, run};

}  // namespace tk::strategies

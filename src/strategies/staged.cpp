// All of `self` is accumulated in scratch, with the check inside the loop, and what changed is written back if that
// passes. Where partial results can be merged, tasks that would have no tile take stretches of the updates into copies
// of their own.
#include <algorithm>
#include <numeric>

#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

/// Copies that cannot be merged are finished one after the other, so each must know which destinations it reached.
Accumulators accumulators_for(const Problem& problem, TileShape tile, int64_t copies) {
  const bool in_turn = copies > 1 && problem.kernel->merge == nullptr;
  return {problem, tile, /*in_scratch=*/true, in_turn || Accumulators::needs_counts(problem)};
}

bool supports(const Problem& problem, IndexFacts /*facts*/) {
  return problem.goes_by_index && !problem.has_gaps && problem.count() <= most_counted_updates;
}

/// More than one copy is right only for an associative kernel.
int64_t most_copies(const Problem& problem) { return problem.kernel->associative ? problem.count() : 1; }

Decision propose_tiles(const Request& request, int64_t tasks, bool cuts_columns) {
  const Problem& problem = request.problem;
  const kernels::Kernel& kernel = *problem.kernel;
  const bool few_planes = !cuts_columns && problem.planes() < 4 * tasks;
  const int64_t copies = few_planes ? std::min(tasks / std::gcd(problem.planes(), tasks), most_copies(problem)) : 1;
  const TileShape tile = even_tile(problem, request.machine, tasks, cuts_columns,
                                   few_planes ? 1 : planes_within(request, request.machine.core_cache / 4));
  const int64_t stages = product(Tiling(problem, tile).count(), copies);
  tasks = std::min(tasks, stages);

  const Accumulators accumulators = accumulators_for(problem, tile, copies);
  const Access access{.tasks = tasks, .tile = tile, .in_scratch = true, .counted = accumulators.counted()};
  const Updating updating = request.updates(access, accumulators.nest());
  const int64_t scratch = product(accumulators.bytes(), stages);
  const double footprint = static_cast<double>(scratch) / static_cast<double>(tasks);
  const double later_copies = static_cast<double>(copies - 1);
  const double first = request.begin(access, footprint) + request.dense(access, footprint) * later_copies +
                       updating.work + request.scratch(scratch) + static_cast<double>(stages) * 3 * request.costs.tile;
  const int64_t finishers = std::clamp<int64_t>(scratch / request.machine.task_bytes * 2, 1, request.threads);
  const bool crosses = copies > 1 || finishers != tasks || (tasks > 1 && tile.columns < problem.width());
  const double finish = request.finish(access, footprint);
  const double second = finish + (kernel.merge == nullptr ? finish : request.dense(access, footprint)) * later_copies +
                        (crosses ? static_cast<double>(scratch) * request.costs.crossed_byte : 0);
  return {.loop = updating.loop,
          .tasks = tasks,
          .tile = tile,
          .copies = copies,
          .hints = updating.hints,
          .scratch_bytes = scratch,
          .cost = request.spread(first, tasks, stages) + request.spread(second, finishers)};
}

Decision propose(const Request& request, int64_t tasks) {
  return with_or_without_cuts(request.problem, tasks, [&](bool cuts) { return propose_tiles(request, tasks, cuts); });
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const kernels::Kernel& kernel = *problem.kernel;
  const int64_t copies = std::min(decision.copies, most_copies(problem));
  const Tiling tiling(job, decision.tile);
  const Accumulators accumulators = accumulators_for(problem, decision.tile, copies);
  const auto stage = [&](int64_t tile, int64_t copy) {
    return scratch + (tile * copies + copy) * accumulators.bytes();
  };

  // With an arg, `self` competes when the copies are finished, and not before.
  const UpdateOptions options{{.include_self = false}, decision.hints};
  const bool none_skipped = threads.all(decision.tasks, [&](int64_t task) {
    bool in_range = true;
    const Range mine = share(tiling.count() * copies, decision.tasks, task);
    for (int64_t number = mine.begin; number < mine.end; ++number) {
      Block tile = tiling[number / copies];
      const int64_t copy = number % copies;
      std::byte* const memory = stage(number / copies, copy);
      accumulators.begin(tile, memory, {0, problem.size()}, problem.rule.include_self && copy == 0);
      narrow(tile, &Nest::updates, share(problem.count(), copies, copy));
      in_range &= apply_updates(decision.loop->run, kernel, accumulators.over(tile, memory), options);
    }
    return in_range;
  });
  if (!none_skipped && problem.must_check) return false;

  clear_arg(job, threads);
  const int64_t finishers = threads.tasks_for(product(decision.scratch_bytes, 2));
  const int64_t merged = kernel.merge != nullptr ? copies : 1;
  const auto finish = [&](int64_t number, Range keys) {
    const Block tile = tiling[number];
    for (int64_t copy = 1; copy < merged; ++copy) accumulators.merge(tile, stage(number, 0), stage(number, copy), keys);
    for (int64_t copy = 0; copy < copies; copy += merged) accumulators.finish(tile, stage(number, copy), keys);
  };
  // Each task takes whole rows of `self`, or two would share its cache lines.
  threads.run(finishers, [&](int64_t task) {
    const Range mine = share(tiling.count() / tiling.across() * problem.size(), finishers, task);
    for_each_line(mine, problem.size(), [&](int64_t planes, Range keys) {
      for (int64_t part = 0; part < tiling.across(); ++part) finish(planes * tiling.across() + part, keys);
    });
  });
  return true;
}

}  // namespace

constinit const Strategy staged = {"staged", supports, propose, run, always<Check::by_strategy>};

}  // namespace tk::strategies

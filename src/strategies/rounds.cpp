// For a line of more updates than a count can hold. They go into dense accumulators in rounds, after each of which the
// counts are emptied into wider totals.
#include <algorithm>
#include <utility>

#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

/// A tile of this shape has one count for each destination.
TileShape tile_for(const Problem& problem) { return {1, problem.has_rows() ? problem.width() : 1}; }

Accumulators accumulators_for(const Problem& problem) {
  return {problem, tile_for(problem), /*in_scratch=*/true, /*counted=*/true};
}

int64_t bytes_per_task(const Problem& problem) {
  return accumulators_for(problem).bytes() + round_up(product(problem.size(), sizeof(int64_t)), cache_line);
}

bool supports(const Problem& problem, IndexFacts /*facts*/) {
  return problem.goes_by_index && !problem.has_gaps && !problem.kernel->has_arg;
}

Decision propose(const Request& request, int64_t tasks) {
  const Problem& problem = request.problem;
  const TileShape tile = tile_for(problem);
  const int64_t tiles = Tiling(problem, tile).count();
  tasks = std::min(tasks, tiles);
  const int64_t scratch = product(bytes_per_task(problem), tasks);
  const Updating updating = request.updates({.tasks = tasks, .tile = tile, .in_scratch = true, .counted = true},
                                            accumulators_for(problem).nest());
  // Each destination is finished in a call of its own.
  const double work =
      updating.work + request.scratch(scratch) + static_cast<double>(tiles) * (request.size + 3) * request.costs.tile;
  return {.loop = updating.loop,
          .tasks = tasks,
          .tile = tile,
          .hints = updating.hints,
          .scratch_bytes = scratch,
          .cost = request.spread(work, tasks, tiles)};
}

void accumulate(const Problem& problem, const Decision& decision, const Block& tile, std::byte* memory, int64_t round) {
  const Accumulators accumulators = accumulators_for(problem);
  const Block whole = accumulators.over(tile, memory);
  auto* const counts = reinterpret_cast<kernels::Count*>(whole.data[op::counts]);
  auto* const totals = reinterpret_cast<int64_t*>(memory + accumulators.bytes());
  accumulators.begin(tile, memory, {0, problem.size()}, problem.rule.include_self);
  std::fill_n(totals, problem.size(), 0);
  for (int64_t first = 0; first < problem.count(); first += round) {
    Block part = whole;
    narrow(part, &Nest::updates, {first, std::min(first + round, problem.count())});
    apply_updates(decision.loop->run, *problem.kernel, part, {problem.rule, decision.hints});
    for (int64_t key = 0; key < problem.size(); ++key) totals[key] += std::exchange(counts[key], 0);
  }
  for (int64_t key = 0; key < problem.size(); ++key) {
    if (totals[key] == 0) continue;
    counts[key] = 1;
    accumulators.finish(tile, memory, {key, key + 1}, totals[key] - 1);
  }
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const Tiling tiling(job, decision.tile);
  // So many updates make the pass over the counts cheap.
  const int64_t round =
      std::min(product(std::max(problem.size(), threads.machine().first_cache), 16), most_counted_updates);
  threads.run(decision.tasks, [&](int64_t task) {
    const Range mine = share(tiling.count(), decision.tasks, task);
    for (int64_t tile = mine.begin; tile < mine.end; ++tile)
      accumulate(problem, decision, tiling[tile], scratch + task * bytes_per_task(problem), round);
  });
  return true;
}

}  // namespace

constinit const Strategy accumulated_in_rounds = {"accumulated_in_rounds", supports, propose, run};

}  // namespace tk::strategies

// For one column of long sorted runs, reading the index is half of the work. This reads it once: it reduces the runs
// into a copy of `self` while it checks their order, and writes back what changed if the order held.
#include <utility>

#include "dispatch/dispatch.hpp"
#include "passes/groups.hpp"
#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

bool supports(const Problem& problem, IndexFacts facts) {
  return facts.sorted && problem.planes() == 1 && problem.width() == 1 && !problem.has_gaps && !problem.kernel->has_arg;
}

/// The copy of `self` is the accumulators of a move.
Problem moving(Problem problem) {
  problem.kernel = &dispatch::mover(problem.element_bytes());
  return problem;
}

Decision propose(const Request& request, int64_t tasks) {
  const Access copied{.tasks = 1, .in_scratch = true};
  const int64_t scratch = Accumulators(moving(request.problem), {}, /*in_scratch=*/true, /*counted=*/false).bytes();
  const double copies = 2 * (request.dense(copied, static_cast<double>(scratch)) + request.pass_over_self(copied));
  const double work =
      request.groups({}, tasks, {request.count}) + request.index_bytes * request.stream(request.working_set, 1);
  return {.tasks = tasks,
          .scratch_bytes = scratch,
          .cost = request.spread(work, tasks, static_cast<int64_t>(request.reached) + 1) +
                  request.spread(copies + request.scratch(scratch), 1)};
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const Groups groups{.updates = problem.count(), .keys = job.keys()};
  const auto start_of = [&](int64_t task) {
    return group_start(groups, share(groups.updates, decision.tasks, task).begin);
  };
  const auto key_at_or_size = [&](int64_t i) { return i < groups.updates ? key_at(groups.keys, i) : problem.size(); };
  // Each task may write from its first key to below the next task's, so even a false guess makes no two meet.
  for (int64_t task = 0, start = 0, key = 0; task <= decision.tasks; ++task) {
    const int64_t next = start_of(task);
    if (next < std::exchange(start, next) || key_at_or_size(next) < std::exchange(key, key_at_or_size(next)))
      return false;
  }

  const Problem move = moving(problem);
  const Accumulators copy(move, {}, /*in_scratch=*/true, /*counted=*/false);
  const Block self = job.block();
  const Block trial = copy.over(self, scratch);
  copy.begin(self, scratch, {0, problem.size()}, /*from_self=*/true);
  const bool in_order = threads.all(decision.tasks, [&](int64_t task) {
    const Range mine{start_of(task), start_of(task + 1)};
    return reduce_groups(problem, trial, groups, mine, {}, {key_at_or_size(mine.begin), key_at_or_size(mine.end)});
  });
  if (in_order) copy.finish(self, scratch, {0, problem.size()});
  return in_order;
}

}  // namespace

constinit const Strategy presorted_on_trial = {"presorted_on_trial", supports, propose, run, always<Check::on_trial>};

}  // namespace tk::strategies

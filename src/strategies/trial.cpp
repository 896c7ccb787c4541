// For one column of long sorted runs, reading the index is half of the work. This reads it once: it reduces the runs
// into a copy of `self` while it checks their order, and writes that back if the order held.
#include <utility>

#include "passes/copy.hpp"
#include "passes/groups.hpp"
#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

bool supports(const Problem& problem, IndexFacts facts) {
  return facts.sorted && problem.planes() == 1 && problem.width() == 1 && !problem.has_gaps && !problem.kernel->has_arg;
}

Decision propose(const Request& request, int64_t tasks) {
  const Access copied{.tasks = 1, .aside = true};
  const int64_t scratch = product(request.problem.size(), request.problem.element_bytes());
  const double copies = 2 * (request.dense(copied, static_cast<double>(scratch)) + request.pass_over_self(copied));
  const double work =
      request.segments({}, tasks, {request.count}) + request.index_bytes * request.stream(request.working_set, 1);
  return {.tasks = tasks,
          .check = Check::on_trial,
          .scratch_bytes = scratch,
          .cost = request.spread(work, tasks, static_cast<int64_t>(request.named) + 1) +
                  request.spread(copies + request.scratch(scratch), 1)};
}

bool run(const Problem& problem, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Groups groups{.updates = problem.count(), .keys = keys_of(problem.block)};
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

  const int64_t bytes = problem.element_bytes();
  const int64_t self_stride = problem.block.destinations.stride[op::target];
  const auto copy_line = [&](std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride) {
    Axes line;
    line.push_back({problem.size(), {to_stride, 0, from_stride}});
    copy(to, from, bytes, line, threads);
  };
  Block trial = problem.block;
  trial.data[op::target] = scratch;
  trial.destinations.stride[op::target] = bytes;
  copy_line(scratch, bytes, problem.block.data[op::target], self_stride);
  const bool in_order = threads.all(decision.tasks, [&](int64_t task) {
    const Range mine{start_of(task), start_of(task + 1)};
    return reduce_groups(problem, trial, groups, mine, {}, {key_at_or_size(mine.begin), key_at_or_size(mine.end)});
  });
  if (in_order) copy_line(problem.block.data[op::target], self_stride, scratch, bytes);
  return in_order;
}

}  // namespace

constinit const Strategy presorted_on_trial = {"presorted_on_trial", supports, propose, run};

}  // namespace tk::strategies

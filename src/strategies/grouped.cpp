// The strategies that go destination by destination. They differ in where the groups come from: a sorted index, a
// plan, a sort, or for a move, a table of each destination's last update.
#include <algorithm>
#include <cassert>
#include <cstring>
#include <limits>

#include "passes/groups.hpp"
#include "passes/share.hpp"
#include "passes/sort.hpp"
#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

/// With so many groups for each task, the odd one out costs little.
constexpr int64_t groups_per_task = 4;

/// Tasks share out the groups, and the columns only for want of groups.
Decision propose_groups(const Request& request, const Problem& part, int64_t tasks, Grouping grouping) {
  const Nest& nest = part.nest;
  const auto groups = static_cast<int64_t>(std::min(request.reached * static_cast<double>(part.planes()), 1e9)) + 1;
  TileShape tile{nest.planes.extent, part.width()};
  if (spread(nest.planes) > spread(nest.updates) + spread(nest.destinations))
    tile.planes = std::min(tile.planes, planes_within(request, request.machine.core_cache / 2));
  if (tasks > 1 && groups < groups_per_task * tasks) {
    const int64_t granule = cache_line / part.element_bytes();
    tile = {1, std::min(round_up(divide_up(part.width(), tasks), granule), part.width())};
  }
  const double work = request.groups(tile, tasks, grouping) * static_cast<double>(part.planes()) / request.planes;
  return {.tasks = tasks,
          .tile = tile,
          .hints = request.group_hints(grouping.permuted),
          .cost = request.spread(work, tasks, groups * divide_up(part.width(), tile.columns))};
}

/// Writing a constant again changes nothing and takes no sources, so sorted keys are an index like any other.
void write_constant(const Job& job, const Groups& groups, const Decision& decision, const Threads& threads) {
  const kernels::Kernel& kernel = *job.problem.kernel;
  const auto read_keys = [&](Nest& nest) {
    nest.index_type = groups.keys.type;
    nest.updates.stride[op::index] = groups.keys.stride;
    nest.planes.stride[op::index] = 0;
  };
  Nest nest = job.problem.nest;
  read_keys(nest);
  const UpdateLoop loop = choose_loop({.kernel = kernel, .nest = nest, .hints = decision.hints}).run;
  share_groups(Tiling(job, decision.tile), groups, decision.tasks, threads, [&](Block tile, Range part) {
    read_keys(tile);
    tile.data[op::index] = const_cast<std::byte*>(groups.keys.data);
    narrow(tile, &Nest::updates, part);
    apply_updates(loop, kernel, tile, {job.problem.rule, decision.hints});
  });
}

void run_groups(const Job& job, const Groups& groups, const Decision& decision, const Threads& threads) {
  if (job.problem.has_constant) return write_constant(job, groups, decision, threads);
  share_groups(Tiling(job, decision.tile), groups, decision.tasks, threads,
               [&](const Block& tile, Range part) { reduce_groups(job.problem, tile, groups, part, decision.hints); });
}

/// A problem with rows, as one for each line of its index.
struct Lines {
  explicit Lines(const Problem& problem) : first(problem) {
    first.outer = {};
    const auto place = [&](const Axis& axis) { (axis.stride[op::index] != 0 ? axes : first.outer).push_back(axis); };
    if (problem.nest.planes.extent != 1) place(problem.nest.planes);
    for (const Axis& axis : problem.outer) place(axis);
    first.nest.planes = first.outer.take(first.outer.begin());
  }

  /// Runs each line on the groups that group(keys, groups) makes. That returns false if it left out a key.
  template <class Group>
  [[nodiscard]] bool run(const Job& job, const Decision& decision, const Threads& threads, Group group) const {
    for (int64_t number = 0; number < axes.positions(); ++number) {
      Block line = bind(first.nest, job.data);
      shift(line, axes.offsets(number));
      Groups groups;
      if (!group(keys_of(line), groups) && first.must_check) return false;
      if (number == 0) clear_arg(job, threads);
      run_groups({first, line.data}, groups, decision, threads);
    }
    return true;
  }

  Problem first;
  Axes axes;
};

/// One line finds a key that is out of range by itself. Of several, a later one would find it too late.
Check check_by_line(const Request& request, const Decision& /*decision*/) {
  return request.problem.has_one_line() ? Check::by_strategy : Check::before;
}

namespace by_order {

bool supports(const Problem& /*problem*/, IndexFacts facts) { return facts.sorted; }

Decision propose(const Request& request, int64_t tasks) {
  Decision decision = propose_groups(request, request.problem, tasks, {request.count});
  decision.cost = decision.cost + request.spread(request.index_bytes * request.stream(request.working_set, 1), 1) *
                                      (1 / static_cast<double>(tasks));
  return decision;
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* /*scratch*/) {
  const Problem& problem = job.problem;
  clear_arg(job, threads);
  run_groups(job, {.updates = problem.count(), .keys = job.keys()}, decision, threads);
  return true;
}

}  // namespace by_order

namespace by_plan {

bool supports(const Problem& problem, IndexFacts /*facts*/) { return problem.groups != nullptr; }

Decision propose(const Request& request, int64_t tasks) {
  return propose_groups(request, request.problem, tasks,
                        {request.reached, request.problem.groups->sources.data != nullptr});
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* /*scratch*/) {
  const SharedWalk shared{walk_of(job.problem, job.block(), decision.hints), job.problem.outer};
  shared.run(*job.problem.groups, decision.tasks, threads);
  return true;
}

}  // namespace by_plan

/// All tasks sort one line of the index, and then reduce it.
namespace by_sort {

bool supports(const Problem& problem, IndexFacts /*facts*/) { return problem.goes_by_index && problem.has_rows(); }

Decision propose(const Request& request, int64_t tasks) {
  const Lines lines(request.problem);
  Decision decision = propose_groups(request, lines.first, tasks, {request.count, true});
  decision.scratch_bytes = Sorter(lines.first.count(), lines.first.size(), tasks, request.machine).memory_bytes();
  constexpr double passes = 3;
  decision.cost = (decision.cost + request.spread(request.sort() / passes, tasks) * passes) *
                      static_cast<double>(lines.axes.positions()) +
                  request.spread(request.scratch(decision.scratch_bytes), 1) * (1 / static_cast<double>(tasks));
  return decision;
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const Sorter sorter(problem.count(), problem.size(), decision.tasks, threads.machine());
  return Lines(problem).run(job, decision, threads, [&](const Keys& keys, Groups& groups) {
    groups = sorter.sort(keys, scratch, threads);
    return groups.updates == problem.count();
  });
}

}  // namespace by_sort

/// Each task sorts and reduces whole lines. Its scratch follows one line's updates alone, so that it can take whatever
/// the others cannot afford.
namespace by_own_sort {

bool supports(const Problem& problem, IndexFacts /*facts*/) { return problem.goes_by_index; }

Decision propose(const Request& request, int64_t tasks) {
  const Problem& problem = request.problem;
  const TileShape tile{1, problem.has_rows() ? problem.width() : 1};
  const int64_t lines = Tiling(problem, tile).count();
  tasks = std::min(tasks, lines);
  const int64_t scratch = product(Sorter(problem.count(), problem.size(), 1, request.machine).memory_bytes(), tasks);
  double work = request.sort() * static_cast<double>(lines) + request.groups(tile, tasks, {request.count, true}) +
                request.scratch(scratch);
  // Going down one column, each key and each destination is in a cache line of its own.
  if (!problem.has_rows()) {
    work += static_cast<double>(lines) * (request.count * request.miss(request.index_bytes / request.planes) +
                                          request.reached * request.miss(request.target_bytes / request.planes));
  }
  return {.tasks = tasks,
          .tile = tile,
          .hints = request.group_hints(true),
          .scratch_bytes = scratch,
          .cost = request.spread(work, tasks, lines)};
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const Sorter sorter(problem.count(), problem.size(), 1, threads.machine());
  const Tiling tiling(job, decision.tile);
  clear_arg(job, threads);
  threads.run(decision.tasks, [&](int64_t task) {
    const Range mine = share(tiling.count(), decision.tasks, task);
    for (int64_t line = mine.begin; line < mine.end; ++line) {
      const Block tile = tiling[line];
      const Groups groups = sorter.sort(keys_of(tile), scratch + task * sorter.memory_bytes(), threads);
      reduce_groups(problem, tile, groups, {0, groups.updates}, decision.hints);
    }
  });
  return true;
}

}  // namespace by_own_sort

/// A move writes each destination once, and reads no row that a later one replaces.
namespace by_last {

using Word = std::int32_t;

bool supports(const Problem& problem, IndexFacts /*facts*/) {
  return problem.kernel->overwrites && problem.has_rows() &&
         std::max(problem.count(), problem.size()) < std::numeric_limits<Word>::max();
}

Decision propose(const Request& request, int64_t tasks) {
  const Lines lines(request.problem);
  Decision decision = propose_groups(request, lines.first, tasks, {request.reached, true});
  decision.scratch_bytes = product(2 * lines.first.size(), sizeof(Word));
  const double note = request.costs.winner_key + request.miss(request.size * sizeof(Word));
  const double work = request.count * note + request.size * request.costs.winner_destination;
  decision.cost = (decision.cost + request.spread(work, 1)) * static_cast<double>(lines.axes.positions()) +
                  request.spread(request.scratch(decision.scratch_bytes), 1);
  return decision;
}

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const int64_t size = problem.size();
  auto* const last = reinterpret_cast<Word*>(scratch);
  Word* const reached = last + size;
  return Lines(problem).run(job, decision, threads, [&](const Keys& keys, Groups& groups) {
    std::fill_n(last, size, -1);
    const bool all_valid = kernels::with_any_index(keys.type, [&]<class Index>(Index) {
      return kernels::for_each_key<Index>(
          keys, problem.count(), [=](int64_t position, int64_t key) { last[key] = static_cast<Word>(position); });
    });
    int64_t count = 0;
    for (int64_t key = 0; key < size; ++key) {
      const Word position = last[key];
      reached[count] = static_cast<Word>(key);
      last[count] = position;
      count += int64_t{position >= 0};
    }
    const auto line = [](const Word* words) {
      return Keys{reinterpret_cast<const std::byte*>(words), sizeof(Word), kernels::IndexType::int32};
    };
    groups = {.updates = count, .keys = line(reached), .sources = line(last)};
    return all_valid;
  });
}

}  // namespace by_last
}  // namespace

constinit const Strategy presorted = {"presorted", by_order::supports, by_order::propose, by_order::run,
                                      always<Check::with_order>};
constinit const Strategy planned = {"planned", by_plan::supports, by_plan::propose, by_plan::run};
constinit const Strategy sorted = {"sorted", by_sort::supports, by_sort::propose, by_sort::run, check_by_line};
constinit const Strategy sorted_by_line = {"sorted_by_line", by_own_sort::supports, by_own_sort::propose,
                                           by_own_sort::run};
constinit const Strategy deduplicated = {"deduplicated", by_last::supports, by_last::propose, by_last::run,
                                         check_by_line};

}  // namespace tk::strategies

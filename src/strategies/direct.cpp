// The updates are applied as they come, to `self` or to accumulators that last for one tile. Tasks take whole tiles,
// or else each takes a range of the keys in every tile.
#include <cassert>

#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

enum class Split { by_tile, by_key };

/// Without accumulators, an excluded `self` is reset in a pass of its own.
enum class Target { self, accumulators };

template <Target target>
Accumulators accumulators_for(const Problem& problem, TileShape tile) {
  return target == Target::self ? Accumulators(problem, tile, false, false) : Accumulators::least_for(problem, tile);
}

template <Target target, Split split>
bool supports(const Problem& problem, IndexFacts /*facts*/) {
  if (!problem.goes_by_index) return false;
  if (split == Split::by_key && problem.kernel->has_arg) return false;  // its kernel cannot filter keys
  if (target == Target::self) return problem.runs_in_place();
  return !problem.has_gaps && problem.count() <= most_counted_updates;
}

template <Target target, Split split>
Decision propose_tiles(const Request& request, int64_t tasks, bool cuts_columns) {
  const Problem& problem = request.problem;
  const bool by_key = split == Split::by_key;
  const bool one_pass = problem.updates_suffice();
  const int64_t most_planes =
      one_pass ? problem.nest.planes.extent : planes_within(request, request.machine.first_cache);
  const int64_t sharers = by_key ? 1 : tasks;
  const TileShape tile = transposes_slices(*problem.kernel, problem.nest)
                             ? even_slice(problem, problem.outer.positions(), sharers)
                             : even_tile(problem, request.machine, sharers, cuts_columns, most_planes);
  const int64_t tiles = Tiling(problem, tile).count();
  tasks = std::min(tasks, by_key ? problem.size() : tiles);
  const bool bisects = by_key && request.facts.sorted;

  const Accumulators accumulators = accumulators_for<target>(problem, tile);
  const Access access{.tasks = tasks,
                      .tile = tile,
                      .ranges = by_key ? tasks : 1,
                      .filtered = by_key && !bisects,
                      .in_scratch = accumulators.in_scratch(),
                      .counted = accumulators.counted(),
                      .follows_check = true};
  const int64_t scratch = product(accumulators.bytes(), by_key ? 1 : tasks);
  const Nest nest = accumulators.nest();
  const Updating updating = request.updates(access, nest);
  double work = updating.work + request.scratch(scratch) +
                static_cast<double>(tiles * access.ranges) * request.costs.tile * (accumulators.any() ? 3 : 1);
  const Loop* reset_loop = nullptr;
  if (target == Target::self && !one_pass) {
    reset_loop =
        &choose_reset_loop({*problem.kernel, nest, false, access.filtered, false, updating.hints}, request.forced_loop);
    work *= 2;
  }
  if (accumulators.any()) {
    const double bytes = static_cast<double>(accumulators.bytes()) / static_cast<double>(access.ranges);
    work += request.begin(access, bytes) + request.finish(access, bytes);
    const double rows_per_line = std::max(1.0, cache_line / (request.width * request.element_bytes));
    if (access.in_scratch) work += request.contention(access, request.planes * request.size / rows_per_line);
  }
  return {.loop = updating.loop,
          .reset_loop = reset_loop,
          .tasks = tasks,
          .tile = tile,
          .hints = updating.hints,
          .scratch_bytes = scratch,
          .cost = request.spread(work, tasks, by_key ? std::min<int64_t>(problem.size(), 1024 * tasks) : tiles)};
}

template <Target target, Split split>
Decision propose(const Request& request, int64_t tasks) {
  // These would do just what a simpler strategy does.
  if ((target == Target::accumulators && request.problem.updates_suffice()) || (split == Split::by_key && tasks == 1))
    return no_proposal;
  if (split == Split::by_key) return propose_tiles<target, split>(request, tasks, false);
  return with_or_without_cuts(request.problem, tasks,
                              [&](bool cuts) { return propose_tiles<target, split>(request, tasks, cuts); });
}

/// A task that takes a stretch of a sorted index relies on its order.
template <Split split>
Check check(const Request& request, const Decision& /*decision*/) {
  return split == Split::by_key && request.facts.sorted ? Check::with_order : Check::before;
}

void apply_tile(const Problem& problem, const Decision& decision, const Block& tile, const Accumulators& accumulators,
                std::byte* memory, Range keys, UpdateOptions options) {
  const kernels::Kernel& kernel = *problem.kernel;
  if (accumulators.any()) {
    accumulators.begin(tile, memory, keys, problem.rule.include_self);
    apply_updates(decision.loop->run, kernel, accumulators.over(tile, memory), options);
    accumulators.finish(tile, memory, keys);
  } else {
    assert(!kernel.widens && !kernel.finishes);
    if (!problem.updates_suffice()) {
      reset_destinations(decision.reset_loop->run, kernel, tile, tile.data, options);
      options.hints.warm_target = false;
    }
    apply_updates(decision.loop->run, kernel, tile, options);
  }
}

template <Target target>
bool run_by_tile(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const Accumulators accumulators = accumulators_for<target>(problem, decision.tile);
  const UpdateOptions options{.rule = problem.rule,
                              .hints = decision.hints,
                              .resets = accumulators.resets(),
                              .owns_target = !problem.has_gaps,
                              .skips_checks = decision.skips_checks};
  const Tiling tiling(job, decision.tile);
  clear_arg(job, threads);
  threads.run(decision.tasks, [&](int64_t task) {
    const Range mine = share(tiling.count(), decision.tasks, task);
    for (int64_t tile = mine.begin; tile < mine.end; ++tile) {
      apply_tile(problem, decision, tiling[tile], accumulators, scratch + task * accumulators.bytes(),
                 {0, problem.size()}, options);
    }
  });
  return true;
}

/// The tasks share one set of accumulators, in which each keeps to its own destinations. A sorted index has each
/// task's updates in one stretch; any other is read whole by every task.
template <Target target>
bool run_by_key(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const Accumulators accumulators = accumulators_for<target>(problem, decision.tile);
  const Tiling tiling(job, decision.tile);
  threads.run(decision.tasks, [&](int64_t task) {
    const bool is_sorted = decision.check == Check::with_order;
    Range stretch{0, problem.count()};
    const Range keys =
        is_sorted ? sorted_keys_of_task(job, decision.tasks, task, stretch) : keys_of_task(job, decision.tasks, task);
    if (keys.size() == 0 || stretch.size() == 0) return;
    UpdateOptions options{.rule = problem.rule,
                          .hints = decision.hints,
                          .resets = accumulators.resets(),
                          .skips_checks = decision.skips_checks};
    if (!is_sorted) options.only_keys = keys;
    for (int64_t number = 0; number < tiling.count(); ++number) {
      Block tile = tiling[number];
      narrow(tile, &Nest::updates, stretch);
      apply_tile(problem, decision, tile, accumulators, scratch, keys, options);
    }
  });
  return true;
}

template <Target target, Split split>
constexpr Strategy make(const char* name) {
  return {name, supports<target, split>, propose<target, split>,
          split == Split::by_tile ? run_by_tile<target> : run_by_key<target>, check<split>};
}

}  // namespace

constinit const Strategy direct = make<Target::self, Split::by_tile>("direct");
constinit const Strategy direct_by_key = make<Target::self, Split::by_key>("direct_by_key");
constinit const Strategy accumulated = make<Target::accumulators, Split::by_tile>("accumulated");
constinit const Strategy accumulated_by_key = make<Target::accumulators, Split::by_key>("accumulated_by_key");

}  // namespace tk::strategies

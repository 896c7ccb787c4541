#include <algorithm>

#include "dispatch/dispatch.hpp"
#include "kernels/keys.hpp"
#include "schedule/float_mode.hpp"
#include "schedule/machine.hpp"
#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"
#include "schedule/tiling.hpp"

namespace tk::schedule {
namespace {

/// Sorting or partitioning makes about this many times the work of updates that hit a cache, so it takes more tasks
/// than that to gain.
constexpr int64_t regrouping_cost = 3;

/// Sorting a key costs about what moving this many bytes does, so an update that moves fewer cannot repay it.
constexpr int64_t sort_cost_bytes = 4 * cache_line;

/// How many sets of accumulators `staged` needs to keep `tasks` busy, or 0 if they would cost more than they save.
int64_t staged_copies(const Work& work, int64_t tasks) {
  if (work.arg != nullptr || work.has_gaps) return 0;
  const int64_t planes = work.planes.positions();
  const int64_t stage = Accumulators(work, work.size, work.across.extent).bytes();
  // A stage is written and then read, so it must be smaller than half of what it saves.
  const auto small_beside = [](int64_t bytes, int64_t saved) { return bytes <= saved / 2; };

  if (planes < tasks && work.kernel->associative) {  // it saves all but one task from idling
    const int64_t copies = divide_up(tasks, planes);
    const bool cached = stage <= machine().shared_cache / 4;
    const int64_t plane_traffic = product(work.update_traffic(), work.along.extent);
    if (cached && small_beside(product(stage, copies), plane_traffic)) return copies;
  }
  // It saves the pass that checks the index.
  const int64_t keys =
      product(work.along.extent, work.has_rows() ? 1 : work.across.extent, work.planes_share_index() ? 1 : planes);
  // That pass is a plain read, twice as fast as the copies in and out.
  return work.needs_check && small_beside(product(stage, planes, 2), product(keys, work.index_bytes())) ? 1 : 0;
}

/// Whether `presorted` would be the choice if the index proved sorted.
bool worth_a_survey(const Work& work, int64_t tasks, int64_t copies) {
  constexpr int64_t runs_per_task = 4;  // runs are dealt out whole, so fewer are better cut up among copies
  if (!work.has_rows() || !work.planes_share_index() || !looks_sorted(work)) return false;
  return copies <= 1 || key_at(work.keys(), work.along.extent - 1) - key_at(work.keys(), 0) >= runs_per_task * tasks;
}

/// For an index that is not sorted.
Strategy choose(const Work& work, int64_t tasks, int64_t copies) {
  const Strategy by_tiles = copies > 0 ? Strategy::staged : Strategy::direct;
  if (!work.has_rows() || copies > 1) return by_tiles;

  const Medium medium = medium_for(work);
  const int64_t planes = work.planes.positions();
  const int64_t plane_bytes = product(work.size, work.row_bytes());
  const bool idle_tasks = planes < tasks;
  const bool one_sort = work.planes_share_index();
  if (medium == Medium::runs && (one_sort || idle_tasks)) return Strategy::grouped;

  // Rows that are only written can go out in order of destination, which memory likes best, at the price of one sort.
  const bool writes_only = work.kernel->overwrites && work.along.src == 0;
  const bool uncached = product(plane_bytes, planes) > machine().shared_cache;
  if (writes_only && uncached && one_sort && product(work.update_traffic(), planes) >= sort_cost_bytes)
    return Strategy::grouped;

  if (work.has_wide_rows()) {
    // While `self` stays in a cache, reading `src` in order beats meeting each destination once.
    const bool rereads_memory = !work.kernel->overwrites && plane_bytes > machine().shared_cache * 3 / 4;
    if (!idle_tasks) return rereads_memory && one_sort ? Strategy::grouped : by_tiles;
    // Tiles may leave a few tasks idle if the rows are shorter than a sort, or `self` is a quick hit.
    const bool sort_is_dear = work.row_bytes() < sort_cost_bytes || plane_bytes <= machine().shared_cache / 4;
    return sort_is_dear && !rereads_memory && tasks <= planes * regrouping_cost ? by_tiles : Strategy::grouped;
  }

  // Updates that miss the core's cache cost about what partitioning them does, and those that miss them all far more.
  const bool short_records = work.row_bytes() <= cache_line / 4;
  const int64_t cost =
      short_records && plane_bytes > (copies > 0 ? machine().shared_cache / 4 : 4 * machine().core_cache)
          ? 1
          : regrouping_cost;
  const bool misses_all = short_records && plane_bytes > machine().shared_cache && work.along.extent >= work.size / 4;
  if (planes > tasks || !(tasks > planes * cost || misses_all)) return by_tiles;
  const bool contiguous = work.across.extent == 1 || work.across.src == work.element_bytes;
  const bool partitions = contiguous && work.arg == nullptr && work.size <= most_partitioned_size;
  return partitions ? Strategy::partitioned : Strategy::grouped;
}

}  // namespace

Outcome scatter(Work& work, Context& context) {
  const DefaultFloatMode mode;
  const Machine& here = machine();
  const auto announce = [&](Strategy strategy) {
    if (here.observer != nullptr) here.observer(strategy);
  };
  arrange(work);
  // An index that is broadcast along the axis is checked once here, and not once per update by a strategy.
  if (work.along.index == 0 && !check_index(work, context.threads)) return Outcome::stray_index;
  // For so little work, choosing would take longer than any choice could save.
  if (work.traffic() < here.task_bytes / 16) {
    announce(Strategy::direct);
    return direct_and_small(work, context);
  }

  if (const Outcome outcome = collapse_index(work, context); outcome != Outcome::done) return outcome;
  if (work.kernel->overwrites) {
    fuse_short_rows(work);
    work.kernel = dispatch::mover(work.element_bytes).scatter;
  }
  const int64_t tasks = context.threads.tasks_for(work.traffic());
  const int64_t copies = staged_copies(work, tasks);
  bool sorted = false;
  if (worth_a_survey(work, tasks, copies)) {
    if (suits_trial(work) && presorted_on_trial(work, context)) {
      announce(Strategy::presorted);
      return Outcome::done;
    }
    if (context.scratch.failed()) return Outcome::out_of_memory;
    const kernels::Survey survey = survey_index(work, context.threads);
    if (!survey.in_range && work.needs_check) return Outcome::stray_index;
    work.needs_check = false;
    sorted = survey.in_range && survey.sorted;
  }

  const Strategy strategy = sorted ? Strategy::presorted : choose(work, tasks, copies);
  announce(strategy);
  switch (strategy) {
    case Strategy::staged:
      return staged(work, context, tasks, copies);
    case Strategy::presorted:
      clear_arg(work, context.threads);
      presorted(work, {work.keys(), nullptr, work.along.extent}, context.threads);
      return Outcome::done;
    case Strategy::grouped:
      return grouped(work, context);
    case Strategy::partitioned:
      return partitioned(work, context, tasks);
    case Strategy::direct:
      break;
  }
  return direct(work, context, tasks);
}

}  // namespace tk::schedule


#include <optional>

#include "dispatch/dispatch.hpp"
#include "kernels/keys.hpp"
#include "schedule/float_mode.hpp"
#include "schedule/machine.hpp"
#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"

namespace tk::schedule {
namespace {

/// Sorting or partitioning makes about this many times the work of updates that hit the shared cache, or the core's
/// own, so it takes more tasks than that to gain.
constexpr int64_t regrouping_cost = 3;
constexpr int64_t regrouping_cost_in_cache = 5;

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

/// Whether the index looks sorted, and has enough runs. They are dealt out whole, so a few are better cut up among
/// copies.
bool promises_runs(const Work& work, int64_t tasks, int64_t copies) {
  constexpr int64_t runs_per_task = 4;
  if (!work.planes_share_index() || !looks_sorted(work)) return false;
  return copies <= 1 || key_at(work.keys(), work.along.extent - 1) - key_at(work.keys(), 0) >= runs_per_task * tasks;
}

Strategy choose(const Work& work, int64_t tasks, int64_t copies, bool may_be_sorted) {
  const Strategy by_tiles = copies > 0 ? Strategy::staged : Strategy::direct;
  if (!work.has_rows()) return by_tiles;
  if (may_be_sorted && promises_runs(work, tasks, copies)) return Strategy::presorted;
  if (copies > 1) return by_tiles;

  const int64_t cache = machine().shared_cache;
  const int64_t planes = work.planes.positions();
  const bool idle_tasks = planes < tasks;
  const bool one_sort = work.planes_share_index();
  if (medium_for(work) == Medium::runs && (one_sort || idle_tasks)) return Strategy::grouped;

  // Rows that are only written can go out in order of destination, which memory likes best, at the price of one sort.
  const int64_t plane_bytes = target_bytes(work);
  const bool writes_only = work.kernel->overwrites && work.along.src == 0;
  const bool repays_sort = one_sort && product(work.update_traffic(), planes) >= sort_cost_bytes;
  if (writes_only && repays_sort && product(plane_bytes, planes) > cache) return Strategy::grouped;

  if (work.has_wide_rows()) {
    // While `self` stays in a cache, reading `src` in order beats meeting each destination once.
    const bool rereads_memory = !work.kernel->overwrites && plane_bytes > cache * 3 / 4;
    if (!idle_tasks) return rereads_memory && one_sort ? Strategy::grouped : by_tiles;
    // Tiles may leave a few tasks idle if the rows are shorter than a sort, or `self` is a quick hit.
    const bool sort_is_dear = work.row_bytes() < sort_cost_bytes || plane_bytes <= cache / 4;
    return sort_is_dear && !rereads_memory && tasks <= planes * regrouping_cost ? by_tiles : Strategy::grouped;
  }

  // Partitioning a short record costs about what a slow hit in the shared cache does, and far less than a miss.
  const bool short_records = work.row_bytes() <= cache_line / 4;
  const int64_t cost = short_records && plane_bytes > cache / 4 ? 1
                       : plane_bytes > machine().core_cache     ? regrouping_cost
                                                                : regrouping_cost_in_cache;
  const bool misses_all = short_records && plane_bytes > cache && work.along.extent >= work.size / 4;
  if (planes > tasks || !(tasks > planes * cost || misses_all)) return by_tiles;
  const bool contiguous = work.across.extent == 1 || work.across.src == work.element_bytes;
  // Beyond half a line, sorting a row's position costs less than moving the row.
  const bool partitions =
      contiguous && work.row_bytes() <= cache_line / 2 && work.arg == nullptr && work.size <= most_partitioned_size;
  return partitions ? Strategy::partitioned : Strategy::grouped;
}

/// Nothing, if the strategy declines.
std::optional<Outcome> run(Strategy strategy, Work& work, Context& context, int64_t tasks, int64_t copies) {
  switch (strategy) {  // clang-format off
    case Strategy::staged:      return staged(work, context, tasks, copies);
    case Strategy::presorted:   return presorted_if_sorted(work, context);
    case Strategy::grouped:     return grouped(work, context);
    case Strategy::partitioned: return partitioned(work, context, tasks);
    case Strategy::direct:      break;
  }  // clang-format on
  return direct(work, context, tasks);
}

Outcome announce(Strategy strategy, Outcome outcome) {
  if (const auto observer = machine().observer; observer != nullptr) observer(strategy);
  return outcome;
}

}  // namespace

Outcome scatter(Work& work, Context& context) {
  const DefaultFloatMode mode;
  arrange(work);
  // An index that is broadcast along the axis is checked once here, and not once per update by a strategy.
  if (work.along.index == 0 && !check_index(work, context.threads)) return Outcome::stray_index;
  // For so little work, choosing would take longer than any choice could save.
  if (work.traffic() < machine().task_bytes / 16) return announce(Strategy::direct, direct_and_small(work, context));

  if (const Outcome outcome = collapse_index(work, context); outcome != Outcome::done) return outcome;
  if (work.kernel->overwrites) {
    fuse_short_rows(work);
    work.kernel = dispatch::mover(work.element_bytes).scatter;
  }
  const int64_t tasks = context.threads.tasks_for(work.traffic());
  const int64_t copies = staged_copies(work, tasks);
  // `presorted` alone may decline.
  for (bool may_be_sorted = true;; may_be_sorted = false) {
    const Strategy strategy = choose(work, tasks, copies, may_be_sorted);
    if (const auto outcome = run(strategy, work, context, tasks, copies)) return announce(strategy, *outcome);
  }
}

}  // namespace tk::schedule

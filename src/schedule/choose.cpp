#include <algorithm>

#include "schedule/float_mode.hpp"
#include "schedule/machine.hpp"
#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"
#include "schedule/tiling.hpp"

namespace tk::schedule {
namespace {

/// From here on, a row read out of order wastes little of its cache lines, and its sort costs little beside it.
constexpr int64_t wide_row = 2 * cache_line;

/// Partitioning is about this many times the work of updates that hit a cache, so it takes more tasks to gain from it.
constexpr int64_t partition_cost = 3;

/// How many sets of accumulators `staged` needs to keep `tasks` busy, or 0 if they would cost more than they save.
int64_t staged_copies(const Work& work, int64_t tasks) {
  if (work.arg != nullptr || work.has_gaps) return 0;
  const int64_t planes = work.planes.positions();
  const int64_t stage = Accumulators(work, work.size, work.across.extent).bytes();
  // A stage is written and read again, so it must be small beside what it saves.
  const auto small_beside = [](int64_t bytes, int64_t saved) { return bytes <= saved / 4; };

  if (planes < tasks && work.kernel->associative) {  // it saves all but one task from idling
    const int64_t copies = divide_up(tasks, planes);
    const bool cached = stage <= machine().shared_cache / 4;
    if (cached && small_beside(product(stage, copies), product(work.update_traffic(), work.along.extent)))
      return copies;
  }
  // It saves the pass that checks the index.
  const int64_t keys =
      product(work.along.extent, work.has_rows() ? 1 : work.across.extent, work.planes_share_index() ? 1 : planes);
  return work.needs_check && small_beside(product(stage, planes), product(keys, work.index_bytes())) ? 1 : 0;
}

Strategy choose(const Work& work, int64_t tasks, bool sorted, int64_t copies) {
  const Strategy by_tiles = copies > 0 ? Strategy::staged : Strategy::direct;
  if (sorted) {
    // Runs are dealt out whole, so a few of them are better cut up, where the kernel allows that.
    const int64_t span = raw_key(work.keys(), work.along.extent - 1) - raw_key(work.keys(), 0);
    return copies > 1 && span < 4 * tasks ? Strategy::staged : Strategy::presorted;
  }
  if (!work.has_rows() || copies > 1) return by_tiles;

  const Medium medium = medium_for(work);
  const int64_t planes = work.planes.positions();
  const int64_t plane_bytes = product(work.size, work.row_bytes());
  const bool idle_tasks = planes < tasks;
  const bool one_sort = work.planes_share_index();
  if (medium == Medium::runs && (one_sort || idle_tasks)) return Strategy::grouped;

  if (work.row_bytes() >= wide_row) {
    const bool rereads_self = !work.kernel->overwrites && plane_bytes > machine().core_cache;
    return idle_tasks || (one_sort && rereads_self) ? Strategy::grouped : by_tiles;
  }

  const bool misses_cache = plane_bytes > machine().shared_cache / 2;
  const bool worth_dealing =
      tasks > planes * partition_cost || (misses_cache && (idle_tasks || work.along.extent >= work.size / 4));
  if (!worth_dealing || planes > tasks) return by_tiles;
  const bool contiguous = work.across.extent == 1 || work.across.src == work.element_bytes;
  const bool partitions = contiguous && work.arg == nullptr && work.size <= most_partitioned_size;
  return partitions ? Strategy::partitioned : Strategy::grouped;
}

}  // namespace

Outcome scatter(Work& work, Context& context) {
  const DefaultFloatMode mode;
  const auto announce = [observer = machine().observer](Strategy strategy) {
    if (observer != nullptr) observer(strategy);
  };
  arrange(work);
  // An index that is broadcast along the axis is checked once here, and not once per update by a strategy.
  if (work.along.index == 0 && !check_index(work, context.threads)) return Outcome::stray_index;
  // For so little work, choosing would take longer than any choice could save.
  if (work.traffic() < machine().task_bytes / 16) {
    announce(Strategy::direct);
    return direct(work, context, 1);
  }

  if (const Outcome outcome = collapse_index(work, context); outcome != Outcome::done) return outcome;
  bool sorted = work.has_rows() && work.planes_share_index() && looks_sorted(work);
  if (sorted) {
    const kernels::Survey survey = survey_index(work, context.threads);
    if (!survey.in_range && work.needs_check) return Outcome::stray_index;
    work.needs_check = false;
    sorted = survey.in_range && survey.sorted;
  }

  const int64_t tasks = context.threads.tasks_for(work.traffic());
  const int64_t copies = staged_copies(work, tasks);
  const Strategy strategy = choose(work, tasks, sorted, copies);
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

#include <algorithm>
#include <cmath>

#include "kernels/keys.hpp"
#include "schedule/copy.hpp"
#include "schedule/hints.hpp"
#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"

namespace tk::schedule {
namespace {

/// The end of a run is a mispredicted branch, which costs about as much as this many narrow updates.
constexpr int64_t short_run = 16;

/// Where one task's share ends and the next begins: before `column` of the `run` of one destination. Updates are
/// counted through all the planes.
struct Cut {
  Range run;
  int64_t column;
};

/// The first position in `range` for which `before` fails.
template <class Before>
int64_t bisect(Range range, Before before) {
  while (range.size() > 0) {
    const int64_t middle = range.begin + range.size() / 2;
    range = before(middle) ? Range{middle + 1, range.end} : Range{range.begin, middle};
  }
  return range.begin;
}

/// A run cannot be cut between its updates, as their order would be lost. A short one goes whole to the next task, and
/// a hot one is cut between its columns, in the same proportion.
Cut cut_before(const Work& work, const Order& order, int64_t tasks, int64_t task) {
  const int64_t total = order.count * work.planes.positions();
  const int64_t ideal = share(total, tasks, task).begin;
  if (ideal == 0 || ideal == total) return {{ideal, ideal}, 0};
  const int64_t within = ideal % order.count;
  const int64_t key = key_at(order.keys, within);
  const Range run{bisect({0, within}, [&](int64_t i) { return key_at(order.keys, i) < key; }),
                  bisect({within, order.count}, [&](int64_t i) { return key_at(order.keys, i) == key; })};
  int64_t column = 0;
  if (run.size() > total / tasks / 16) {
    const int64_t granule = cache_line / work.element_bytes;
    const int64_t granules = divide_up(work.across.extent, granule);
    const double part = static_cast<double>(within - run.begin) / static_cast<double>(run.size());
    column = std::min<int64_t>(granule * std::lround(part * static_cast<double>(granules)), work.across.extent);
  }
  return {{ideal - within + run.begin, ideal - within + run.end}, column};
}

/// Where runs are short, plain updates are faster. But of wide rows that overwrite each other, a run moves only one.
bool plain_updates_win(const Work& work, const Order& order) {
  const int64_t span = key_at(order.keys, order.count - 1) - key_at(order.keys, 0);
  const bool src_in_order = order.positions == nullptr || work.along.src == 0;
  const bool moves_rows = work.kernel->overwrites && work.row_bytes() > cache_line;
  return src_in_order && work.arg == nullptr && updates_suffice(work) && !moves_rows && order.count / short_run < span;
}

/// A single column of long runs, whose index is as much to read as its `src`.
bool suits_trial(const Work& work) {
  return work.across.extent == 1 && work.planes.empty() && work.arg == nullptr && !work.has_gaps &&
         work.size <= work.along.extent / short_run;
}

/// Works on a copy of `self`, and checks the index as it goes. False if that is out of order or memory is short.
bool presorted_on_trial(const Work& work, Context& context) {
  const Order order{work.keys(), nullptr, work.along.extent};
  const int64_t tasks = context.threads.tasks_for(work.traffic());
  auto* const starts = context.scratch.take<int64_t>(tasks + 1);
  std::byte* const trial = context.scratch.take(work.size * work.element_bytes);
  if (context.scratch.failed()) return false;

  // Each task may write from its first key to below the next task's, so even a false guess makes no two meet.
  const auto key_or_size = [&](int64_t i) { return i < order.count ? key_at(order.keys, i) : work.size; };
  for (int64_t task = 0; task <= tasks; ++task) {
    starts[task] = cut_before(work, order, tasks, task).run.begin;
    if (task > 0 && (starts[task] < starts[task - 1] || key_or_size(starts[task]) < key_or_size(starts[task - 1])))
      return false;
  }
  copy_line(trial, work.self, work.element_bytes, {work.size, work.element_bytes, 0, work.along.self, 0},
            context.threads);
  const bool in_order = context.threads.all(tasks, [&](int64_t task) {
    kernels::Updates mine = slice(work.tile(0).updates, {starts[task], starts[task + 1]});
    mine.keys.size = key_or_size(starts[task + 1]);
    return work.kernel->reduce_runs({{trial, work.element_bytes}, {}, {}}, {mine}, work.rule);
  });
  if (in_order)
    copy_line(work.self, trial, work.element_bytes, {work.size, work.along.self, 0, work.element_bytes, 0},
              context.threads);
  return in_order;
}

}  // namespace

void presorted(const Work& work, const Order& order, const Threads& threads) {
  if (order.count == 0) return;
  const bool plain = plain_updates_win(work, order);
  kernels::Hints hints = hints_for(work);
  // Destinations that come in order and close together are the hardware's to prefetch.
  if (plain && work.size * work.row_bytes() / cache_line < order.count) hints = {.stream = hints.stream};
  const auto apply = [&](Range updates, Range columns) {
    if (columns.size() == 0) return;
    for_each_line(updates, order.count, [&](int64_t plane, Range part) {
      const Tile tile = work.tile(plane, columns);
      const kernels::Updates rows{from_row(order.keys, part.begin), tile.updates.src, part.size(), columns.size()};
      if (plain) {
        work.kernel->update({tile.self, {}, hints}, {rows.keys, from_row(rows.src, part.begin), rows.count, rows.width},
                            work.rule);
      } else if (order.positions == nullptr) {
        work.kernel->reduce_runs({tile.self, tile.arg, hints}, {rows, nullptr, part.begin}, work.rule);
      } else {
        work.kernel->reduce_runs({tile.self, tile.arg, hints}, {rows, order.positions + part.begin * order.keys.row},
                                 work.rule);
      }
    });
  };

  const int64_t width = work.across.extent;
  const int64_t tasks = threads.tasks_for(product(work.update_traffic(), order.count, work.planes.positions()));
  threads.run(tasks, [&](int64_t task) {
    const Cut first = cut_before(work, order, tasks, task);
    const Cut last = cut_before(work, order, tasks, task + 1);
    if (first.run.begin == last.run.begin) return apply(last.run, {first.column, last.column});
    apply(first.run, {first.column, width});
    apply({first.run.end, last.run.begin}, {0, width});
    apply(last.run, {0, last.column});
  });
}

std::optional<Outcome> presorted_if_sorted(Work& work, Context& context) {
  if (suits_trial(work) && presorted_on_trial(work, context)) return Outcome::done;
  if (context.scratch.failed()) return Outcome::out_of_memory;
  const kernels::Survey survey = survey_index(work, context.threads, /*order=*/true);
  if (!survey.in_range && work.needs_check) return Outcome::stray_index;
  work.needs_check = false;
  if (!survey.in_range || !survey.sorted) return std::nullopt;
  clear_arg(work, context.threads);
  presorted(work, {work.keys(), nullptr, work.along.extent}, context.threads);
  return Outcome::done;
}

}  // namespace tk::schedule

#include <algorithm>

#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"

namespace tk::schedule {
namespace {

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
  const int64_t key = raw_key(order.keys, within);
  const Range run{bisect({0, within}, [&](int64_t i) { return raw_key(order.keys, i) < key; }),
                  bisect({within, order.count}, [&](int64_t i) { return raw_key(order.keys, i) == key; })};
  int64_t column = 0;
  if (run.size() > total / tasks / 16) {
    const int64_t granule = cache_line / work.element_bytes;
    const int64_t granules = divide_up(work.across.extent, granule);
    const double part = static_cast<double>(within - run.begin) / static_cast<double>(run.size());
    column = std::min(granule * static_cast<int64_t>(part * static_cast<double>(granules) + 0.5), work.across.extent);
  }
  return {{ideal - within + run.begin, ideal - within + run.end}, column};
}

/// The end of a run is a mispredicted branch. Where that comes often and rows are narrow, plain updates are faster.
bool plain_updates_win(const Work& work, const Order& order) {
  constexpr int64_t short_run = 16;
  const int64_t span = raw_key(order.keys, order.count - 1) - raw_key(order.keys, 0);
  return order.positions == nullptr && work.arg == nullptr && updates_suffice(work) && work.row_bytes() <= cache_line &&
         order.count / short_run < span;
}

}  // namespace

void presorted(const Work& work, const Order& order, const Threads& threads) {
  if (order.count == 0) return;
  const kernels::Hints hints = hints_for(work);
  const bool plain = plain_updates_win(work, order);
  const auto apply = [&](Range updates, Range columns) {
    if (columns.size() == 0) return;
    for_each_line(updates, order.count, [&](int64_t plane, Range part) {
      const Tile tile = work.tile(plane, columns);
      const int64_t skipped = part.begin * order.keys.row;
      kernels::Runs runs{{order.keys, tile.updates.src, part.size(), columns.size()}};
      runs.updates.keys.data += skipped;
      if (order.positions != nullptr) {
        runs.positions = order.positions + skipped;
      } else {
        runs.first_position = part.begin;
      }
      if (plain) {
        work.kernel->update({tile.self, tile.arg, {}}, slice(tile.updates, part), work.rule);
      } else {
        work.kernel->reduce_runs({tile.self, tile.arg, hints}, runs, work.rule);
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

}  // namespace tk::schedule

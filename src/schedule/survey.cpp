#include "schedule/survey.hpp"

#include <atomic>

#include "dispatch/dispatch.hpp"
#include "kernels/keys.hpp"
#include "schedule/machine.hpp"

namespace tk::schedule {
namespace {

/// Random keys pass this many samples in order about never.
constexpr int64_t samples = 16;

int64_t sample(int64_t count, int64_t number) { return share(count - 1, samples - 1, number).begin; }

void add_if_varying(Axes& axes, const Axis& axis) {
  if (axis.index != 0) axes.push_back({axis.extent, 0, axis.index, 0, 0});
}

bool sampled_rows_repeat(const Work& work) {
  const kernels::Keys keys = work.keys();
  for (int64_t number = 0; number < samples; ++number) {
    const int64_t row = sample(work.along.extent, number);
    if (key_at(keys, row) != key_at(keys, row, work.across.extent - 1)) return false;
  }
  return true;
}

}  // namespace

kernels::Survey survey_index(const Work& work, const Threads& threads, bool order) {
  Axes lines;
  add_if_varying(lines, work.across);
  for (const Axis& axis : work.planes) add_if_varying(lines, axis);
  const bool single_line = lines.empty();
  Axis line = {work.along.index != 0 ? work.along.extent : 1, 0, work.along.index, 0, 0};
  if (!single_line) {
    add_if_varying(lines, line);
    lines.simplify();
    line = lines.take(lines.begin());
  }

  const auto survey = dispatch::table().survey;
  const int64_t total = line.extent * lines.positions();
  const int64_t tasks = threads.tasks_for(product(total, work.index_bytes()));
  std::atomic<bool> sorted = single_line;
  const bool in_range = threads.all(tasks, [&](int64_t task) {
    kernels::Survey all;
    for_each_line(share(total, tasks, task), line.extent, [&](int64_t number, Range part) {
      kernels::Keys keys = work.keys(lines.offsets(number).index + part.begin * line.index);
      keys.row = line.index;
      // One more, so that the order is seen across the seam between tasks.
      const kernels::Survey found = survey(keys, std::min(part.end + 1, line.extent) - part.begin, order);
      all = {all.in_range && found.in_range, all.sorted && found.sorted};
    });
    if (!all.sorted) sorted.store(false, std::memory_order_relaxed);
    return all.in_range;
  });
  return {in_range, sorted.load(std::memory_order_relaxed)};
}

bool check_index(Work& work, const Threads& threads) {
  if (work.needs_check && !survey_index(work, threads, /*order=*/false).in_range) return false;
  work.needs_check = false;
  return true;
}

bool looks_sorted(const Work& work) {
  const kernels::Keys keys = work.keys();
  int64_t previous = 0;
  for (int64_t number = 0; number < samples; ++number) {
    const int64_t key = key_at(keys, sample(work.along.extent, number));
    if (key < previous) return false;
    previous = key;
  }
  return true;
}

Outcome collapse_index(Work& work, Context& context) {
  // Below the size of a task, looking costs more than rows would save.
  if (work.across.index != work.index_bytes() || work.traffic() < machine().task_bytes || !sampled_rows_repeat(work)) {
    return Outcome::done;
  }
  const int64_t rows = work.along.index != 0 ? work.along.extent : 1;
  Axes planes;
  for (const Axis& axis : work.planes) add_if_varying(planes, axis);
  const int64_t total = rows * planes.positions();
  auto* const values = context.scratch.take<int64_t>(total);
  if (context.scratch.failed()) return Outcome::out_of_memory;

  const auto collapse = dispatch::table().collapse;
  const int64_t tasks = context.threads.tasks_for(product(total, work.across.extent, work.index_bytes()));
  const bool repeats = context.threads.all(tasks, [&](int64_t task) {
    bool same = true;
    for_each_line(share(total, tasks, task), rows, [&](int64_t plane, Range part) {
      const kernels::Keys keys = work.keys(planes.offsets(plane).index + part.begin * work.along.index);
      same = same && collapse(keys, part.size(), work.across.extent, values + plane * rows + part.begin);
    });
    return same;
  });
  if (!repeats) return Outcome::done;

  work.index = reinterpret_cast<const std::byte*>(values);
  work.wide_index = true;
  work.across.index = 0;
  int64_t stride = sizeof(int64_t);
  const auto pack = [&](Axis& axis) {
    if (axis.index == 0) return;
    axis.index = stride;
    stride *= axis.extent;
  };
  pack(work.along);
  for (Axis& axis : work.planes) pack(axis);
  return Outcome::done;
}

}  // namespace tk::schedule

#include "passes/share.hpp"

#include <algorithm>

namespace tk::passes {
namespace {

using kernels::Strided;

int64_t start_of(const Groups& groups, int64_t group) { return group == 0 ? 0 : common_key_at(groups.ends, group - 1); }

int64_t bytes_of_row(const Walk& walk) {
  return product(walk.operands.planes, walk.operands.columns, walk.operands.depth, walk.element_bytes);
}

/// Each update is one unit of work, and so is each group, for the row that it writes.
int64_t work_of(const Groups& groups) { return groups.updates + groups.count; }

/// A place in the work: before `group`, or if that is a hub, after `done` of its updates' worth.
struct Cut {
  int64_t group;
  int64_t done;
};

Cut cut_at(const Groups& groups, int64_t work, int64_t shortest_hub) {
  const int64_t group = bisect({0, groups.count}, [&](int64_t g) { return start_of(groups, g + 1) + g < work; });
  if (group == groups.count) return {group, 0};
  const int64_t start = start_of(groups, group);
  return {group, start_of(groups, group + 1) - start < shortest_hub ? 0 : work - start - group};
}

/// Walks some of the updates of one group.
void walk_updates(const Walk& walk, const Groups& groups, int64_t group, Range updates) {
  if (updates.size() == 0) return;
  const int64_t start = start_of(groups, group);
  const int64_t key = groups.keys.data != nullptr ? common_key_at(groups.keys, group) : group;
  const int64_t end = start + updates.end;
  Groups part = groups;
  part.keys = {reinterpret_cast<const std::byte*>(&key), sizeof(key)};
  part.ends = {reinterpret_cast<const std::byte*>(&end), sizeof(end)};
  walk_groups(walk, part, {0, 1}, start + updates.begin);
}

/// Walks the same share of one group's planes or columns as `updates` are of its updates. The cuts are whole cache
/// lines apart, since tasks that shared a line would each have to fetch it.
void walk_columns(Walk walk, const Groups& groups, int64_t group, Range updates) {
  GroupOperands& operands = walk.operands;
  const int64_t start = start_of(groups, group);
  const bool by_planes = operands.planes > 1;
  const int64_t extent = by_planes ? operands.planes : operands.columns;
  const int64_t granule = divide_up(cache_line, walk.element_bytes * (by_planes ? operands.columns : 1));
  const double halves_per_update =
      2 * static_cast<double>(divide_up(extent, granule)) / static_cast<double>(start_of(groups, group + 1) - start);
  const auto nearest_cut = [&](int64_t update) {
    return std::min((static_cast<int64_t>(static_cast<double>(update) * halves_per_update) + 1) / 2 * granule, extent);
  };
  const Range mine{nearest_cut(updates.begin), nearest_cut(updates.end)};
  if (mine.size() == 0) return;
  narrow(operands, by_planes ? mine : Range{0, 1}, by_planes ? Range{0, operands.columns} : mine);
  walk_groups(walk, groups, {group, group + 1}, start);
}

/// A task's work is some whole groups, and at either end perhaps a share of a hub: a group so long that leaving it to
/// one task would keep another waiting.
void walk_share(const Walk& walk, const Groups& groups, Range work, bool has_independent_updates, int64_t hub_bytes) {
  if (work.size() == work_of(groups)) return walk_groups(walk, groups, {0, groups.count}, 0);
  const auto walk_hub = [&](int64_t group, Range updates) {
    has_independent_updates ? walk_updates(walk, groups, group, updates) : walk_columns(walk, groups, group, updates);
  };
  const int64_t shortest_hub = hub_bytes / bytes_of_row(walk) + 1;
  Cut begin = cut_at(groups, work.begin, shortest_hub);
  const Cut end = cut_at(groups, work.end, shortest_hub);
  if (begin.done != 0) {
    const int64_t length = start_of(groups, begin.group + 1) - start_of(groups, begin.group);
    walk_hub(begin.group, {begin.done, begin.group == end.group ? end.done : length});
    if (begin.group++ == end.group) return;
  }
  walk_groups(walk, groups, {begin.group, end.group}, start_of(groups, begin.group));
  if (end.done != 0) walk_hub(end.group, {0, end.done});
}

}  // namespace

void SharedWalk::arrange() {
  GroupOperands& operands = walk.operands;
  outer.simplify();
  const auto step_of = [](const Axis& axis) { return std::abs(axis.stride[role::by_source]); };
  const Axis* best =
      std::find_if(outer.begin(), outer.end(), [&](const Axis& axis) { return step_of(axis) == walk.element_bytes; });
  if (best == outer.end() && !outer.empty() && step_of(*outer.begin()) < std::abs(operands.by_source.row))
    best = outer.begin();
  const Axis columns = outer.take(best);
  const Axis planes = outer.take(outer.begin());
  operands.columns = columns.extent;
  operands.planes = planes.extent;
  set_strides(operands, &Strided::column, columns);
  set_strides(operands, &Strided::plane, planes);
}

int64_t SharedWalk::row_bytes() const { return product(bytes_of_row(walk), outer.positions()); }

void SharedWalk::run(const Groups& groups, int64_t tasks, const Threads& threads) const {
  const GroupOperands& all = walk.operands;
  const Machine& machine = threads.machine();
  // Planes that go together share the listing of each window, and the cache.
  const int64_t together =
      all.planes == 1 || walk.has_inner_planes()
          ? all.planes
          : std::clamp<int64_t>(machine.core_cache / 2 / (std::abs(all.by_source.plane) + 1), 1, all.planes);
  const int64_t bands = divide_up(all.planes, together);
  const int64_t work = work_of(groups);
  if (work == 0) return;
  threads.run(tasks, [&](int64_t task) {
    for_each_line(share(bands * outer.positions() * work, tasks, task), work, [&](int64_t tile, Range mine) {
      Walk part = walk;
      const Offsets offsets = outer.offsets(tile / bands);
      part.operands.by_destination.data += offsets[role::by_destination];
      part.operands.by_source.data += offsets[role::by_source];
      part.operands.by_update.data += offsets[role::by_update];
      part.operands.arg.data += offsets[role::arg];
      const int64_t plane = tile % bands * together;
      narrow(part.operands, {plane, std::min(plane + together, all.planes)}, {0, all.columns});
      walk_share(part, groups, mine, has_independent_updates, machine.task_bytes / 4);
    });
  });
}

}  // namespace tk::passes

#include "passes/groups.hpp"

#include <cassert>

#include "dispatch/dispatch.hpp"
#include "passes/updates.hpp"

namespace tk::passes {
namespace {

constexpr int64_t batch = groups_per_batch;

struct Batch {
  int64_t count;
  int64_t keys[batch];
  int64_t bounds[batch + 1];
};

/// The group that holds an update.
int64_t group_of(const Groups& groups, int64_t update) {
  return bisect({0, groups.count}, [&](int64_t group) { return common_key_at(groups.ends, group) <= update; });
}

int64_t key_of_group(const Groups& groups, int64_t group) {
  return groups.keys.data != nullptr ? common_key_at(groups.keys, group) : group;
}

/// Takes the groups that are not empty from number `group` on, up to the update `end`, and moves `group` past them.
void take_groups(const Groups groups, int64_t& group, int64_t end, Batch& into) {
  int64_t count = 0;
  int64_t next = group;
  for (int64_t reached = into.bounds[0]; count < batch && reached < end; ++next) {
    const int64_t group_end = common_key_at(groups.ends, next);
    into.keys[count] = key_of_group(groups, next);
    into.bounds[count + 1] = group_end;
    count += int64_t{group_end != reached};
    reached = group_end;
  }
  group = next;
  into.count = count;
}

/// Takes the runs of equal keys from `into.bounds[0]` on, up to the update `end`. It asks for the `values` that they
/// will read, so that memory serves both streams at once.
template <class Index>
void take_runs(const Keys keys, int64_t end, const std::byte* values, int64_t value_stride, Batch& into) {
  constexpr int64_t keys_ahead = 256;
  int64_t count = 0;
  int64_t i = into.bounds[0];
  int64_t key = kernels::key_at<Index>(keys, i);
  // Where a run ends is a coin toss for a branch, so each update is noted as the end, and the next may replace it.
  const auto step = [&] {
    const int64_t next = kernels::key_at<Index>(keys, ++i);
    into.keys[count] = key;
    into.bounds[count + 1] = i;
    count += int64_t{next != key};
    key = next;
  };
  while (count + run_leap <= batch && i + run_leap < end) {
    int64_t differences = 0;
#pragma GCC unroll 8
    for (int64_t n = 1; n <= run_leap; ++n) differences |= kernels::key_at<Index>(keys, i + n) ^ key;
    compiler::prefetch(values + i * value_stride);
    compiler::prefetch(keys.data + std::min(i + keys_ahead, end) * keys.stride);
    if (differences == 0) {
      i += run_leap;
      continue;
    }
#pragma GCC unroll 8
    for (int64_t n = 0; n < run_leap; ++n) step();
  }
  if (i + run_leap >= end) {
    while (count < batch && i + 1 < end) step();
    if (count < batch) {
      into.keys[count] = key;
      into.bounds[++count] = end;
    }
  }
  into.count = count;
}

/// Of a move's group, the last update alone counts.
[[gnu::noinline]] void move_last_rows(const kernels::Kernel& kernel, const Block& tile, const Groups& groups,
                                      const Batch& segments, const kernels::Hints& hints) {
  int64_t targets[batch];
  int64_t values[batch];
  for (int64_t s = 0; s < segments.count; ++s) {
    const int64_t last = segments.bounds[s + 1] - 1;
    targets[s] = segments.keys[s] * tile.destinations.stride[op::target];
    values[s] =
        (groups.sources.data != nullptr ? common_key_at(groups.sources, last) : last) * tile.updates.stride[op::values];
  }
  for (int64_t plane = 0; plane < tile.planes.extent; ++plane) {
    const auto rows = [&](op::Operand operand, const int64_t* offsets, bool prefetch) {
      return kernels::RowSet{tile.data[operand] + plane * tile.planes.stride[operand], offsets,
                             tile.columns.stride[operand], prefetch};
    };
    (has_vector_rows(kernel, tile) ? kernel.listed_rows : kernel.listed_columns)(
        {rows(op::target, targets, hints.prefetch_target && !hints.prefetch_values),
         rows(op::values, values, hints.prefetch_values), segments.count, tile.columns.extent, hints.stream});
  }
}

void fill_destinations(const Problem& problem, const Block& tile, Range keys) {
  if (keys.size() == 0) return;
  const auto fill = [&](op::Operand operand, const void* element, int64_t element_bytes) {
    const auto alone = [&](const Axis& axis) { return Axis{axis.extent, {axis.stride[operand]}}; };
    Block block{{alone(tile.planes), alone(tile.destinations), alone(tile.columns)}};
    block.data[op::target] = tile.data[operand];
    block.data[op::values] = static_cast<std::byte*>(const_cast<void*>(element));
    narrow(block, &Nest::updates, keys);
    dispatch::copy_kernels().copy[dispatch::width_number(element_bytes)](block, {});
  };
  fill(op::target, problem.empty_value, problem.element_bytes());
  constexpr int64_t no_winner = -1;
  if (problem.kernel->has_arg) fill(op::arg, &no_winner, sizeof(no_winner));
}

}  // namespace

int64_t group_start(const Groups& groups, int64_t update) {
  if (update == 0 || update == groups.updates) return update;
  if (groups.ends.data != nullptr) {
    const int64_t group = group_of(groups, update);
    return group == 0 ? 0 : common_key_at(groups.ends, group - 1);
  }
  const int64_t key = key_at(groups.keys, update);
  return bisect({0, update}, [&](int64_t i) { return key_at(groups.keys, i) < key; });
}

bool reduce_groups(const Problem& problem, const Block& tile, const Groups& groups, Range part,
                   const kernels::Hints& hints, Range allowed) {
  const kernels::Kernel& kernel = *problem.kernel;
  const bool has_ends = groups.ends.data != nullptr;
  const bool fills = problem.empty_value != nullptr && part.size() != 0;
  assert((tile.columns.stride[op::index] == 0 || tile.columns.extent == 1) && (has_ends || !fills));
  const bool streamed = groups.sources.data == nullptr && tile.columns.extent == 1 && !kernel.overwrites;
  int64_t group = has_ends ? group_of(groups, part.begin) : 0;
  // Whoever has a group fills the gap before it.
  int64_t unwritten = fills && part.begin != 0 ? key_of_group(groups, group_of(groups, part.begin - 1)) + 1 : 0;

  Batch segments;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (segments.bounds[0] = part.begin; segments.bounds[0] < part.end;
       segments.bounds[0] = segments.bounds[segments.count]) {
    if (has_ends) {
      take_groups(groups, group, part.end, segments);
    } else {
      kernels::with_any_index(groups.keys.type, [&]<class Index>(Index) {
        take_runs<Index>(groups.keys, part.end, tile.data[op::values], streamed ? tile.updates.stride[op::values] : 0,
                         segments);
      });
    }
    for (int64_t s = 0; s < segments.count && allowed.end != any_key.end; allowed.begin = segments.keys[s++] + 1) {
      if (segments.keys[s] < allowed.begin || segments.keys[s] >= allowed.end) return false;
    }
    if (kernel.overwrites) {
      move_last_rows(kernel, tile, groups, segments, hints);
    } else {
      kernel.reduce_segments(
          tile, {segments.keys, segments.bounds, segments.count, groups.sources, groups.positions, groups.updates - 1},
          problem.rule, hints);
    }
    for (int64_t s = 0; fills && s < segments.count; unwritten = segments.keys[s++] + 1)
      fill_destinations(problem, tile, {unwritten, segments.keys[s]});
  }
  if (fills && part.end == groups.updates) fill_destinations(problem, tile, {unwritten, problem.size()});
  return true;
}

}  // namespace tk::passes

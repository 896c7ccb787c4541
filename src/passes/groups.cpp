#include "passes/groups.hpp"

#include <cassert>

#include "passes/convert.hpp"
#include "passes/walk.hpp"

namespace tk::passes {
namespace {

constexpr int64_t batch = groups_per_batch;

struct Batch {
  int64_t count;
  int64_t keys[batch];
  int64_t bounds[batch + 1];
};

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
                                      const Batch& runs, const kernels::Hints& hints) {
  int64_t targets[batch];
  int64_t values[batch];
  for (int64_t s = 0; s < runs.count; ++s) {
    const int64_t last = runs.bounds[s + 1] - 1;
    targets[s] = runs.keys[s] * tile.destinations.stride[op::target];
    values[s] =
        (groups.sources.data != nullptr ? common_key_at(groups.sources, last) : last) * tile.updates.stride[op::values];
  }
  for (int64_t plane = 0; plane < tile.planes.extent; ++plane) {
    const auto rows = [&](op::Operand operand, const int64_t* offsets, bool prefetch) {
      return kernels::RowSet{tile.data[operand] + plane * tile.planes.stride[operand], offsets,
                             tile.columns.stride[operand], prefetch};
    };
    const kernels::ListLoop move = tile.conversion != nullptr      ? tile.conversion->rows
                                   : has_vector_rows(kernel, tile) ? kernel.listed_rows
                                                                   : kernel.listed_columns;
    move({rows(op::target, targets, hints.prefetch_target && !hints.prefetch_values),
          rows(op::values, values, hints.prefetch_values), runs.count, tile.columns.extent, hints.stream});
  }
}

}  // namespace

int64_t group_start(const Groups& groups, int64_t update) {
  if (update == 0 || update == groups.updates) return update;
  const int64_t key = key_at(groups.keys, update);
  return bisect({0, update}, [&](int64_t i) { return key_at(groups.keys, i) < key; });
}

bool reduce_groups(const Problem& problem, const Block& tile, const Groups& groups, Range part,
                   const kernels::Hints& hints, Range allowed) {
  const kernels::Kernel& kernel = *problem.kernel;
  assert((tile.columns.stride[op::index] == 0 || tile.columns.extent == 1) && groups.ends.data == nullptr);
  const bool streamed = groups.sources.data == nullptr && tile.columns.extent == 1 && !kernel.overwrites;
  const Walk walk = walk_of(problem, tile, hints);
  Batch runs;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  Groups found = groups;
  found.keys = {reinterpret_cast<const std::byte*>(runs.keys), sizeof(int64_t)};
  found.ends = {reinterpret_cast<const std::byte*>(runs.bounds + 1), sizeof(int64_t)};
  for (runs.bounds[0] = part.begin; runs.bounds[0] < part.end; runs.bounds[0] = runs.bounds[runs.count]) {
    kernels::with_any_index(groups.keys.type, [&]<class Index>(Index) {
      take_runs<Index>(groups.keys, part.end, tile.data[op::values], streamed ? tile.updates.stride[op::values] : 0,
                       runs);
    });
    for (int64_t s = 0; s < runs.count && allowed.end != any_key.end; allowed.begin = runs.keys[s++] + 1) {
      if (runs.keys[s] < allowed.begin || runs.keys[s] >= allowed.end) return false;
    }
    if (kernel.overwrites) {
      move_last_rows(kernel, tile, groups, runs, hints);
    } else {
      walk_groups(walk, found, {0, runs.count}, runs.bounds[0]);
    }
  }
  return true;
}

}  // namespace tk::passes

#include "passes/index.hpp"

#include <atomic>
#include <bitset>
#include <cassert>

#include "dispatch/dispatch.hpp"

namespace tk::passes {
namespace {

/// Random keys pass this many samples in order, or in repeating rows, about never.
constexpr int64_t samples = 12;

/// Evenly spaced, from the first of `count` positions to near the last.
int64_t sample(int64_t count, int64_t number) {
  return (count - 1) / (samples - 1) * number + std::min(number, (count - 1) % (samples - 1));
}

/// The axes of the planes that the index varies along, with its strides alone.
Axes index_planes(const Problem& problem) {
  Axes axes;
  const auto add = [&](const Axis& axis) {
    if (axis.stride[op::index] != 0) axes.push_back(make_axis(axis.extent, {.index = axis.stride[op::index]}));
  };
  add(problem.nest.planes);
  for (const Axis& axis : problem.outer) add(axis);
  return axes;
}

int64_t distinct_updates(const Problem& problem) {
  return problem.nest.updates.stride[op::index] != 0 ? problem.count() : 1;
}

bool seems_sorted(const Job& job) {
  const Problem& problem = job.problem;
  const Keys keys = job.keys();
  int64_t previous = 0;
  for (int64_t number = 0; number < samples; ++number) {
    const int64_t key = key_at(keys, sample(problem.count(), number));
    if (key < previous) return false;
    previous = key;
  }
  return true;
}

constexpr int64_t burst = 16;
constexpr int64_t fewest_bursts = 2;
/// With fewer destinations than this for each burst, or fewer cache lines in all, random keys would seem local too.
constexpr int64_t destinations_per_burst = 64;

/// Reads short bursts of keys, and counts those that are near the one before, and those that return to a destination
/// seen earlier, which shows only in a sample that is large beside the number of hot keys. A hub gives plenty of both.
/// Between its updates the others still miss, so there it takes nearly all keys to be local.
void guess_locality(const Job& job, IndexFacts& facts) {
  const Problem& problem = job.problem;
  constexpr std::uint64_t lines_per_jump = 8;
  constexpr int64_t keys_per_burst = 4096;  // so that looking costs under 1% of the call
  constexpr int64_t most_bursts = 128;
  constexpr int hash_bits = 15;
  const int64_t wanted = std::min(problem.count() / keys_per_burst, problem.size() / destinations_per_burst);
  const int64_t bursts = std::clamp(wanted, fewest_bursts, most_bursts);
  const Keys keys = job.keys();
  const auto near = static_cast<std::uint64_t>(std::max<int64_t>(cache_line / problem.row_bytes(), 1));
  std::bitset<1 << hash_bits> seen;
  int64_t nears = 0;
  int64_t returns = 0;
  bool jumps = false;
  const int64_t spacing = (problem.count() - burst - 1) / bursts;
  // All bursts are asked for first, so that their cache misses overlap.
  for (int64_t number = 0; number < bursts; ++number) {
    for (int64_t i = 0; i <= burst; i += burst / 2)
      compiler::prefetch(keys.data + (spacing * number + i) * keys.stride);
  }
  for (int64_t number = 0; number < bursts; ++number) {
    const int64_t first = spacing * number;
    auto previous = static_cast<std::uint64_t>(key_at(keys, first));
    for (int64_t i = 1; i <= burst; ++i) {
      const auto key = static_cast<std::uint64_t>(key_at(keys, first + i));
      const auto hash = static_cast<std::size_t>(key * 0x9e3779b97f4a7c15 >> (64 - hash_bits));
      const auto within = [&](std::uint64_t reach) { return key - previous + reach <= 2 * reach; };
      nears += int64_t{within(near)};
      returns += int64_t{!within(near) && seen[hash]};
      jumps |= !within(lines_per_jump * near);
      seen[hash] = true;
      previous = key;
    }
  }
  const int64_t all = bursts * burst;
  const bool has_hub = 8 * std::min(nears, returns) >= all;
  facts.local = 8 * (nears + returns) > (has_hub ? 7 : 4) * all;
  facts.gradual = !jumps && problem.has_rows();
}

/// Reads a burst of keys at the start of the first line, and one in its middle.
bool seems_padded(const Job& job) {
  const Keys keys = job.keys();
  const int64_t half = job.problem.count() / 2;
  for (int64_t i = 0; i < std::min(half, 2 * burst); ++i) {
    if (destination_at(keys, i) < 0 || destination_at(keys, half + i) < 0) return true;
  }
  return false;
}

}  // namespace

bool may_seem_padded(const Problem& problem) { return problem.goes_by_index && problem.may_be_padded(); }

bool may_seem_sorted(const Problem& problem) {
  return problem.groups == nullptr && !problem.kernel->gathers && problem.has_one_line();
}

bool may_seem_local(const Problem& problem, const Machine& machine) {
  return problem.goes_by_index && problem.count() > fewest_bursts * burst &&
         problem.size() >= fewest_bursts * destinations_per_burst &&
         product(problem.size(), problem.row_bytes()) >
             std::max(machine.core_cache / 2, destinations_per_burst * cache_line);
}

IndexFacts sample_index(const Job& job, const Machine& machine) {
  const Problem& problem = job.problem;
  const bool padded = may_seem_padded(problem) && seems_padded(job);
  const bool sorted = !padded && may_seem_sorted(problem) && seems_sorted(job);
  IndexFacts facts{
      .checked = !problem.must_check, .sorted = sorted, .local = sorted, .gradual = sorted, .padded = padded};
  if (!sorted && !padded && may_seem_local(problem, machine)) guess_locality(job, facts);
  return facts;
}

kernels::Survey survey_index(const Job& job, const Threads& threads, bool order) {
  const Problem& problem = job.problem;
  const auto survey = dispatch::index_kernels().survey;
  const Nest& nest = problem.nest;
  const bool one_line = problem.has_one_line();
  assert(one_line || !order);
  Axis line = make_axis(distinct_updates(problem), {.index = nest.updates.stride[op::index]});
  const int64_t key_bytes = bytes_of(nest.index_type);
  if (one_line && threads.tasks_for(product(line.extent, key_bytes)) == 1)
    return survey(job.keys(), line.extent, order);

  Axes lines = index_planes(problem);
  if (!one_line) {
    if (!problem.has_rows()) lines.push_back(make_axis(problem.width(), {.index = nest.columns.stride[op::index]}));
    if (line.extent != 1) lines.push_back(line);
    lines.simplify();
    line = lines.take(lines.begin());
  }
  const int64_t total = line.extent * lines.positions();
  const int64_t tasks = threads.tasks_for(product(total, key_bytes));
  std::atomic<bool> valid = true;
  std::atomic<bool> sorted = order;
  const bool in_range = threads.all(tasks, [&](int64_t task) {
    kernels::Survey all;
    Keys keys = job.keys();
    keys.stride = line.stride[op::index];
    for_each_line(share(total, tasks, task), line.extent, [&](int64_t number, Range part) {
      keys.data = job.data[op::index] + lines.offsets(number)[op::index];
      // One more, so that the order is seen across the seam between tasks.
      const kernels::Survey found =
          survey(from(keys, part.begin), std::min(part.end + 1, line.extent) - part.begin, order);
      all = {all.in_range && found.in_range, all.valid && found.valid, all.sorted && found.sorted};
    });
    if (!all.valid) valid.store(false, std::memory_order_relaxed);
    if (!all.sorted) sorted.store(false, std::memory_order_relaxed);
    return all.in_range;
  });
  return {in_range, valid.load(std::memory_order_relaxed), sorted.load(std::memory_order_relaxed)};
}

int64_t collapsed_bytes(const Problem& problem) {
  const Nest& nest = problem.nest;
  if (!kernels::is_common(nest.index_type) || nest.columns.stride[op::index] != bytes_of(nest.index_type)) return 0;
  return product(distinct_updates(problem), index_planes(problem).positions(), sizeof(int64_t));
}

bool rows_seem_to_repeat(const Job& job) {
  const Problem& problem = job.problem;
  const Keys first = job.keys();
  Keys last = first;
  last.data += (problem.width() - 1) * problem.nest.columns.stride[op::index];
  for (int64_t number = 0; number < samples; ++number) {
    const int64_t row = sample(problem.count(), number);
    if (key_at(first, row) != key_at(last, row)) return false;
  }
  return true;
}

bool collapse_index(const Job& job, int64_t* keys, const Threads& threads) {
  const Problem& problem = job.problem;
  const Axes planes = index_planes(problem);
  const int64_t rows = distinct_updates(problem);
  const int64_t total = rows * planes.positions();
  const int64_t tasks = threads.tasks_for(product(total, problem.width(), bytes_of(problem.nest.index_type)));
  // Rows that follow each other evenly from plane to plane are one line.
  const bool even = planes.size() == 1 &&
                    continues(make_axis(rows, {.index = problem.nest.updates.stride[op::index]}), *planes.begin());
  const int64_t length = even ? total : rows;
  const auto collapse = dispatch::index_kernels().collapse;
  return threads.all(tasks, [&](int64_t task) {
    bool same = true;
    for_each_line(share(total, tasks, task), length, [&](int64_t plane, Range part) {
      Keys line = from(job.keys(), part.begin);
      line.data += planes.offsets(plane)[op::index];
      same = same && collapse(line, part.size(), problem.width(), keys + plane * length + part.begin);
    });
    return same;
  });
}

Problem collapsed(const Problem& problem) {
  Problem result = problem;
  Nest& nest = result.nest;
  result.contiguous_keys = 0;
  nest.index_type = kernels::IndexType::int64;
  nest.columns.stride[op::index] = 0;
  int64_t stride = sizeof(int64_t);
  const auto pack = [&](Axis& axis) {
    if (axis.stride[op::index] == 0) return;
    axis.stride[op::index] = stride;
    stride *= axis.extent;
  };
  pack(nest.updates);
  pack(nest.planes);
  for (Axis& axis : result.outer) pack(axis);
  result.outer.push_back(nest.columns);
  if (nest.planes.extent != 1) result.outer.push_back(nest.planes);
  nest.columns = nest.planes = unit_axis;
  arrange(result);
  return result;
}

}  // namespace tk::passes

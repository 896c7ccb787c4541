#include "strategies/costs.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "passes/groups.hpp"
#include "passes/updates.hpp"

namespace tk::strategies {
namespace {

constexpr double line_bytes = cache_line;
constexpr double arg_bytes = sizeof(int64_t);
constexpr double count_bytes = sizeof(kernels::Count);

double real(int64_t number) { return static_cast<double>(number); }

/// The share of random accesses to `bytes` that a cache misses.
double missed(double bytes, double cache) { return bytes > cache ? 1 - cache / bytes : 0; }

/// The product of the extents that an operand varies along.
double distinct(const Problem& problem, op::Operand operand) {
  const auto extent = [&](const Axis& axis) { return axis.stride[operand] != 0 ? real(axis.extent) : 1; };
  double count = extent(problem.nest.planes) * extent(problem.nest.updates) * extent(problem.nest.columns);
  for (const Axis& axis : problem.outer) count *= extent(axis);
  return count;
}

/// The cache lines that `columns` of an operand lie in.
double lines_of(const Problem& problem, op::Operand operand, double columns) {
  const double stride = std::min(real(std::abs(problem.nest.columns.stride[operand])), line_bytes);
  return 1 + (columns - 1) * stride / line_bytes;
}

bool has_vector_rows(const Problem& problem) {
  const Axis& columns = problem.nest.columns;
  return columns.extent > 1 && problem.is_contiguous_row(columns);
}

}  // namespace

Request::Request(const Problem& asked, IndexFacts known, const Machine& sizes, const Costs& constants,
                 int64_t available, const Loop* forced)
    : problem(asked),
      facts(known),
      machine(sizes),
      costs(constants),
      threads(available),
      forced_loop(forced),
      planes(real(problem.planes())),
      count(real(problem.count())),
      width(real(problem.width())),
      size(real(problem.size())),
      element_bytes(real(problem.element_bytes())),
      reached(std::min({size, count, 1.26 * size * count / (size + count)})),  // close to size * (1 - e^(-count/size))
      index_bytes(distinct(problem, op::index) * real(bytes_of(problem.nest.index_type))),
      value_bytes(distinct(problem, op::values) * real(problem.element_bytes(op::values))) {
  const double lines = problem.has_rows() ? lines_of(problem, op::target, width) : width;
  const double row_bytes = width * (element_bytes + (problem.kernel->has_arg ? arg_bytes : 0));
  const double row_stride = real(std::abs(problem.nest.destinations.stride[op::target]));
  target_bytes = planes * size * std::clamp(row_stride, row_bytes, row_bytes + line_bytes);
  touched_bytes = std::min(target_bytes, planes * reached * lines * line_bytes);
  working_set = index_bytes + value_bytes + touched_bytes;
}

Cost Request::spread(double work, int64_t tasks, int64_t pieces) const {
  if (tasks == 1) return {work, work};
  const double busiest = pieces == 0 ? 1 / real(tasks) : real(divide_up(pieces, tasks)) / real(pieces);
  const double overhead = costs.fork + real(tasks) * costs.task;
  return {work * busiest * (1 + costs.imbalance) + overhead, work + overhead};
}

double Request::from_memory(double footprint) const {
  return missed(footprint, real(machine.shared_cache) * costs.usable_shared_cache);
}

double Request::stream(double footprint, int64_t tasks) const {
  return costs.core_byte + costs.shared_byte * missed(footprint, real(machine.core_cache)) +
         costs.memory_byte * from_memory(footprint * real(tasks));
}

double Request::miss(double footprint) const {
  return costs.core_miss * missed(footprint, real(machine.first_cache)) +
         costs.shared_miss * missed(footprint, real(machine.core_cache)) + costs.memory_miss * from_memory(footprint);
}

double Request::scratch(int64_t bytes) const {
  // glibc maps each block from 32 MiB on anew, and gives smaller ones back to the system now and then.
  constexpr double always_recycled = 8 << 20;
  constexpr double never_recycled = 32 << 20;
  return real(bytes) * costs.fresh_byte *
         std::clamp((real(bytes) - always_recycled) / (never_recycled - always_recycled), 0.0, 1.0);
}

Cost Request::check() const {
  const auto tasks = static_cast<int64_t>(std::clamp(index_bytes / real(machine.task_bytes), 1.0, real(threads)));
  return spread(index_bytes * stream(working_set / real(tasks), tasks), tasks);
}

Updating Request::updates(const Access& access, const Nest& nest) const {
  const kernels::Kernel& kernel = *problem.kernel;
  const bool has_rows = problem.has_rows();
  const double columns = real(access.tile.columns);
  const double tiles = planes * real(divide_up(problem.width(), access.tile.columns));
  const double elements = planes * count * width;
  const bool resets = access.counted && !access.in_scratch && !problem.rule.include_self;
  const Demand demand{kernel,          nest,   access.counted,
                      access.filtered, resets, access.partitioned ? kernels::Hints{} : hints(access)};
  const Loop& loop = choose_loop(demand, forced_loop);
  const bool valid = access.follows_check && (problem.must_check || problem.has_valid_keys);
  const Work amount{has_rows ? tiles * count : elements, elements, access.filtered ? real(access.ranges) : 1,
                    valid && !prefetches(demand.hints)};

  double work = loop.cost(costs, demand, amount) + misses(access, amount.keys) + streams(access);
  if (!access.in_scratch && !kernel.gathers)
    work += contention(access, amount.keys * (has_rows ? 1 : std::min(1.0, line_bytes / (columns * element_bytes))));
  return {&loop, demand.hints, work};
}

double Request::misses(const Access& access, double keys) const {
  const kernels::Kernel& kernel = *problem.kernel;
  const bool has_rows = problem.has_rows();
  const double columns = real(access.tile.columns);
  const double cell_bytes = (access.in_scratch ? kernel.accumulator_bytes : element_bytes) +
                            (kernel.has_arg ? arg_bytes : 0) +
                            (access.counted && !kernel.has_arg ? count_bytes / (has_rows ? columns : 1) : 0);
  const bool narrow = !has_rows || columns * cell_bytes <= kernels::longest_narrow_row;
  const double lines = (has_rows ? lines_of(problem, op::target, columns) : 1) +
                       (kernel.has_arg             ? 1 + (has_rows ? (columns - 1) * arg_bytes / line_bytes : 0)
                        : access.counted && narrow ? 1
                                                   : 0);
  // The lines of `self` also hold what lies between its elements.
  const double padding =
      access.in_scratch ? 1 : target_bytes / (planes * size * width * (kernel.has_arg ? cell_bytes : element_bytes));
  const double footprint = std::min(size * columns * cell_bytes / real(access.ranges) * padding,
                                    touched_bytes / planes * cell_bytes / element_bytes);

  double work = 0;
  if (!access.partitioned) {
    work += keys * locality() * miss(footprint) * (1 + (lines - 1) * costs.further_line);
  }
  if (access.in_scratch) return work;
  return work + touched_bytes * costs.first_touch * stream(working_set / real(access.tasks), access.tasks);
}

double Request::streams(const Access& access) const {
  const Nest& nest = problem.nest;
  const double columns = real(access.tile.columns);
  const double column_tiles = real(divide_up(problem.width(), access.tile.columns));
  const double readers = access.filtered ? real(access.ranges) : 1;
  // A task that wants a short piece of a stream gets much of its neighbour's too.
  const auto waste = [&](double parts, double piece_bytes) {
    return std::min(parts, 1 + costs.overfetch / piece_bytes);
  };
  const bool tight_values = std::abs(nest.columns.stride[op::values]) < std::abs(nest.updates.stride[op::values]);
  const double value_reads = waste(readers * (tight_values ? column_tiles : 1), columns * element_bytes);
  const double index_reads =
      problem.has_rows() ? column_tiles : waste(column_tiles, columns * real(bytes_of(nest.index_type)));
  return (index_bytes * readers * index_reads + value_bytes * value_reads) *
         stream(working_set / real(access.tasks), access.tasks);
}

double Request::contention(const Access& access, double writes) const {
  // Ranges of keys that are short in memory share their lines at both ends.
  const double range_bytes = size * real(std::abs(problem.nest.destinations.stride[op::target])) / real(access.ranges);
  if (access.ranges > 1 && !access.partitioned && range_bytes < 4 * line_bytes)
    return writes * width * costs.contended_line * element_bytes / line_bytes;
  const bool shares_rows = access.tasks > 1 && access.ranges == 1 && access.tile.columns < problem.width() &&
                           std::abs(problem.nest.columns.stride[op::target]) < cache_line;
  if (!shares_rows) return 0;
  // Where each column has its own keys, a line is contended only if it happens to be in the other core's cache.
  // Measured, that cost falls off much faster than the share which the cache could hold, but never to nothing.
  constexpr double least_share = 0.04;
  const double cached = 1 - missed(target_bytes / planes, real(machine.core_cache));
  if (!problem.has_rows()) return writes * costs.contended_line * std::max(cached * cached * cached, least_share);
  const double far = from_memory(target_bytes / planes);
  return writes * (costs.contended_line * (1 - far) + costs.far_contended_line * far);
}

double Request::dense(const Access& access, double bytes) const {
  const double counts = access.counted ? count_bytes * (problem.has_rows() ? 1 : width) : 0;
  const double accumulators = access.in_scratch ? width * problem.kernel->accumulator_bytes : 0;
  return planes * size * (counts + accumulators) * (costs.dense_byte + stream(bytes, access.tasks));
}

double Request::pass_over_self(const Access& access) const {
  const Nest& nest = problem.nest;
  const bool whole_rows =
      access.tile.columns == problem.width() && nest.destinations.stride[op::target] == problem.row_bytes();
  const bool contiguous =
      problem.width() == 1 ? whole_rows : nest.columns.stride[op::target] == problem.element_bytes();
  const double rows = problem.width() > 1 && (!whole_rows || (problem.has_rows() && access.counted))
                          ? real(divide_up(problem.width(), access.tile.columns))
                          : 0;
  return planes * size * (rows * costs.dense_row + (contiguous ? 0 : width * costs.dense_stride)) +
         target_bytes * stream((working_set + target_bytes) / real(access.tasks), access.tasks);
}

double Request::begin(const Access& access, double bytes) const {
  const bool reads_self =
      access.in_scratch && problem.rule.include_self && !(access.counted && problem.kernel->overwrites);
  // Without counts there is a copy of the starting bits to make.
  return dense(access, bytes) * (access.counted ? 1 : 2) + (reads_self ? pass_over_self(access) : 0);
}

double Request::finish(const Access& access, double bytes) const {
  if (!access.in_scratch && !problem.kernel->finishes)
    return planes * reached * (costs.row + width * element_bytes * costs.row_byte);  // the resets
  if (problem.kernel->has_arg) return dense(access, bytes) + planes * size * width * costs.arg_element;
  const double share = access.counted && has_vector_rows(problem) ? reached / size : 1;
  return dense(access, bytes) + share * pass_over_self(access);
}

double Request::sort() const { return costs.sort + count * costs.sorted_key; }

double Request::groups(TileShape tile, int64_t tasks, Grouping grouping) const {
  const kernels::Kernel& kernel = *problem.kernel;
  const bool permuted = grouping.permuted && !problem.has_constant;
  const double columns = real(tile.columns);
  const double lines = planes * real(divide_up(problem.width(), tile.columns));
  const double reads = kernel.overwrites ? reached : count;

  // A constant is written for every key, with no search for runs.
  const double writes = problem.has_constant ? grouping.keys : reached;
  const double search = problem.has_constant ? 0 : std::min(grouping.keys, reached * run_leap) * costs.mixed_key;
  double work = lines / real(tile.planes) * (costs.tile + search);
  if (kernel.overwrites) {
    work += lines * 2 * costs.group;  // each plane is a call of the kernel
    work +=
        lines * writes * columns * (has_vector_rows(problem) ? element_bytes * costs.row_byte : costs.strided_column);
  } else if (width == 1 && !permuted && kernel.associative && !kernel.has_arg) {
    work += lines * (reached * costs.group + count * element_bytes * costs.group_byte);
  } else {
    // A row is reduced in pieces that fit the registers, or else column by column.
    const double row_bytes = columns * (kernel.accumulator_bytes + (kernel.has_arg ? arg_bytes : 0));
    const int64_t widest = has_vector_rows(problem) ? kernel.widest_piece : 1;
    const double pieces = real(divide_up(tile.columns, widest));
    work += lines * reached * (costs.group + (pieces - 1) * costs.group_piece);
    work += lines * count *
            (pieces * costs.group_update + row_bytes * costs.group_byte +
             (kernel.has_arg && widest == 1 ? columns * costs.arg_element : 0));
  }

  work += (touched_bytes * writes / reached * costs.first_touch + value_bytes * reads / count) *
          stream(working_set / real(tasks), tasks);
  if (!permuted) return work;
  // Even a plane that fits the cache has to come from memory once, and out of order it is no stream.
  const double cold_rows = std::min(lines * reads * std::sqrt(lines_of(problem, op::values, columns)),
                                    value_bytes / line_bytes * reads / count);
  return work + lines * reads * miss(value_bytes / planes) +
         cold_rows * locality() * costs.cold_read * missed(working_set, real(machine.shared_cache));
}

bool Request::gains_by_warming(const Access& access) const {
  if (problem.has_gaps || access.in_scratch || access.ranges != 1 || access.partitioned) return false;
  constexpr double page = 4096;
  constexpr double fewest_updates_per_line = 1.5;  // with fewer, many lines are read for nothing
  constexpr double most_updates_per_line = 12;     // with more, the first misses are a small part of the time
  const double plane_bytes = target_bytes / planes;
  const bool whole_planes = access.tile.columns == problem.width() && problem.planes() >= access.tasks;
  const bool narrow = !has_vector_rows(problem) || problem.row_bytes() <= 4 * cache_line;
  const double updates_per_line =
      count * (problem.has_rows() ? std::max(width * element_bytes, line_bytes) : width * line_bytes) / plane_bytes;
  return whole_planes && narrow && !facts.local && updates_per_line > fewest_updates_per_line &&
         updates_per_line < most_updates_per_line && plane_bytes >= page &&
         plane_bytes <= real(machine.shared_cache) / 4 / real(access.tasks) &&
         working_set > real(machine.shared_cache) / 3;
}

bool Request::gains_by_prefetching(const Access& access, bool warm) const {
  const kernels::Kernel& kernel = *problem.kernel;
  const bool repeats_stores = facts.local && kernel.overwrites && !kernel.gathers;  // which nothing waits for
  if (facts.gradual || repeats_stores) return false;
  const double plane_bytes =
      access.in_scratch ? size * real(access.tile.columns) * kernel.accumulator_bytes : touched_bytes / planes;
  const double footprint = access.in_scratch || warm ? plane_bytes : touched_bytes;
  // A core overlaps near misses by itself, and there a prefetch for each key costs up to half as much again. The bounds
  // lie between the best ones of a Zen 5 and of an Emerald Rapids, whose shared cache is slower.
  // Between its own keys a task that filters them has other work to do, which hides more.
  if (plane_bytes > real(machine.shared_cache) / (access.filtered && !has_vector_rows(problem) ? 3 : 20) &&
      !facts.local)
    return true;
  return footprint > real(machine.shared_cache) / 4 && size * width * element_bytes > real(machine.first_cache);
}

kernels::Hints Request::hints(const Access& access) const {
  const kernels::Kernel& kernel = *problem.kernel;
  const bool warm = gains_by_warming(access);
  const bool wide_rows = has_vector_rows(problem) && problem.row_bytes() >= 2 * cache_line;
  const double written = kernel.gathers ? value_bytes : touched_bytes;
  // Most hardware that follows a stream keeps too few lines in flight to hide the latency of memory.
  const bool far_streams = index_bytes + value_bytes > real(machine.shared_cache) &&
                           ((wide_rows && !machine.deep_streams) || width == 1) && !kernel.gathers &&
                           !access.partitioned;
  return {.prefetch_target = gains_by_prefetching(access, warm),
          .prefetch_values = access.filtered ? wide_rows && value_bytes > real(machine.core_cache) : far_streams,
          .local_keys = facts.local,
          .warm_target = warm,
          .stream = kernel.overwrites && wide_rows && !access.in_scratch && (kernel.gathers || !warm) &&
                    written + std::min(touched_bytes, value_bytes) > real(machine.shared_cache),
          .padded = facts.padded};
}

kernels::Hints Request::group_hints(bool permuted) const {
  kernels::Hints hints = this->hints({.partitioned = true});
  // Destinations that come in order and close together are the hardware's to prefetch.
  hints.prefetch_target = touched_bytes > real(machine.core_cache) && (reached < size / 2 || has_vector_rows(problem));
  hints.padded = false;
  hints.prefetch_values = value_bytes > real(permuted ? machine.core_cache : machine.shared_cache);
  return hints;
}

}  // namespace tk::strategies

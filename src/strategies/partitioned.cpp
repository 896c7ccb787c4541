// Narrow rows are dealt, with their keys, into ranges of destinations that fit a core's cache, and then applied range
// by range. The updates go in rounds. In each, every task first deals its stretch of them into buckets of its own;
// then the tasks take ranges, and apply their buckets stretch after stretch. So the order is kept.
#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>

#include "passes/buckets.hpp"
#include "strategies/strategy.hpp"

namespace tk::strategies {
namespace {

/// With fewer buckets, neighbouring updates wait on the same cursor; with more, the lines being written leave the
/// first-level cache.
constexpr int64_t fewest_buckets = 32;
constexpr int64_t most_buckets = 512;
/// There are several for each task to balance with.
constexpr int64_t buckets_per_task = 3;

constexpr int key_bits = std::numeric_limits<std::int32_t>::digits;

/// The layout of the scratch, which follows from the problem and the number of tasks.
struct Layout {
  Layout(const Problem& problem, const Machine& machine, int64_t tasks)
      : round(round_for(problem, machine, tasks)),
        buckets(problem, divide_up(round, tasks), shift_for(problem, machine, tasks, round)),
        accumulators(Accumulators::least_for(problem, {1, problem.width()})),
        totals_at(product(buckets.bytes(), tasks)),
        accumulators_at(totals_at + round_up((buckets.count() + 1) * int64_t{sizeof(int64_t)}, cache_line)) {}

  /// Records that stay in the shared cache are best. But every round goes through all the destinations, and each task
  /// needs enough records to make long chunks.
  static int64_t round_for(const Problem& problem, const Machine& machine, int64_t tasks) {
    const int64_t bytes = std::max(machine.shared_cache / 4, product(tasks, machine.core_cache));
    const int64_t least = std::max(bytes / BucketLayout::record_bytes(problem), product(problem.size(), 2));
    return divide_up(problem.count(), std::max<int64_t>(problem.count() / least, 1));
  }

  /// A range fits the core's cache, unless that takes too many buckets, or more than a task has updates for.
  static int shift_for(const Problem& problem, const Machine& machine, int64_t tasks, int64_t round) {
    const int64_t bytes = product(problem.size(), problem.width(), problem.kernel->accumulator_bytes);
    const int64_t wanted =
        std::max({divide_up(bytes, machine.core_cache / 2 + 1), fewest_buckets, buckets_per_task * tasks});
    const int64_t buckets = std::min({wanted, most_buckets, divide_up(round, 4 * tasks)});
    const auto highest_key = static_cast<std::uint64_t>(divide_up(problem.size(), buckets) - 1);
    return std::min(static_cast<int>(std::bit_width(highest_key)), key_bits);
  }

  int64_t round;  ///< in updates
  BucketLayout buckets;
  Accumulators accumulators;
  int64_t totals_at;
  int64_t accumulators_at;
};

bool supports(const Problem& problem, IndexFacts /*facts*/) {
  const Nest& nest = problem.nest;
  const bool contiguous = problem.width() == 1 || nest.columns.stride[op::values] == problem.element_bytes();
  const bool can_accumulate = !problem.has_gaps && problem.count() <= most_counted_updates;
  return problem.goes_by_index && problem.has_rows() && contiguous && kernels::is_common(nest.index_type) &&
         !problem.kernel->has_arg && nest.conversion == nullptr && (problem.updates_suffice() || can_accumulate);
}

/// Points a nest at the records of a bucket.
void read_records(Nest& nest, const Problem& problem) {
  nest.index_type = kernels::IndexType::int32;
  nest.updates.stride[op::index] = nest.updates.stride[op::values] = BucketLayout::record_bytes(problem);
}

/// `self` is written in the first round, unless accumulators stand in for it.
Check check(const Request& request, const Decision& decision) {
  const Problem& problem = request.problem;
  const Layout layout(problem, request.machine, decision.tasks);
  const bool sees_all_first =
      problem.planes() == 1 && (layout.round == problem.count() || layout.accumulators.in_scratch());
  return sees_all_first ? Check::by_strategy : Check::before;
}

Decision propose(const Request& request, int64_t tasks) {
  const Problem& problem = request.problem;
  const Layout layout(problem, request.machine, tasks);
  const Accumulators& accumulators = layout.accumulators;
  const TileShape tile{1, problem.width()};
  const int64_t scratch = layout.accumulators_at + accumulators.bytes();
  const double rounds = request.planes * static_cast<double>(divide_up(problem.count(), layout.round));
  const double keys = request.planes * request.count;
  const double record_bytes = keys * static_cast<double>(BucketLayout::record_bytes(problem));

  const Access access{tasks, tile, layout.buckets.count(), false, accumulators.in_scratch(), accumulators.counted(),
                      true};
  Nest records = accumulators.nest();
  read_records(records, problem);
  const Updating updating = request.updates(access, records);
  const double per_record_byte = request.stream(static_cast<double>(layout.buckets.bytes()), tasks);
  double work = keys * request.costs.partitioned_key +
                record_bytes * (request.costs.partitioned_byte + per_record_byte) +
                rounds * static_cast<double>(layout.buckets.count() * tasks) * request.costs.bucket + updating.work +
                request.scratch(scratch);
  if (accumulators.any()) work += request.begin(access, 0) + request.finish(access, 0);
  return {.loop = updating.loop,
          .tasks = tasks,
          .tile = tile,
          .scratch_bytes = scratch,
          .cost = request.spread(work / (2 * rounds), tasks, std::min(layout.buckets.count(), problem.size()) * 4) *
                  (2 * rounds)};
}

class Partitioner {
 public:
  Partitioner(const Problem& problem, const Decision& decision, const Threads& threads, std::byte* scratch)
      : problem_(problem),
        loop_(decision.loop->run),
        tasks_(decision.tasks),
        threads_(threads),
        layout_(problem, threads.machine(), decision.tasks),
        scratch_(scratch) {}

  [[nodiscard]] bool run(const Block& plane) const {
    for (int64_t first = 0; first < problem_.count(); first += layout_.round) {
      const Range round{first, std::min(first + layout_.round, problem_.count())};
      const bool none_skipped = threads_.all(tasks_, [&](int64_t task) {
        const Range mine = share(round.size(), tasks_, task);
        Block stretch = plane;
        narrow(stretch, &Nest::updates, {first + mine.begin, first + mine.end});
        return layout_.buckets.fill(buckets_of(task), stretch);
      });
      if (!none_skipped && problem_.must_check) return false;
      weigh_buckets();
      const int64_t appliers = std::min(tasks_, layout_.buckets.count());
      threads_.run(appliers, [&](int64_t task) {
        const Range mine = weighted_share(totals(), layout_.buckets.count(), appliers, task);
        for (int64_t bucket = mine.begin; bucket < mine.end; ++bucket) apply(plane, round, bucket);
      });
    }
    return true;
  }

 private:
  [[nodiscard]] std::byte* buckets_of(int64_t task) const { return scratch_ + task * layout_.buckets.bytes(); }
  /// The updates before each bucket.
  [[nodiscard]] int64_t* totals() const { return reinterpret_cast<int64_t*>(scratch_ + layout_.totals_at); }

  void weigh_buckets() const {
    const int64_t count = layout_.buckets.count();
    std::fill_n(totals(), count + 1, 0);
    for (int64_t task = 0; task < tasks_; ++task) {
      const int64_t* const sizes = BucketLayout::sizes(buckets_of(task));
      for (int64_t bucket = 0; bucket < count; ++bucket) totals()[bucket + 1] += sizes[bucket];
    }
    std::partial_sum(totals(), totals() + count + 1, totals());
  }

  void apply(const Block& plane, Range round, int64_t bucket) const {
    const Accumulators& accumulators = layout_.accumulators;
    std::byte* const memory = scratch_ + layout_.accumulators_at;
    const int64_t first = bucket * layout_.buckets.range();
    const Range keys{first, first + std::min(layout_.buckets.range(), problem_.size() - first)};
    if (round.begin == 0 && accumulators.any()) accumulators.begin(plane, memory, keys, problem_.rule.include_self);

    Block chunk = accumulators.over(plane, memory);
    narrow(chunk, &Nest::destinations, keys);
    read_records(chunk, problem_);
    const int64_t range_bytes = keys.size() * problem_.width() * problem_.kernel->accumulator_bytes;
    const bool cached = !problem_.has_gaps && range_bytes / cache_line <= totals()[bucket + 1] - totals()[bucket];
    if (cached) warm_target(chunk);
    UpdateOptions options{
        .rule = problem_.rule, .hints = {.prefetch_target = !cached}, .resets = accumulators.resets()};
    // Each chunk waits until the next is known, so that the kernel can ask for that meanwhile.
    const auto apply_chunk = [&](const std::byte* next) {
      options.hints.next_chunk = next - chunk.data[op::index];
      apply_updates(loop_, *problem_.kernel, chunk, options);
    };
    chunk.updates.extent = 0;
    chunk.data[op::index] = scratch_;
    for (int64_t task = 0; task < tasks_; ++task) {
      layout_.buckets.for_each_chunk(buckets_of(task), bucket, [&](std::byte* records, int64_t count) {
        apply_chunk(records);
        chunk.data[op::index] = records;
        chunk.data[op::values] = records + BucketLayout::key_bytes;
        chunk.updates.extent = count;
      });
    }
    apply_chunk(chunk.data[op::index]);
    if (round.end == problem_.count() && accumulators.any()) accumulators.finish(plane, memory, keys);
  }

  const Problem& problem_;
  UpdateLoop loop_;
  int64_t tasks_;
  const Threads& threads_;
  Layout layout_;
  std::byte* scratch_;
};

bool run(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch) {
  const Problem& problem = job.problem;
  const Partitioner partitioner(problem, decision, threads, scratch);
  const Tiling planes(job, decision.tile);
  for (int64_t plane = 0; plane < planes.count(); ++plane) {
    if (!partitioner.run(planes[plane])) return false;
  }
  return true;
}

}  // namespace

constinit const Strategy partitioned = {"partitioned", supports, propose, run, check};

}  // namespace tk::strategies

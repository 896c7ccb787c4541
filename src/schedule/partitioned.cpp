#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <numeric>

#include "schedule/buckets.hpp"
#include "schedule/hints.hpp"
#include "schedule/machine.hpp"
#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"

namespace tk::schedule {
namespace {

/// With fewer buckets, neighbouring updates wait on the same cursor; with more, the lines being written leave the
/// first-level cache.
constexpr int64_t fewest_buckets = 32;
constexpr int64_t most_buckets = 512;
/// There are several for each task to balance with.
constexpr int64_t buckets_per_task = 3;

/// The updates go in rounds. In each, every task first deals its stretch of them into buckets of its own; then the
/// tasks take ranges of destinations, and apply their buckets stretch after stretch. So the index is read once, and the
/// order is kept.
class Partitioner {
 public:
  Partitioner(const Work& work, Context& context, int64_t tasks)
      : work_(work),
        threads_(context.threads),
        tasks_(tasks),
        round_(choose_round()),
        buckets_(work, divide_up(round_, tasks), choose_shift()),
        in_place_(single_round() && medium_for(work) == Medium::in_place),
        accumulators_(work, single_round() ? buckets_.range() : work.size, work.across.extent),
        bucket_memory_(context.scratch.take(product(buckets_.bytes(), tasks))),
        totals_(context.scratch.take<int64_t>(buckets_.count() + 1)),
        accumulator_memory_(
            in_place_ ? nullptr
                      : context.scratch.take(product(accumulators_.bytes(), single_round() ? appliers() : 1))) {}

  /// `self` is written in the last round alone, when every index has been seen.
  [[nodiscard]] bool run(const Tile& tile) const {
    for (int64_t first = 0; first < tile.updates.count; first += round_) {
      const Range round{first, std::min(first + round_, tile.updates.count)};
      const bool clean = threads_.all(tasks_, [&](int64_t task) {
        return buckets_.fill(buckets_of(task), slice(slice(tile.updates, round), share(round.size(), tasks_, task)));
      });
      if (!clean && work_.needs_check) return false;
      weigh_buckets();
      threads_.run(appliers(), [&](int64_t task) {
        const Range mine = weighted_share(totals_, buckets_.count(), appliers(), task);
        for (int64_t bucket = mine.begin; bucket < mine.end; ++bucket) apply(tile, round, bucket, task);
      });
    }
    return true;
  }

 private:
  [[nodiscard]] int64_t appliers() const { return std::min(tasks_, buckets_.count()); }
  [[nodiscard]] bool single_round() const { return round_ == work_.along.extent; }
  [[nodiscard]] std::byte* buckets_of(int64_t task) const { return bucket_memory_ + task * buckets_.bytes(); }

  /// Records that stay in the shared cache are best. But every round sweeps all the accumulators, and each task needs
  /// enough records to make long chunks.
  [[nodiscard]] int64_t choose_round() const {
    const int64_t count = work_.along.extent;
    const int64_t bytes = std::max(machine().shared_cache / 4, product(tasks_, 2, machine().core_cache));
    const int64_t least = std::max(bytes / BucketLayout::record_bytes(work_), product(work_.size, 2));
    return work_.has_gaps ? count : divide_up(count, std::max<int64_t>(count / least, 1));
  }

  /// A range fits the core's cache, unless that takes too many buckets, or more than a task has updates for.
  [[nodiscard]] int choose_shift() const {
    const kernels::Kernel& kernel = *work_.kernel;
    const int64_t destination_bytes =
        (work_.across.extent + int64_t{kernel.counts_in_cells}) * kernel.accumulator_bytes;
    const int64_t cached = divide_up(product(work_.size, destination_bytes), machine().core_cache / 2 + 1);
    const int64_t wanted = std::max({cached, fewest_buckets, buckets_per_task * tasks_});
    const int64_t buckets = std::min({wanted, most_buckets, divide_up(round_, 4 * tasks_)});
    const auto highest_key = static_cast<std::uint64_t>(divide_up(work_.size, buckets) - 1);
    return std::min(static_cast<int>(std::bit_width(highest_key)), std::numeric_limits<std::int32_t>::digits);
  }

  /// Makes `totals_` the updates before each bucket.
  void weigh_buckets() const {
    std::fill_n(totals_, buckets_.count() + 1, 0);
    for (int64_t task = 0; task < tasks_; ++task) {
      const int64_t* const sizes = BucketLayout::sizes(buckets_of(task));
      for (int64_t bucket = 0; bucket < buckets_.count(); ++bucket) totals_[bucket + 1] += sizes[bucket];
    }
    std::partial_sum(totals_, totals_ + buckets_.count() + 1, totals_);
  }

  template <class Visit>
  void for_each_piece(int64_t bucket, Visit visit) const {
    for (int64_t task = 0; task < tasks_; ++task) buckets_.for_each_piece(buckets_of(task), bucket, visit);
  }

  void apply(const Tile& tile, Range round, int64_t bucket, int64_t task) const {
    const int64_t first = bucket * buckets_.range();
    const int64_t rows = std::min(buckets_.range(), work_.size - first);
    const int64_t width = work_.across.extent;
    const kernels::Out self = from_row(tile.self, first);

    kernels::Target target{self, {}, {}};
    if (in_place_) {
      const int64_t range_bytes = buckets_.range() * work_.row_bytes();
      if (self.row == work_.row_bytes()) {
        target.hints.next = sweep_of(range_bytes, range_bytes, totals_[bucket + 1] - totals_[bucket]);
      }
      // Without a sweep, the first update of each line would wait for memory.
      target.hints.prefetch = target.hints.next.step == 0;
      if (!updates_suffice(work_)) {
        for_each_piece(bucket, [&](const kernels::Updates& piece) { reset_named(work_, target, piece); });
      }
    } else {
      target = single_round() ? accumulators_.in(accumulator_memory_ + task * accumulators_.bytes(), width)
                              : accumulators_.in(accumulator_memory_, width, first);
      target.hints.prefetch = false;  // a range is made to fit the cache
      if (round.begin == 0) accumulators_.begin(target, self, rows, width);
    }
    // Each piece waits until the next is known, so that the kernel can fetch that meanwhile.
    kernels::Updates waiting;
    const auto apply_waiting = [&](const kernels::Updates& next) {
      if (waiting.count != 0) {
        target.hints.next_keys = next.keys.data - waiting.keys.data;
        work_.kernel->update(target, waiting, work_.rule);
        target.hints.next.offset += waiting.count * target.hints.next.step;
      }
      waiting = next;
    };
    for_each_piece(bucket, apply_waiting);
    apply_waiting(waiting);
    if (!in_place_ && round.end == tile.updates.count) work_.kernel->finish(self, target, rows, width, work_.rule);
  }

  const Work& work_;
  const Threads& threads_;
  int64_t tasks_;
  int64_t round_;  ///< in updates
  BucketLayout buckets_;
  bool in_place_;
  Accumulators accumulators_;  ///< for one range per task, or for all of them if they must outlast a round
  std::byte* bucket_memory_;
  int64_t* totals_;
  std::byte* accumulator_memory_;
};

}  // namespace

Outcome partitioned(Work& work, Context& context, int64_t tasks) {
  const int64_t planes = work.planes.positions();
  if (planes > 1 && !check_index(work, context.threads)) return Outcome::stray_index;
  const Partitioner partitioner(work, context, tasks);
  if (context.scratch.failed()) return Outcome::out_of_memory;
  for (int64_t plane = 0; plane < planes; ++plane) {
    if (!partitioner.run(work.tile(plane))) return Outcome::stray_index;
  }
  return Outcome::done;
}

}  // namespace tk::schedule

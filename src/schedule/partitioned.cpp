#include <algorithm>
#include <bit>
#include <cstdint>

#include "dispatch/dispatch.hpp"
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
/// The records of one bucket in one block, on average: enough to repay a call of the kernel and a jump in memory.
constexpr int64_t piece_records = 512;

constexpr int64_t key_bytes = sizeof(std::int32_t);

/// The updates go in rounds. In each, the tasks first partition blocks of them, each block on its own, and then take
/// buckets, whose pieces they apply block after block. So the index is read once, and the order is kept.
class Partitioner {
 public:
  Partitioner(const Work& work, Context& context, int64_t tasks)
      : work_(work),
        threads_(context.threads),
        tasks_(tasks),
        record_bytes_(key_bytes + work.row_bytes()),
        shift_(choose_shift()),
        buckets_(((work.size - 1) >> shift_) + 1),
        round_(choose_round()),
        block_(divide_up(round_, round_up(divide_up(round_, buckets_ * piece_records), tasks))),
        in_place_(single_round() && medium_for(work) == Medium::in_place),
        accumulators_(work, single_round() ? range() : work.size, work.across.extent),
        records_(context.scratch.take(product(round_, record_bytes_))),
        bounds_(context.scratch.take<std::uint32_t>(divide_up(round_, block_) * bounds_per_block())),
        totals_(context.scratch.take<int64_t>(buckets_ + 1)),
        accumulator_memory_(
            in_place_ ? nullptr
                      : context.scratch.take(product(accumulators_.bytes(), single_round() ? appliers() : 1))) {}

  /// `self` is written in the last round alone, when every index has been seen.
  [[nodiscard]] bool run(const Tile& tile) const {
    for (int64_t first = 0; first < tile.updates.count; first += round_) {
      const Range round{first, std::min(first + round_, tile.updates.count)};
      const int64_t blocks = divide_up(round.size(), block_);
      if (!partition(slice(tile.updates, round), blocks) && work_.needs_check) return false;
      weigh_buckets(blocks);
      threads_.run(appliers(), [&](int64_t task) {
        const Range mine = weighted_share(totals_, buckets_, appliers(), task);
        for (int64_t bucket = mine.begin; bucket < mine.end; ++bucket) apply(tile, round, bucket, task);
      });
    }
    return true;
  }

 private:
  [[nodiscard]] int64_t range() const { return int64_t{1} << shift_; }
  [[nodiscard]] int64_t appliers() const { return std::min(tasks_, buckets_); }
  [[nodiscard]] bool single_round() const { return round_ == work_.along.extent; }
  [[nodiscard]] int64_t bounds_per_block() const { return round_up(buckets_ + 1, cache_line / sizeof(std::uint32_t)); }
  [[nodiscard]] const std::uint32_t* bounds(int64_t block) const { return bounds_ + block * bounds_per_block(); }

  /// A range fills half the core's cache at most, and there are several for each task to balance with.
  [[nodiscard]] int choose_shift() const {
    const int64_t destination_bytes = work_.across.extent * work_.kernel->accumulator_bytes;
    const int64_t cached = divide_up(product(work_.size, destination_bytes), machine().core_cache / 2 + 1);
    const int64_t buckets = std::min(std::max({cached, fewest_buckets, 4 * tasks_}), most_buckets);
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(divide_up(work_.size, buckets) - 1)));
  }

  /// Records that stay in the shared cache are best, but every round sweeps all the accumulators.
  [[nodiscard]] int64_t choose_round() const {
    const int64_t count = work_.along.extent;
    const int64_t least = std::max(machine().shared_cache / 4 / record_bytes_, product(work_.size, 2));
    return work_.has_gaps ? count : divide_up(count, std::max<int64_t>(count / least, 1));
  }

  [[nodiscard]] bool partition(const kernels::Updates& updates, int64_t blocks) const {
    const auto partition_block = dispatch::table().partition;
    return threads_.all(tasks_, [&](int64_t task) {
      bool clean = true;
      const Range mine = share(blocks, tasks_, task);
      for (int64_t block = mine.begin; block < mine.end; ++block) {
        const Range rows{block * block_, std::min((block + 1) * block_, updates.count)};
        clean &= partition_block(
            slice(updates, rows), work_.row_bytes(),
            {records_ + rows.begin * record_bytes_, bounds_ + block * bounds_per_block(), buckets_, shift_});
      }
      return clean;
    });
  }

  void weigh_buckets(int64_t blocks) const {
    std::fill_n(totals_, buckets_ + 1, 0);
    for (int64_t block = 0; block < blocks; ++block) {
      for (int64_t bucket = 0; bucket <= buckets_; ++bucket) totals_[bucket] += bounds(block)[bucket];
    }
  }

  /// Calls visit(updates) for the bucket's piece of each block, with keys that count from the start of its range.
  template <class Visit>
  void for_each_piece(int64_t blocks, int64_t bucket, Visit visit) const {
    const auto start = [&](int64_t block) {
      return records_ + (block * block_ + bounds(block)[bucket]) * record_bytes_;
    };
    for (int64_t block = 0; block < blocks; ++block) {
      visit(kernels::Updates{{start(block), record_bytes_, 0, false, range(), 0},
                             {start(block) + key_bytes, record_bytes_, work_.element_bytes},
                             bounds(block)[bucket + 1] - bounds(block)[bucket],
                             work_.across.extent});
    }
  }

  void apply(const Tile& tile, Range round, int64_t bucket, int64_t task) const {
    const int64_t first = bucket * range();
    const int64_t rows = std::min(range(), work_.size - first);
    const int64_t width = work_.across.extent;
    const int64_t blocks = divide_up(round.size(), block_);
    const kernels::Out self = from_row(tile.self, first);

    kernels::Target target{self, {}, {}};
    if (in_place_) {
      const int64_t range_bytes = range() * work_.row_bytes();
      if (self.row == work_.row_bytes()) {
        target.hints.next = sweep_of(range_bytes, range_bytes, totals_[bucket + 1] - totals_[bucket]);
      }
      // Without a sweep, the first update of each line would wait for memory.
      target.hints.prefetch = target.hints.next.step == 0;
      if (!updates_suffice(work_)) {
        for_each_piece(blocks, bucket, [&](const kernels::Updates& piece) { reset_named(work_, target, piece); });
      }
    } else {
      target = single_round() ? accumulators_.in(accumulator_memory_ + task * accumulators_.bytes(), width)
                              : accumulators_.in(accumulator_memory_, width, first);
      target.hints.prefetch = false;  // a range is made to fit the cache
      if (round.begin == 0) accumulators_.begin(target, self, rows, width);
    }
    for_each_piece(blocks, bucket, [&](const kernels::Updates& piece) {
      work_.kernel->update(target, piece, work_.rule);
      target.hints.next.offset += piece.count * target.hints.next.step;
    });
    if (!in_place_ && round.end == tile.updates.count) work_.kernel->finish(self, target, rows, width, work_.rule);
  }

  const Work& work_;
  const Threads& threads_;
  int64_t tasks_;
  int64_t record_bytes_;
  int shift_;
  int64_t buckets_;
  int64_t round_;  ///< in updates
  int64_t block_;  ///< in updates
  bool in_place_;
  Accumulators accumulators_;  ///< for one range per task, or for all of them if they must outlast a round
  std::byte* records_;
  std::uint32_t* bounds_;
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

#pragma once

#include <cstddef>

#include "schedule/work.hpp"

namespace tk::schedule {

/// Updates in order of destination, and in their own order within one. Negatives are wrapped and strays left out.
struct Order {
  kernels::Keys keys;
  std::byte* positions = nullptr;  ///< beside the keys; null if the index was in order as it came
  int64_t count = 0;
};

/// A stable radix sort of a line of the index, in memory that the caller provides. The top digit is sorted with the
/// line dealt to the tasks, and the rest bucket by bucket, in cache.
class Sorter {
 public:
  /// For lines of `count` keys below `size`. The entries can hold positions below `position_limit`.
  Sorter(int64_t count, int64_t size, int64_t tasks, int64_t position_limit);

  /// Sorting a key takes about as long as moving half a cache line.
  static int64_t tasks_for(int64_t count, const Threads& threads) {
    return threads.tasks_for(product(count, cache_line / 2));
  }

  [[nodiscard]] int64_t memory_bytes() const;
  [[nodiscard]] Order sort(const kernels::Keys& keys, std::byte* memory, const Threads& threads) const;

 private:
  template <class Index, class Word>
  Order sort_as(const kernels::Keys& keys, std::byte* memory, const Threads& threads) const;

  [[nodiscard]] int64_t entries_bytes() const;

  int64_t count_;
  int64_t tasks_;
  bool wide_;
  int low_bits_;
  int64_t buckets_;
  int64_t counters_per_task_;
};

/// Copies a sorter's order into `memory`, of `order.count * order.keys.row` bytes. With `sources`, each position is
/// replaced by what they hold there.
Order keep(const Order& order, std::byte* memory, const kernels::Keys* sources, const Threads& threads);

}  // namespace tk::schedule

#pragma once

#include <cstddef>

#include "passes/groups.hpp"

namespace tk::passes {

/// A stable radix sort of a line of the index, in memory that the caller provides. The top digit is sorted with the
/// line dealt to the tasks, and the rest bucket by bucket, in cache.
class Sorter {
 public:
  /// For lines of `count` keys below `size`.
  Sorter(int64_t count, int64_t size, int64_t tasks, const Machine& machine);

  /// Sorting a key takes about as long as moving this many bytes.
  static constexpr int64_t bytes_per_key = 128;

  /// A multiple of the cache line.
  [[nodiscard]] int64_t memory_bytes() const;
  /// Negative keys are wrapped, and those out of range are left out.
  [[nodiscard]] Groups sort(const kernels::Keys& keys, std::byte* memory, const Threads& threads) const;

 private:
  template <class Index, class Word>
  Groups sort_as(const kernels::Keys& keys, std::byte* memory, const Threads& threads) const;

  [[nodiscard]] int64_t entries_bytes() const;
  [[nodiscard]] bool sorts_in_place() const;

  int64_t count_;
  int64_t tasks_;
  bool wide_;
  int low_bits_;
  int64_t buckets_;
  int64_t counters_per_task_;
};

}  // namespace tk::passes

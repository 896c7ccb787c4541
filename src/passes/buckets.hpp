// One task's share of a partition.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "dispatch/dispatch.hpp"
#include "passes/problem.hpp"

namespace tk::passes {

/// The layout of buckets for up to `most_updates` rows, in memory that the caller provides. A bucket grows by chunks,
/// so nothing has to be counted beforehand.
class BucketLayout {
 public:
  /// A record is an int32 key, which counts from the start of its bucket's range, and then a row.
  static constexpr int64_t key_bytes = sizeof(std::int32_t);

  BucketLayout(const Problem& problem, int64_t most_updates, int shift)
      : row_bytes_(problem.row_bytes()),
        shift_(shift),
        count_(((problem.size() - 1) >> shift) + 1),
        chunk_shift_(chunk_shift_for(most_updates / count_)),
        chunks_((most_updates >> chunk_shift_) + 2 * count_) {}

  static int64_t record_bytes(const Problem& problem) { return key_bytes + problem.row_bytes(); }

  [[nodiscard]] int64_t count() const { return count_; }
  /// The destinations of one bucket.
  [[nodiscard]] int64_t range() const { return int64_t{1} << shift_; }
  /// A multiple of the cache line.
  [[nodiscard]] int64_t bytes() const {
    return header_bytes() + round_up(product(chunks_ << chunk_shift_, key_bytes + row_bytes_), cache_line);
  }

  /// Replaces what the buckets hold. Returns false if a key was out of range.
  [[nodiscard]] bool fill(std::byte* memory, const Block& updates) const {
    const kernels::Buckets buckets = in(memory);
    for (int64_t bucket = 0; bucket < count_; ++bucket) buckets.cursors[bucket] = first_record(bucket);
    const bool none_skipped = dispatch::index_kernels().partition(updates, row_bytes_, buckets);
    for (int64_t bucket = 0; bucket < count_; ++bucket) {
      int64_t& size = sizes(memory)[bucket] = 0;
      for_each_chunk(memory, bucket, [&](std::byte* /*records*/, int64_t count) { size += count; });
    }
    return none_skipped;
  }

  /// Of each bucket, in updates.
  [[nodiscard]] static int64_t* sizes(std::byte* memory) { return reinterpret_cast<int64_t*>(memory); }

  /// Calls visit(records, how many) for each chunk of a bucket, in order.
  template <class Visit>
  void for_each_chunk(std::byte* memory, int64_t bucket, Visit visit) const {
    const kernels::Buckets buckets = in(memory);
    const int64_t stride = key_bytes + row_bytes_;
    const int64_t cursor = buckets.cursors[bucket];
    for (int64_t first = first_record(bucket);;) {
      const int64_t chunk = first >> chunk_shift_;
      const bool last = chunk == cursor >> chunk_shift_;
      visit(buckets.records + first * stride, (last ? cursor : (chunk + 1) << chunk_shift_) - first);
      if (last) return;
      first = buckets.next_chunk[chunk] << chunk_shift_;
    }
  }

 private:
  /// Long chunks repay a call of the kernel and a jump in memory; those at a bucket's two ends are partly empty.
  static int chunk_shift_for(int64_t updates_per_bucket) {
    constexpr int64_t chunks_per_bucket = 8;
    constexpr int64_t longest = 4096;
    const int64_t records = std::clamp<int64_t>(updates_per_bucket / chunks_per_bucket, 1, longest);
    return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(records))) - 1;
  }

  /// Buckets fill at about one pace. If they started at the same place in their chunks, they would share cache sets.
  [[nodiscard]] int64_t first_record(int64_t bucket) const {
    constexpr int64_t stagger = 11;
    return (bucket << chunk_shift_) + (bucket * stagger & ((int64_t{1} << chunk_shift_) - 1));
  }

  [[nodiscard]] int64_t header_bytes() const {
    return round_up(product(2 * count_ + chunks_, sizeof(int64_t)), cache_line);
  }

  [[nodiscard]] kernels::Buckets in(std::byte* memory) const {
    int64_t* const cursors = sizes(memory) + count_;
    return {memory + header_bytes(), cursors, cursors + count_, count_, shift_, chunk_shift_};
  }

  int64_t row_bytes_;
  int shift_;
  int64_t count_;
  int chunk_shift_;
  int64_t chunks_;
};

}  // namespace tk::passes

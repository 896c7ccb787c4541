// A counting sort of one block of updates by the high bits of their keys, carrying the rows along.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// A `fixed_bytes` other than 0 promises that `row_bytes` is that, and that the keys are contiguous.
template <class Index, int64_t fixed_bytes>
bool partition_as(Updates updates, int64_t row_bytes, const Buckets buckets) {
  constexpr bool contiguous = fixed_bytes != 0;
  if constexpr (contiguous) updates.keys.row = sizeof(Index);
  const Keys& keys = updates.keys;
  const int64_t record_bytes = int64_t{sizeof(std::int32_t)} + (fixed_bytes != 0 ? fixed_bytes : row_bytes);
  const int64_t within_bucket = (int64_t{1} << buckets.shift) - 1;
  // Each cursor starts where its bucket does, and ends where the next one starts.
  std::uint32_t* const cursors = buckets.bounds + 1;
  __builtin_memset(buckets.bounds, 0, (buckets.count + 1) * sizeof(std::uint32_t));

  const auto bucket_of = [shift = buckets.shift](int64_t key) { return key >> shift; };
  const bool clean = for_each_key_group<Index, contiguous>(keys, updates.count, [&](int64_t r, auto... key) {
    (++cursors[bucket_of(key)], ...);
    // Counting leaves the memory idle, and the records are about to be written in no order that it could foresee.
    prefetch(address_of(Out{buckets.records, record_bytes}, r));
    prefetch(address_of(updates.src, r));
    prefetch_stream(keys, r);
  });
  std::uint32_t total = 0;
  for (int64_t b = 0; b < buckets.count; ++b) {
    total += cursors[b];
    cursors[b] = total - cursors[b];
  }
  distribute<Index, contiguous>(keys, updates.count, cursors, bucket_of, [&](int64_t slot, int64_t r, int64_t key) {
    std::byte* const record = buckets.records + slot * record_bytes;
    prefetch(reinterpret_cast<std::uintptr_t>(record) + cache_line);  // the hardware cannot follow so many buckets
    store(record, static_cast<std::int32_t>(key & within_bucket));
    if constexpr (fixed_bytes != 0) {
      __builtin_memcpy(record + sizeof(std::int32_t), at(updates.src, r), fixed_bytes);
    } else {
      write_span(record + sizeof(std::int32_t), 0, row_bytes, Contiguous{at(updates.src, r)});
    }
  });
  return clean;
}

inline bool partition(const Updates& updates, int64_t row_bytes, const Buckets& buckets) {
  return with_index_type(updates.keys, [&]<class Index>(Index) {
    switch (updates.keys.row == sizeof(Index) ? row_bytes : 0) {  // clang-format off
      case 2:  return partition_as<Index, 2>(updates, row_bytes, buckets);
      case 4:  return partition_as<Index, 4>(updates, row_bytes, buckets);
      case 8:  return partition_as<Index, 8>(updates, row_bytes, buckets);
      case 12: return partition_as<Index, 12>(updates, row_bytes, buckets);
      default: return partition_as<Index, 0>(updates, row_bytes, buckets);
    }  // clang-format on
  });
}

}  // namespace tk::kernels::TK_ISA

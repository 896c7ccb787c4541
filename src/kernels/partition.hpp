// A counting sort of one block of updates by the high bits of their keys, carrying the rows along.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// A `fixed_bytes` other than 0 promises that `row_bytes` is that.
template <class Index, int64_t fixed_bytes>
bool partition_as(const Updates updates, int64_t row_bytes, const Buckets buckets) {
  const Keys& keys = updates.keys;
  const int64_t record_bytes = int64_t{sizeof(std::int32_t)} + (fixed_bytes != 0 ? fixed_bytes : row_bytes);
  const int64_t within_bucket = (int64_t{1} << buckets.shift) - 1;
  // Each cursor starts where its bucket does, and ends where the next one starts.
  std::uint32_t* const cursors = buckets.bounds + 1;
  __builtin_memset(buckets.bounds, 0, (buckets.count + 1) * sizeof(std::uint32_t));

#pragma GCC unroll 4
  for (int64_t r = 0; r < updates.count; ++r) {
    int64_t key = load<Index>(keys.data + r * keys.row);
    if (resolve(key, keys)) ++cursors[key >> buckets.shift];
  }
  std::uint32_t total = 0;
  for (int64_t b = 0; b < buckets.count; ++b) {
    total += cursors[b];
    cursors[b] = total - cursors[b];
  }
#pragma GCC unroll 2
  for (int64_t r = 0; r < updates.count; ++r) {
    int64_t key = load<Index>(keys.data + r * keys.row);
    if (!resolve(key, keys)) continue;
    std::byte* const record = buckets.records + cursors[key >> buckets.shift]++ * record_bytes;
    store(record, static_cast<std::int32_t>(key & within_bucket));
    if constexpr (fixed_bytes != 0) {
      __builtin_memcpy(record + sizeof(std::int32_t), at(updates.src, r), fixed_bytes);
    } else {
      write_span<std::uint8_t>(record + sizeof(std::int32_t), 0, row_bytes, Contiguous{at(updates.src, r)});
    }
  }
  return total == updates.count;
}

inline bool partition(const Updates& updates, int64_t row_bytes, const Buckets& buckets) {
  return with_index_type(updates.keys, [&]<class Index>(Index) {
    switch (row_bytes) {  // clang-format off
      case 2:  return partition_as<Index, 2>(updates, row_bytes, buckets);
      case 4:  return partition_as<Index, 4>(updates, row_bytes, buckets);
      case 8:  return partition_as<Index, 8>(updates, row_bytes, buckets);
      case 12: return partition_as<Index, 12>(updates, row_bytes, buckets);
      default: return partition_as<Index, 0>(updates, row_bytes, buckets);
    }  // clang-format on
  });
}

}  // namespace tk::kernels::TK_ISA

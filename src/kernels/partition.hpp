// Dealing updates into buckets by the high bits of their keys, in one pass that carries the rows along.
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
bool partition_as(const Updates updates, int64_t row_bytes, const Buckets buckets) {
  constexpr bool contiguous = fixed_bytes != 0;
  const int64_t record_bytes = int64_t{sizeof(std::int32_t)} + (fixed_bytes != 0 ? fixed_bytes : row_bytes);
  const int64_t within_bucket = (int64_t{1} << buckets.shift) - 1;
  const int64_t within_chunk = (int64_t{1} << buckets.chunk_shift) - 1;
  int64_t free_chunk = buckets.count;

  const auto take_slot = [&](int64_t key) __attribute__((always_inline)) {
    int64_t& cursor = buckets.cursors[key >> buckets.shift];
    const int64_t slot = cursor++;
    if ((cursor & within_chunk) == 0) [[unlikely]] {
      buckets.next_chunk[slot >> buckets.chunk_shift] = free_chunk;
      cursor = free_chunk++ << buckets.chunk_shift;
    }
    return slot;
  };

  return for_each_key_group<Index, contiguous>(
      updates.keys, updates.count, [&](int64_t first, auto... key) __attribute__((always_inline)) {
        if constexpr (sizeof...(key) == key_group) {
          prefetch_stream(In{updates.keys.data, contiguous ? int64_t{sizeof(Index)} : updates.keys.row}, first);
          prefetch_stream(updates.src, first);
        }
        const std::byte* row = at(updates.src, first);
        const int64_t slots[] = {take_slot(key)...};  // before the first store; see `key_group`
        int i = 0;
        const auto place = [&](int64_t whole_key) __attribute__((always_inline)) {
          std::byte* const record = buckets.records + slots[i++] * record_bytes;
          // The hardware cannot follow so many buckets.
          prefetch(reinterpret_cast<std::uintptr_t>(record) + record_bytes + cache_line);
          store(record, static_cast<std::int32_t>(whole_key & within_bucket));
          if constexpr (fixed_bytes != 0) {
            __builtin_memcpy(record + sizeof(std::int32_t), row, fixed_bytes);
          } else {
            write_span(record + sizeof(std::int32_t), 0, row_bytes, Contiguous{row});
          }
          advance(row, updates.src.row);
        };
        (place(key), ...);
      });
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

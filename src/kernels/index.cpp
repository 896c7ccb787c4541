// Passes over an index that know nothing of the dtype: checking it, collapsing it, and dealing updates into buckets.
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "kernels/accumulators.hpp"
#include "kernels/bytes.hpp"
#include "kernels/compiler.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

template <class T>
T or_of_lanes(Batch<T> batch) {
  std::byte lanes[vector_bytes];
  store(lanes, batch);
  T bits = 0;
#pragma GCC unroll 16
  for (int offset = 0; offset < vector_bytes; offset += sizeof(T)) bits |= load<T>(lanes + offset);
  return bits;
}

/// Calls body(0) ... body(count - 1), from four stretches in turn. A core reads four streams faster than one, since it
/// stalls on each at every new page.
template <class Body>
[[gnu::always_inline]] inline void for_each_interleaved(int64_t count, Body body) {
  constexpr int64_t streams = 4;
  constexpr int64_t shortest_stretch = 64;
  const int64_t stretch = count < streams * shortest_stretch ? 0 : count / streams;
  for (int64_t i = 0; i < stretch; ++i) {
#pragma GCC unroll 4
    for (int64_t stream = 0; stream < streams; ++stream) body(stream * stretch + i);
  }

#pragma GCC unroll 2
  for (int64_t i = streams * stretch; i < count; ++i) body(i);
}

/// It collects sign bits, as SSE2 cannot compare 64-bit lanes.
template <class Index>
Survey survey_as(const Keys keys, int64_t count, bool order) {
  using U = std::make_unsigned_t<Index>;  // so that differences wrap
  using Signed = std::make_signed_t<Index>;
  using V = Batch<U>;
  constexpr int64_t lanes = V::size;
  constexpr int64_t longest_exact_axis = std::numeric_limits<Signed>::max() / 2;
  const auto key = [&](int64_t i) { return key_at<Index>(keys, i); };
  const auto allowed = [&](int64_t i) { return key(i) >= -keys.wrap && key(i) < keys.size; };
  Survey found{allowed(count - 1), key(count - 1) >= 0, order && key(0) >= 0};

  constexpr bool is_rare = sizeof(U) < 4 || std::is_unsigned_v<Index>;
  if ((is_fallback && is_rare) || keys.stride != sizeof(U) || count <= lanes || keys.size > longest_exact_axis) {
    for (int64_t i = 0; i + 1 < count; ++i) {
      found.in_range &= allowed(i);
      found.valid &= key(i) >= 0;
      found.sorted &= key(i) <= key(i + 1);
    }
    return {found.in_range, found.in_range && found.valid, found.sorted};
  }
  const V lowest(static_cast<U>(-keys.wrap));
  const V highest(static_cast<U>(keys.size - 1));
  V outside(U{0});
  V disorder(U{0});
  const auto see = [&](int64_t i) {
    const auto batch = load<V>(keys.data + i * sizeof(U));
    outside |= (batch - lowest) | (highest - batch);
    disorder |= load<V>(keys.data + (i + 1) * sizeof(U)) - batch;
  };
  const int64_t last = count - 1 - lanes;
  for_each_interleaved((last + lanes - 1) / lanes, [&](int64_t batch) { see(batch * lanes); });
  see(last);
  const bool in_range = found.in_range && static_cast<Signed>(or_of_lanes<U>(outside)) >= 0;
  const bool sorted = found.sorted && static_cast<Signed>(or_of_lanes<U>(disorder)) >= 0;
  return {in_range, in_range && (sorted || keys.wrap == 0), sorted};
}

/// It takes one instruction for each vector: the unsigned maximum of the 32-bit lanes. Of an int64 key, the upper lane
/// must be 0.
template <class Index>
bool all_valid(const std::byte* keys, int64_t count, int64_t size) {
  using V = Batch<std::uint32_t>;
  const int64_t bytes = count * int64_t{sizeof(Index)};
  if (bytes < vector_bytes) {
    bool valid = true;
    for (int64_t at = 0; at < bytes; at += sizeof(Index)) valid &= in_range(load_key<Index>(keys + at), size);
    return valid;
  }
  const V limit = __builtin_bit_cast(V::register_type,
                                     typename Batch<Index>::register_type(Batch<Index>(static_cast<Index>(size - 1))));
  V highest = xsimd::max(limit, load<V>(keys + bytes - vector_bytes));
  for_each_interleaved((bytes - 1) / vector_bytes,
                       [&](int64_t i) TK_INLINE { highest = xsimd::max(highest, load<V>(keys + i * vector_bytes)); });
  return nonzero_lanes(highest ^ limit) == 0;
}

Survey survey(const Keys& keys, int64_t count, bool order) {
  return with_exact_index(keys.type, [&]<class Index>(Index) {
    if constexpr (sizeof(Index) >= sizeof(std::int32_t) && std::is_signed_v<Index>) {
      // An index with negative keys most often shows one early, which spares it a whole pass for nothing.
      constexpr int64_t first_keys = 256;
      if (!order && keys.stride == sizeof(Index) && keys.size <= longest_quick_axis &&
          (count <= 4 * first_keys || all_valid<Index>(keys.data, first_keys, keys.size)) &&
          all_valid<Index>(keys.data, count, keys.size))
        return Survey{.sorted = false};
    }
    return survey_as<Index>(keys, count, order);
  });
}

/// Compares each row with its first key, in batches of `bytes`, of which the last may overlap the one before.
template <class Index, int bytes = vector_bytes>
bool collapse_as(const Keys rows, int64_t count, int64_t width, int64_t* keys) {
  constexpr int lanes = bytes / sizeof(Index);
  if constexpr (lanes > 1) {
    if (width < lanes) return collapse_as<Index, (bytes > 16 ? bytes / 2 : sizeof(Index))>(rows, count, width, keys);
  }
  using V = Lanes<Index, lanes>;
  V differences(0);
  const int64_t last = (width - lanes) * int64_t{sizeof(Index)};
  for_each_interleaved(count, [&](int64_t r) {
    const std::byte* const row = rows.data + r * rows.stride;
    const auto key = load<Index>(row);
    keys[r] = key;
    V different = load<V>(row + last) ^ V(key);
    for (int64_t offset = 0; offset < last; offset += bytes) different |= load<V>(row + offset) ^ V(key);
    differences |= different;
  });
  std::byte found[vector_bytes] = {};
  store(found, differences);
  return or_of_lanes<Index>(load<Batch<Index>>(found)) == 0;
}

bool collapse(const Keys& rows, int64_t count, int64_t width, int64_t* keys) {
  return with_common_index(rows.type, [&]<class Index>(Index) { return collapse_as<Index>(rows, count, width, keys); });
}

/// A `fixed_bytes` other than 0 promises that `row_bytes` is that, and that the keys are contiguous.
template <class Index, int64_t fixed_bytes>
bool partition_as(const Block& block, int64_t row_bytes, const Buckets buckets) {
  Keys keys = keys_of(block);
  if constexpr (fixed_bytes != 0) keys.stride = sizeof(Index);
  const std::byte* const values = block.data[op::values];
  const int64_t value_stride = block.updates.stride[op::values];
  const int64_t record_bytes = int64_t{sizeof(std::int32_t)} + (fixed_bytes != 0 ? fixed_bytes : row_bytes);
  const int64_t within_bucket = (int64_t{1} << buckets.shift) - 1;
  const int64_t within_chunk = (int64_t{1} << buckets.chunk_shift) - 1;
  int64_t free_chunk = buckets.count;

  const auto take_slot = [&](int64_t key) TK_INLINE {
    int64_t& cursor = buckets.cursors[key >> buckets.shift];
    const int64_t slot = cursor++;
    if ((cursor & within_chunk) == 0) [[unlikely]] {
      buckets.next_chunk[slot >> buckets.chunk_shift] = free_chunk;
      cursor = free_chunk++ << buckets.chunk_shift;
    }
    return slot;
  };
  const auto place = [=](int64_t slot, int64_t position, int64_t key) TK_INLINE {
    std::byte* const record = buckets.records + slot * record_bytes;
    const std::byte* const row = values + position * value_stride;
    // The hardware cannot follow so many buckets. Another task may have read these lines in the round before.
    prefetch</*to_write=*/true>(record, record_bytes + cache_line);
    store(record, static_cast<std::int32_t>(key & within_bucket));
    if constexpr (fixed_bytes != 0) {
      compiler::memcpy(record + sizeof(std::int32_t), row, fixed_bytes);
    } else {
      write_span(record + sizeof(std::int32_t), 0, row_bytes, Contiguous{row});
    }
  };
  return for_each_few_keys<Index>(keys, block.updates.extent, [&](int64_t first, auto... key) TK_INLINE {
    prefetch(values, first + stream_ahead, value_stride);
    prefetch(keys.data, first + stream_ahead, keys.stride);
    place_keys(take_slot, place, first, key...);
  });
}

bool partition(const Block& block, int64_t row_bytes, const Buckets& buckets) {
  return with_common_index(block.index_type, [&]<class Index>(Index) {
    if (is_fallback) return partition_as<Index, 0>(block, row_bytes, buckets);
    switch (block.updates.stride[op::index] == sizeof(Index) ? row_bytes : 0) {  // clang-format off
      case 2:  return partition_as<Index, 2>(block, row_bytes, buckets);
      case 4:  return partition_as<Index, 4>(block, row_bytes, buckets);
      case 8:  return partition_as<Index, 8>(block, row_bytes, buckets);
      case 12: return partition_as<Index, 12>(block, row_bytes, buckets);
      default: return partition_as<Index, 0>(block, row_bytes, buckets);
    }  // clang-format on
  });
}

}  // namespace

constinit const IndexKernels index_kernels = {
    all_valid<std::int32_t>, all_valid<int64_t>, survey, collapse, partition, merge<Sum<std::make_unsigned_t<Count>>>};

}  // namespace tk::kernels::TK_ISA

// The two ways to go through rows: by lists of offsets, or straight by their keys.
#pragma once

#include <cassert>
#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"

namespace tk::kernels::TK_ISA {

/// Asks for the first rows, and returns how many.
[[gnu::noinline]] inline int64_t start_prefetching(const RowSet& rows, int64_t count, int64_t bytes) {
  const int64_t ahead = lesser(rows_ahead(bytes), count);
  for (int64_t i = 0; i < ahead; ++i) prefetch_row(rows.data + rows.offsets[i], bytes);
  return ahead;
}

/// Calls body(to, from) for each pair of rows, which have so many bytes.
template <class Body>
[[gnu::always_inline]] inline void for_each_row(const Rows& rows, int64_t to_bytes, int64_t from_bytes, Body body) {
  std::byte* const to = rows.to.data;
  const std::byte* const from = rows.from.data;
  const int64_t* const to_offsets = rows.to.offsets;
  const int64_t* const from_offsets = rows.from.offsets;
  const int64_t count = rows.count;
  to_bytes = lesser(to_bytes, longest_prefetch);
  from_bytes = lesser(from_bytes, longest_prefetch);
  const int64_t to_ahead = rows.to.prefetch ? start_prefetching(rows.to, count, to_bytes) : count;
  const int64_t from_ahead = rows.from.prefetch ? start_prefetching(rows.from, count, from_bytes) : count;
  for (int64_t i = 0, until = count - lesser(to_ahead, from_ahead); i < count; ++i) {
    if (i < until) [[unlikely]] {
      if (i + to_ahead < count) prefetch_row(to + to_offsets[i + to_ahead], to_bytes);
      if (i + from_ahead < count) prefetch_row(from + from_offsets[i + from_ahead], from_bytes);
    }
    body(to + to_offsets[i], from + from_offsets[i]);
  }
}

/// Goes through the updates of a block whose rows have one int32 or int64 key each, and counts them if there are
/// counts. Returns false if a key was out of range. For every few updates it calls body(rows), where rows(step) calls
/// step(target, values) for each of them in order. So a body that takes rows in pieces tells those apart only once.
template <bool may_count, class Body>
[[gnu::always_inline]] inline bool for_each_keyed_row(const Block& block, int64_t target_bytes, const Hints& hints,
                                                      Body body) {
  assert(is_common(block.index_type) && block.updates.extent > 0 && target_bytes <= longest_narrow_row);
  const bool wide = block.index_type == IndexType::int64;
  const int64_t size = block.destinations.extent;
  const int64_t key_step = block.updates.stride[op::index];
  const int64_t value_step = block.updates.stride[op::values];
  const int64_t target_per_key = block.destinations.stride[op::target];
  const int64_t count_per_key = block.destinations.stride[op::counts];
  const int64_t ahead = elements_ahead * prefetch_spacing(hints);
  const int64_t unfetched = hints.prefetch_target ? ahead + key_group : block.updates.extent;
  const int64_t plain = hints.next_chunk != 0 ? 0 : unfetched;
  const int64_t keys_ahead = stream_distance(hints, stream_ahead, key_step);
  const int64_t values_ahead = stream_distance(hints, 2 * elements_ahead, value_step);
  const bool long_rows = target_bytes > cache_line / 4;
  const bool far_counts = may_count && block.data[op::counts] != nullptr && !hints.pair_counts;
  int64_t wrap = 0;  // groups pay for wrapping only once a key has needed it
  const auto take = [&](int64_t(&key)[key_group], const std::byte*& keys) TK_INLINE {
    wide ? take_group<int64_t>(key, keys, key_step) : take_group<std::int32_t>(key, keys, key_step);
    if (wrap != 0) [[unlikely]] {
      wrap_group(key, wrap);
    }
  };
  bool clean = true;
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
    const auto start = [&](op::Operand operand) { return block.data[operand] + plane * block.planes.stride[operand]; };
    std::byte* const target = start(op::target);
    std::byte* const counts = may_count ? start(op::counts) : nullptr;
    const std::byte* keys = start(op::index);
    std::byte* value = start(op::values);
    const auto look_ahead = [&](int64_t left) TK_INLINE {
      prefetch(keys, keys_ahead);
#pragma GCC unroll 4
      for (int64_t i = 0; i < key_group; ++i) {
        if (i == 0 || long_rows) prefetch(value, values_ahead + i * value_step);
      }
      if (left <= unfetched) return;
      const std::byte* later = keys + ahead * key_step;
      int64_t key[key_group];
      take(key, later);
#pragma GCC unroll 4
      for (int64_t i = 0; i < key_group; ++i) {
        if (i != 0 && ahead != elements_ahead) break;
        prefetch(target, key[i], target_per_key);
        if (long_rows) prefetch(target + (target_bytes - 1), key[i], target_per_key);
        if (far_counts) prefetch(counts, key[i], count_per_key);
      }
    };
    const auto update = [&](const auto& group) TK_INLINE {
      constexpr int64_t count = sizeof(group) / sizeof(int64_t);
      if (counts != nullptr) {
#pragma GCC unroll 4
        for (const int64_t key : group)
          store(counts + key * count_per_key, load<Count>(counts + key * count_per_key) + 1);
      }
      body([&](auto step) TK_INLINE {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; ++i) step(target + group[i] * target_per_key, value + i * value_step);
      });
    };
    for (int64_t left = block.updates.extent; left > 0;) {
      for (int64_t key[key_group]; left >= key_group; left -= key_group, advance(value, key_group * value_step)) {
        if (left > plain) look_ahead(left);
        take(key, keys);
        if (!all_in_range(key, size)) [[unlikely]] {
          advance(keys, -key_group * key_step);
          wrap = block.wrap;
          break;
        }
        update(key);
      }
      for (const int64_t rest = left - lesser(left, key_group); left > rest;
           --left, advance(keys, key_step), advance(value, value_step)) {
        const int64_t key[] = {wrapped(wide ? load_key<int64_t>(keys) : load_key<std::int32_t>(keys), block.wrap)};
        if (in_range(key[0], size)) [[likely]] {
          update(key);
        } else {
          clean = false;
        }
      }
    }
  }
  return clean;
}

}  // namespace tk::kernels::TK_ISA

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

/// Calls body(target, values) for each update of a block whose rows have one int32 or int64 key each, and counts it
/// if there are counts. Returns false if a key was out of range.
template <bool may_count, class Body>
[[gnu::always_inline]] inline bool for_each_keyed_row(const Block& block, int64_t target_bytes, const Hints& hints,
                                                      Body body) {
  assert(is_common(block.index_type) && block.updates.extent > 0 && target_bytes <= longest_narrow_row);
  const bool wide = block.index_type == IndexType::int64;
  const auto key_of = [wide](const std::byte* at) { return wide ? load_key<int64_t>(at) : load_key<std::int32_t>(at); };
  const int64_t size = block.destinations.extent;
  const int64_t key_step = block.updates.stride[op::index];
  const int64_t value_step = block.updates.stride[op::values];
  const int64_t target_per_key = block.destinations.stride[op::target];
  const int64_t count_per_key = block.destinations.stride[op::counts];
  constexpr int64_t group = 8;
  const int64_t spacing = prefetch_spacing(hints);
  const int64_t ahead = elements_ahead * spacing;
  const int64_t unfetched = hints.prefetch_target ? ahead + group : block.updates.extent;
  const int64_t wrap = block.wrap;
  bool clean = true;
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
    const auto start = [&](op::Operand operand) { return block.data[operand] + plane * block.planes.stride[operand]; };
    std::byte* const target = start(op::target);
    std::byte* const counts = may_count ? start(op::counts) : nullptr;
    const std::byte* keys = start(op::index);
    std::byte* value = start(op::values);
    // Each key is loaded before the row ahead of it is stored, for the reason that `key_group` gives.
    const std::byte* const last_key = keys + (block.updates.extent - 1) * key_step;
    int64_t next = key_of(keys);
    for (int64_t left = block.updates.extent; left > 0;) {
      int64_t now = left;
      if (left > unfetched) {
        now = group;
        prefetch(keys, stream_ahead, key_step);
        for (int64_t i = ahead; i < ahead + group; i += spacing) {
          const int64_t later = wrapped(key_of(keys + i * key_step), wrap);
          prefetch(target, later, target_per_key);
          if (target_bytes > cache_line / 4) prefetch(target + (target_bytes - 1), later, target_per_key);
          if (counts != nullptr) prefetch(counts, later, count_per_key);
          if (target_bytes > cache_line / 4 || i % 4 == 0) prefetch(value, 2 * elements_ahead + i, value_step);
        }
      }
      left -= now;
      do {
        const int64_t key = wrapped(next, wrap);
        if (keys != last_key) [[likely]] {
          advance(keys, key_step);
          next = key_of(keys);
        }
        if (in_range(key, size)) [[likely]] {
          body(target + key * target_per_key, value);
          if (counts != nullptr) store(counts + key * count_per_key, load<Count>(counts + key * count_per_key) + 1);
        } else {
          clean = false;
        }
        advance(value, value_step);
      } while (--now != 0);
    }
  }
  return clean;
}

}  // namespace tk::kernels::TK_ISA

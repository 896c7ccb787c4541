// The ways to go through rows: by lists of offsets, or straight by their keys.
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

/// Calls body(target, values) for one row after the other, and looks no further ahead. Each row has one int32 or int64
/// key. It counts nothing, and returns false if a key was out of range.
template <class Body>
[[gnu::always_inline]] inline bool for_each_keyed_row(const Nest& nest, Addresses data, Body body) {
  const int64_t size = nest.destinations.extent;
  const int64_t target_per_key = nest.destinations.stride[op::target];
  const int64_t value_step = nest.updates.stride[op::values];
  Keys keys = keys_of(nest, data);
  std::byte* target = data[op::target];
  std::byte* first_value = data[op::values];
  bool none_skipped = true;
  for (int64_t planes_left = nest.planes.extent;;) {
    const std::byte* const first_key = keys.data;
    std::byte* value = first_value;
    for (int64_t left = nest.updates.extent; left > 0; --left, keys.data += keys.stride, value += value_step) {
      if (int64_t key = common_key_at(keys, 0); resolve(key, size, nest)) [[likely]] {
        body(target + key * target_per_key, value);
      } else {
        none_skipped = false;
      }
    }
    if (--planes_left == 0) return none_skipped;
    keys.data = first_key + nest.planes.stride[op::index];
    target += nest.planes.stride[op::target];
    first_value += nest.planes.stride[op::values];
  }
}

/// The same walk for rows so narrow that their keys cost as much as they do. It takes `keys_at_once` keys at a time,
/// and prefetches as the hints say. It holds copies of the strides, which the compiler need not read again after each
/// store. Unless the rows of those keys are taken `together`, the code is half as long.
template <bool may_count, bool together = true>
class KeyedRows {
 public:
  [[gnu::always_inline]] KeyedRows(const Nest& nest, Addresses data, int64_t target_bytes, const Hints& hints)
      : nest_(nest),
        data_(data),
        wide_(nest.index_type == IndexType::int64),
        size_(nest.destinations.extent),
        key_step_(nest.updates.stride[op::index]),
        value_step_(nest.updates.stride[op::values]),
        target_per_key_(nest.destinations.stride[op::target]),
        count_per_key_(nest.destinations.stride[op::counts]),
        target_bytes_(target_bytes),
        ahead_(elements_ahead * prefetch_spacing(hints)),
        prefetch_above_(hints.prefetch_target ? ahead_ + keys_at_once : nest.updates.extent),
        look_ahead_above_(hints.next_chunk != 0 ? 0 : prefetch_above_),
        keys_ahead_(stream_distance(hints, stream_ahead, key_step_)),
        values_ahead_(stream_distance(hints, 2 * elements_ahead, value_step_)) {
    assert(is_common(nest.index_type) && nest.updates.extent > 0 && target_bytes <= longest_narrow_row);
  }

  /// For every few updates it calls body(rows), where rows(step) calls step(target, values) for each of them in order.
  /// So a body branches on the width once for all of them. It counts the updates if there are counts, and
  /// returns false if a key was out of range.
  template <class Body>
  [[gnu::always_inline]] bool walk(Body body) {
    bool none_skipped = true;
    for (int64_t plane = 0; plane < nest_.planes.extent; ++plane) {
      start(plane);
      for (int64_t left = nest_.updates.extent; left > 0;) {
        for (int64_t key[keys_at_once]; left >= keys_at_once;
             left -= keys_at_once, advance(value_, keys_at_once * value_step_)) {
          if (left > look_ahead_above_) look_ahead(left);
          take(key, keys_);
          if (!all_in_range(key, size_)) [[unlikely]] {
            advance(keys_, -keys_at_once * key_step_);
            wrap_ = nest_.wrap;
            break;
          }
          update(key, body);
        }
        for (const int64_t rest = left - lesser(left, keys_at_once); left > rest;
             --left, advance(keys_, key_step_), advance(value_, value_step_)) {
          int64_t key[] = {wrapped(wide_ ? load_key<int64_t>(keys_) : load_key<std::int32_t>(keys_), nest_.wrap)};
          if (settle(key[0], size_, nest_)) [[likely]] {
            update(key, body);
          } else {
            none_skipped = false;
          }
        }
      }
    }
    return none_skipped;
  }

 private:
  [[gnu::always_inline]] void start(int64_t plane) {
    const auto first = [&](op::Operand operand) { return data_[operand] + plane * nest_.planes.stride[operand]; };
    target_ = first(op::target);
    counts_ = may_count ? first(op::counts) : nullptr;
    keys_ = first(op::index);
    value_ = first(op::values);
  }

  [[gnu::always_inline]] void take(int64_t (&key)[keys_at_once], const std::byte*& from) const {
    wide_ ? take_keys<int64_t>(key, from, key_step_) : take_keys<std::int32_t>(key, from, key_step_);
    if (wrap_ != 0) [[unlikely]] {
      wrap_keys(key, wrap_);
    }
  }

  [[gnu::always_inline]] void look_ahead(int64_t left) const {
    const bool long_rows = target_bytes_ > cache_line / 4;
    prefetch(keys_, keys_ahead_);
#pragma GCC unroll 4
    for (int64_t i = 0; i < keys_at_once; ++i) {
      if (i == 0 || long_rows) prefetch(value_, values_ahead_ + i * value_step_);
    }
    if (left <= prefetch_above_) return;
    const std::byte* later = keys_ + ahead_ * key_step_;
    int64_t key[keys_at_once];
    take(key, later);
#pragma GCC unroll 4
    for (int64_t i = 0; i < keys_at_once; ++i) {
      if (i != 0 && ahead_ != elements_ahead) break;  // local keys
      prefetch(target_, key[i], target_per_key_);
      if (long_rows) prefetch(target_ + (target_bytes_ - 1), key[i], target_per_key_);
      if (counts_ != nullptr) prefetch(counts_, key[i], count_per_key_);
    }
  }

  template <int64_t count, class Body>
  [[gnu::always_inline]] void update(const int64_t (&key)[count], Body body) const {
    if (counts_ != nullptr) {
#pragma GCC unroll 4
      for (const int64_t one : key)
        store(counts_ + one * count_per_key_, load<Count>(counts_ + one * count_per_key_) + 1);
    }
    constexpr int64_t at_once = together ? count : 1;
#pragma GCC unroll 1
    for (int64_t first = 0; first < count; first += at_once) {
      body([&](auto step) TK_INLINE {
#pragma GCC unroll 4
        for (int64_t i = first; i < first + at_once; ++i)
          step(target_ + key[i] * target_per_key_, value_ + i * value_step_);
      });
    }
  }

  const Nest& nest_;
  Addresses data_;
  bool wide_;
  int64_t size_;
  int64_t key_step_;
  int64_t value_step_;
  int64_t target_per_key_;
  int64_t count_per_key_;
  int64_t target_bytes_;
  int64_t ahead_;             ///< in updates
  int64_t prefetch_above_;    ///< destinations are prefetched while more updates than this are left
  int64_t look_ahead_above_;  ///< keys and values are prefetched while more than this are left
  int64_t keys_ahead_;
  int64_t values_ahead_;
  int64_t wrap_ = 0;  ///< 0 until the first negative key, so that an index without one never pays for wrapping
  std::byte* target_ = nullptr;
  std::byte* counts_ = nullptr;
  const std::byte* keys_ = nullptr;
  std::byte* value_ = nullptr;
};

}  // namespace tk::kernels::TK_ISA

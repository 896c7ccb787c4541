// Updates of single elements, where every instruction counts. One call takes many lines of keys, so short ones do not
// pay for a call each. The loops keep their state in plain locals: a store of bytes might alias anything else.
#pragma once

#include <cassert>
#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// What the loops do with an element of the target and one of the values.
template <class R>
struct Combine {
  static constexpr int64_t target_bytes = sizeof(typename R::Accumulator);
  static constexpr bool counts = true;
  /// Whether an update waits for the one before it with the same key.
  static constexpr bool chains = !requires { R::overwrites; };
  /// Reductions of 16-bit integers, elements of over 8 bytes, and counted moves are too rare to earn a second loop.
  static constexpr bool has_dense_loop(bool counted) {
    return target_bytes <= 8 && (chains ? target_bytes != 2 : !counted);
  }
  [[gnu::always_inline]] static void apply(std::byte* target, std::byte* value) { combine_into<R>(target, value); }
  /// For `key_group` values with one key. In a register, each need not wait for the store of the one before.
  [[gnu::always_inline]] static void apply_run(std::byte* target, const std::byte* value, int64_t step) {
    using A = typename R::Accumulator;
    auto accumulator = load<A>(target);
#pragma GCC unroll 4
    for (int64_t i = 0; i < key_group; ++i)
      accumulator = R::combine(accumulator, load_widened<typename R::Element, A>(value + i * step));
    store(target, accumulator);
  }
};

template <class T>
struct Read {
  static constexpr int64_t target_bytes = sizeof(T);
  static constexpr bool counts = false;
  static constexpr bool chains = false;
  static constexpr bool has_dense_loop(bool /*counted*/) { return target_bytes <= 8; }
  [[gnu::always_inline]] static void apply(std::byte* target, std::byte* value) { store(value, load<T>(target)); }
};

template <class Action, bool counted>
[[gnu::always_inline]] inline void apply(std::byte* target, std::byte* value, std::byte* count) {
  Action::apply(target, value);
  if constexpr (counted) store(count, load<Count>(count) + 1);
}

/// Applies `key_group` updates of a line whose destinations are contiguous, and moves `value` past them.
template <class Action, bool counted>
[[gnu::always_inline]] inline void apply_group(const int64_t (&key)[key_group], std::byte* target, std::byte* counts,
                                               std::byte*& value, int64_t step) {
  const auto target_of = [&](int64_t i) { return target + key[i] * Action::target_bytes; };
  const auto count_of = [&](int64_t i) { return counts + key[i] * int64_t{sizeof(Count)}; };
  if constexpr (Action::chains) {
    if (!compiler::likely(key[0] != key[3]) && ((key[0] ^ key[1]) | (key[0] ^ key[2])) == 0) {
      Action::apply_run(target_of(0), value, step);
      if constexpr (counted) store(count_of(0), load<Count>(count_of(0)) + Count{key_group});
      return advance(value, key_group * step);
    }
  }
#pragma GCC unroll 2
  for (int64_t i = 0; i < key_group; i += 2, advance(value, 2 * step)) {
    apply<Action, counted>(target_of(i), value, count_of(i));
    apply<Action, counted>(target_of(i + 1), value + step, count_of(i + 1));
  }
}

/// Where a loop over lines starts.
struct LineStart {
  std::byte* target;
  const std::byte* keys;
  std::byte* values;
  std::byte* counts;
};

/// Asks for the destinations of a later group.
template <class Index>
[[gnu::always_inline]] inline void prefetch_group(const std::byte* target, int64_t target_step, const std::byte* keys,
                                                  int64_t key_step, int64_t ahead, int64_t wrap) {
  advance(keys, ahead * key_step);
  if (ahead == elements_ahead && wrap == 0) [[likely]] {
#pragma GCC unroll 4
    for (int64_t i = 0; i < key_group; ++i, advance(keys, key_step))
      prefetch(target, load_key<Index>(keys), target_step);
    return;
  }
  for (int64_t i = 0; i < (ahead == elements_ahead ? key_group : 1); ++i, advance(keys, key_step))
    prefetch(target, wrapped(load_key<Index>(keys), wrap), target_step);
}

/// Lines into contiguous destinations. int64 keys are contiguous, and int32 ones may lie in the records of a partition.
template <class Action, class Index, bool counted>
bool update_dense_lines(const Block& block, const LoopOrder& order, LineStart line, const Hints& hints) {
  const Axis& lines = order.middle;
  constexpr int64_t each = Action::target_bytes;
  const int64_t key_bytes = sizeof(Index) == sizeof(int64_t) ? sizeof(Index) : block.updates.stride[op::index];
  constexpr int64_t count_bytes = sizeof(Count);
  const int64_t length = block.updates.extent;
  const int64_t step = block.updates.stride[op::values];
  const int64_t size = block.destinations.extent;
  const int64_t ahead = elements_ahead * prefetch_spacing(hints);
  const int64_t unfetched = hints.prefetch_target ? ahead + 2 * key_group : length;
  const int64_t keys_ahead = stream_distance(hints, stream_ahead, key_bytes);
  const int64_t values_ahead = stream_distance(hints, stream_ahead, step);
  // Groups pay for wrapping only once a key has needed it. One test tells those that neither wrap nor prefetch.
  int64_t wrap = 0;
  int64_t plain = hints.prefetch_values || hints.next_chunk != 0 ? 0 : unfetched;
  auto [target, keys, value, counts] = line;
  const int64_t key_gap = lines.stride[op::index] - length * key_bytes;
  const int64_t value_gap = lines.stride[op::values] - length * step;
  bool clean = true;
  for (int64_t lines_left = lines.extent; lines_left > 0; --lines_left) {
    for (int64_t left = length; left > 0;) {
      for (; left >= key_group; left -= key_group) {
        int64_t key[key_group];
        take_group<Index>(key, keys, key_bytes);
        if (left > plain) [[unlikely]] {
          prefetch(value, values_ahead);
          prefetch(keys, keys_ahead);
          if (left > unfetched) prefetch_group<Index>(target, each, keys, key_bytes, ahead, wrap);
          if (wrap != 0) wrap_group(key, wrap);
        }
        if (!all_in_range(key, size)) [[unlikely]] {
          advance(keys, -key_group * key_bytes);
          break;
        }
        apply_group<Action, counted>(key, target, counts, value, step);
      }
      if (left >= key_group && wrap != block.wrap) [[unlikely]] {
        wrap = block.wrap;
        plain = 0;
        continue;
      }
      for (const int64_t rest = left - lesser(left, careful_keys); left > rest;
           --left, advance(keys, key_bytes), advance(value, step)) {
        int64_t key = load_key<Index>(keys);
        if (in_range(key, size) || in_range(key = wrapped(key, block.wrap), size)) [[likely]] {
          apply<Action, counted>(target + key * each, value, counts + key * count_bytes);
        } else {
          clean = false;
        }
      }
    }
    keys += key_gap;
    value += value_gap;
    target += lines.stride[op::target];
    if constexpr (counted) counts += lines.stride[op::counts];
  }
  return clean;
}

/// Any strides, and lines that run down the updates or across the columns.
template <class Action, class Index, bool counted>
bool update_strided_lines(const Block& block, const LoopOrder& order, LineStart line, const Hints& hints) {
  const Axis& lines = order.middle;
  const Axis& along = order.inner;
  const int64_t length = along.extent;
  const int64_t size = block.destinations.extent;
  const int64_t key_step = along.stride[op::index];
  const int64_t value_step = along.stride[op::values];
  const int64_t target_step = along.stride[op::target];
  const int64_t count_step = along.stride[op::counts];
  const int64_t target_per_key = block.destinations.stride[op::target];
  const int64_t count_per_key = block.destinations.stride[op::counts];
  const int64_t key_gap = lines.stride[op::index] - length * key_step;
  const int64_t value_gap = lines.stride[op::values] - length * value_step;
  const int64_t target_gap = lines.stride[op::target] - length * target_step;
  const int64_t count_gap = lines.stride[op::counts] - length * count_step;
  // Where lines are updates, a key of a later one points into the same column.
  const bool prefetching = hints.prefetch_target && &lines == &block.updates;
  const int64_t lines_ahead = prefetching ? (elements_ahead - 1) / length + 1 : 0;
  int64_t later = lines_ahead < lines.extent ? lines_ahead * lines.stride[op::index] : 0;
  std::byte* target = line.target;
  std::byte* counts = line.counts;
  const std::byte* keys = line.keys;
  std::byte* value = line.values;
  const auto step = [&]() TK_INLINE {
    advance(value, value_step);
    advance(target, target_step);
    if constexpr (counted) advance(counts, count_step);
  };
  bool clean = true;
  for (int64_t lines_left = lines.extent; lines_left > 0; --lines_left) {
    if (lines_left == lines_ahead) [[unlikely]] {
      later = 0;
    }
    int64_t left = length;
    for (; left >= key_group && later == 0; left -= key_group) {
      int64_t key[key_group];
      take_group<Index>(key, keys, key_step);
      if (!all_in_range(key, size)) [[unlikely]] {
        advance(keys, -key_group * key_step);
        break;
      }
#pragma GCC unroll 4
      for (const int64_t one : key) {
        apply<Action, counted>(target + one * target_per_key, value, counts + one * count_per_key);
        step();
      }
    }
    for (; left > 0; --left, advance(keys, key_step), step()) {
      if (later != 0) {
        prefetch(target, load_key<Index>(keys + later), target_per_key);
        if constexpr (counted) prefetch(counts, load_key<Index>(keys + later), count_per_key);
      }
      int64_t key = load_key<Index>(keys);
      if (in_range(key, size) || in_range(key = wrapped(key, block.wrap), size)) [[likely]] {
        apply<Action, counted>(target + key * target_per_key, value, counts + key * count_per_key);
      } else {
        clean = false;
      }
    }
    keys += key_gap;
    value += value_gap;
    target += target_gap;
    if constexpr (counted) counts += count_gap;
  }
  return clean;
}

using LineLoop = bool (*)(const Block& block, const LoopOrder& order, LineStart line, const Hints& hints);

template <class Action, class Index, bool counted>
[[gnu::always_inline]] inline LineLoop loop_for(const Block& block, const LoopOrder& order) {
  if constexpr (Action::has_dense_loop(counted)) {
    if (&order.inner == &block.updates &&
        (sizeof(Index) != sizeof(int64_t) || block.updates.stride[op::index] == sizeof(Index)) &&
        block.destinations.stride[op::target] == Action::target_bytes &&
        (!counted || block.destinations.stride[op::counts] == sizeof(Count))) {
      return update_dense_lines<Action, Index, counted>;
    }
  }
  return update_strided_lines<Action, Index, counted>;
}

[[gnu::noinline]] inline bool update_planes(LineLoop loop, const Block& block, const LoopOrder& order,
                                            const Hints& hints) {
  bool clean = true;
  for (int64_t o = 0; o < order.outer.extent; ++o) {
    const auto start = [&](op::Operand operand) { return block.data[operand] + o * order.outer.stride[operand]; };
    clean &= loop(block, order, {start(op::target), start(op::index), start(op::values), start(op::counts)}, hints);
  }
  return clean;
}

template <class Action>
bool update_elements(const Block& block, const LoopOrder& order, Rule /*rule*/, const Hints& hints) {
  const bool counted = block.data[op::counts] != nullptr;
  assert(order.inner.extent > 0 && (Action::counts || !counted));
  const LineLoop loop = with_common_index(block.index_type, [&]<class Index>(Index) {
    return counted ? loop_for<Action, Index, Action::counts>(block, order)
                   : loop_for<Action, Index, false>(block, order);
  });
  return update_planes(loop, block, order, hints);
}

}  // namespace tk::kernels::TK_ISA

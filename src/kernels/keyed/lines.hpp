// Updates of single elements, where every instruction counts. One call takes many lines of keys, so short ones do not
// pay for a call each. The loops keep their state in plain locals: a store of bytes might alias anything else.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/block.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/reductions.hpp"
#include "kernels/tables.hpp"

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
  /// Of the loops that count, only those of a mean are common: they take their updates as a sum does.
  static constexpr bool has_unchecked_loop(bool counted) {
    return !is_fallback && has_dense_loop(counted) && (!counted || std::is_base_of_v<Sum<typename R::Element>, R>);
  }
  [[gnu::always_inline]] static void apply(std::byte* target, std::byte* value) { combine_into<R>(target, value); }
  /// For `keys_at_once` values with one key. In a register, each need not wait for the store of the one before.
  [[gnu::always_inline]] static void apply_run(std::byte* target, const std::byte* value, int64_t step) {
    using A = typename R::Accumulator;
    auto accumulator = load<A>(target);
#pragma GCC unroll 4
    for (int64_t i = 0; i < keys_at_once; ++i)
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
  static constexpr bool has_unchecked_loop(bool counted) { return !is_fallback && has_dense_loop(counted); }
  [[gnu::always_inline]] static void apply(std::byte* target, std::byte* value) { store(value, load<T>(target)); }
};

template <class Action, bool counted>
[[gnu::always_inline]] inline void apply(std::byte* target, std::byte* value, std::byte* count) {
  Action::apply(target, value);
  if constexpr (counted) store(count, load<Count>(count) + 1);
}

/// Applies `keys_at_once` updates of a line whose destinations are contiguous, and moves `value` past them.
template <class Action, bool counted>
[[gnu::always_inline]] inline void apply_keys(const int64_t (&key)[keys_at_once], std::byte* target, std::byte* counts,
                                              std::byte*& value, int64_t step) {
  const auto target_of = [&](int64_t i) { return target + key[i] * Action::target_bytes; };
  const auto count_of = [&](int64_t i) { return counts + key[i] * int64_t{sizeof(Count)}; };
  if constexpr (Action::chains) {
    if (!compiler::likely(key[0] != key[3]) && ((key[0] ^ key[1]) | (key[0] ^ key[2])) == 0) {
      Action::apply_run(target_of(0), value, step);
      if constexpr (counted) store(count_of(0), load<Count>(count_of(0)) + Count{keys_at_once});
      return advance(value, keys_at_once * step);
    }
  }
#pragma GCC unroll 2
  for (int64_t i = 0; i < keys_at_once; i += 2, advance(value, 2 * step)) {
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

/// Asks for the destinations of `keys_at_once` later keys.
template <class Index>
[[gnu::always_inline]] inline void prefetch_destinations(const std::byte* target, int64_t target_step,
                                                         const std::byte* keys, int64_t key_step, int64_t ahead,
                                                         int64_t wrap) {
  advance(keys, ahead * key_step);
  if (ahead == elements_ahead && wrap == 0) [[likely]] {
#pragma GCC unroll 4
    for (int64_t i = 0; i < keys_at_once; ++i, advance(keys, key_step))
      prefetch(target, load_key<Index>(keys), target_step);
    return;
  }
  for (int64_t i = 0; i < (ahead == elements_ahead ? keys_at_once : 1); ++i, advance(keys, key_step))
    prefetch(target, wrapped(load_key<Index>(keys), wrap), target_step);
}

/// Lines down the updates, into contiguous destinations. int64 keys are contiguous, and int32 ones may lie in the
/// records of a partition.
///
/// The fast loop takes `keys_at_once` keys, and leaves for the careful one if any is out of range. The first negative
/// key turns wrapping on for the rest of the call, so an index without one never pays for it. Wrapping and prefetching
/// share one test, `left > extras_above`, which is all that they cost a call that needs neither.
template <class Action, class Index, bool counted>
bool update_dense_lines(const Nest& nest, const Axis& lines, const Axis& /*along*/, LineStart start,
                        const Hints& hints) {
  constexpr int64_t each = Action::target_bytes;
  const int64_t key_bytes = sizeof(Index) == sizeof(int64_t) ? sizeof(Index) : nest.updates.stride[op::index];
  constexpr int64_t count_bytes = sizeof(Count);
  const int64_t length = nest.updates.extent;
  const int64_t step = nest.updates.stride[op::values];
  const int64_t size = nest.destinations.extent;
  const int64_t ahead = elements_ahead * prefetch_spacing(hints);
  const int64_t prefetch_above = hints.prefetch_target ? ahead + 2 * keys_at_once : length;
  const int64_t keys_ahead = stream_distance(hints, stream_ahead, key_bytes);
  const int64_t values_ahead = stream_distance(hints, stream_ahead, step);
  int64_t wrap = 0;
  int64_t extras_above = hints.prefetch_values || hints.next_chunk != 0 ? 0 : prefetch_above;
  std::byte* target = start.target;
  std::byte* counts = start.counts;
  const std::byte* keys = start.keys;
  std::byte* value = start.values;
  const int64_t key_gap = lines.stride[op::index] - length * key_bytes;
  const int64_t value_gap = lines.stride[op::values] - length * step;
  bool none_skipped = true;
  for (int64_t lines_left = lines.extent; lines_left > 0; --lines_left) {
    for (int64_t left = length; left > 0;) {
      for (; left >= keys_at_once; left -= keys_at_once) {
        int64_t key[keys_at_once];
        take_keys<Index>(key, keys, key_bytes);
        if (left > extras_above) [[unlikely]] {
          prefetch(value, values_ahead);
          prefetch(keys, keys_ahead);
          if (left > prefetch_above) prefetch_destinations<Index>(target, each, keys, key_bytes, ahead, wrap);
          if (wrap != 0) wrap_keys(key, wrap);
        }
        if (!all_in_range(key, size)) [[unlikely]] {
          advance(keys, -keys_at_once * key_bytes);
          break;
        }
        apply_keys<Action, counted>(key, target, counts, value, step);
      }
      if (left >= keys_at_once && wrap != nest.wrap) [[unlikely]] {
        wrap = nest.wrap;
        extras_above = 0;
        continue;
      }
      for (const int64_t rest = left - lesser(left, careful_keys); left > rest;
           --left, advance(keys, key_bytes), advance(value, step)) {
        int64_t key = load_key<Index>(keys);
        if (resolve(key, size, nest)) [[likely]] {
          apply<Action, counted>(target + key * each, value, counts + key * count_bytes);
        } else {
          none_skipped = false;
        }
      }
    }
    keys += key_gap;
    value += value_gap;
    target += lines.stride[op::target];
    if constexpr (counted) counts += lines.stride[op::counts];
  }
  return none_skipped;
}

/// Lines along any axis, with any strides.
template <class Action, class Index, bool counted>
bool update_strided_lines(const Nest& nest, const Axis& lines, const Axis& along, LineStart start, const Hints& hints) {
  const int64_t length = along.extent;
  const int64_t size = nest.destinations.extent;
  const int64_t key_step = along.stride[op::index];
  const int64_t value_step = along.stride[op::values];
  const int64_t target_step = along.stride[op::target];
  const int64_t count_step = along.stride[op::counts];
  const int64_t target_per_key = nest.destinations.stride[op::target];
  const int64_t count_per_key = nest.destinations.stride[op::counts];
  const int64_t key_gap = lines.stride[op::index] - length * key_step;
  const int64_t value_gap = lines.stride[op::values] - length * value_step;
  const int64_t target_gap = lines.stride[op::target] - length * target_step;
  const int64_t count_gap = lines.stride[op::counts] - length * count_step;
  // Where lines are updates, a key of a later one points into the same column.
  const bool prefetching = hints.prefetch_target && &lines == &nest.updates;
  const int64_t lines_ahead = prefetching ? (elements_ahead - 1) / length + 1 : 0;
  int64_t later = lines_ahead < lines.extent ? lines_ahead * lines.stride[op::index] : 0;
  std::byte* target = start.target;
  std::byte* counts = start.counts;
  const std::byte* keys = start.keys;
  std::byte* value = start.values;
  const auto step = [&]() TK_INLINE {
    advance(value, value_step);
    advance(target, target_step);
    if constexpr (counted) advance(counts, count_step);
  };
  bool none_skipped = true;
  for (int64_t lines_left = lines.extent; lines_left > 0; --lines_left) {
    if (lines_left == lines_ahead) [[unlikely]] {
      later = 0;
    }
    int64_t left = length;
    for (; left >= keys_at_once && later == 0; left -= keys_at_once) {
      int64_t key[keys_at_once];
      take_keys<Index>(key, keys, key_step);
      if (!all_in_range(key, size)) [[unlikely]] {
        advance(keys, -keys_at_once * key_step);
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
      if (resolve(key, size, nest)) [[likely]] {
        apply<Action, counted>(target + key * target_per_key, value, counts + key * count_per_key);
      } else {
        none_skipped = false;
      }
    }
    keys += key_gap;
    value += value_gap;
    target += target_gap;
    if constexpr (counted) counts += count_gap;
  }
  return none_skipped;
}

using PlaneLoop = bool (*)(const Nest& nest, const Axis& lines, const Axis& along, LineStart start, const Hints& hints);

[[gnu::noinline]] inline bool for_each_outer_step(PlaneLoop loop, const Nest& nest, const Nesting& order,
                                                  Addresses data, const Hints& hints) {
  bool none_skipped = true;
  for (int64_t o = 0; o < order.outer.extent; ++o) {
    const auto start = [&](op::Operand operand) { return data[operand] + o * order.outer.stride[operand]; };
    none_skipped &= loop(nest, order.lines, order.along,
                         {start(op::target), start(op::index), start(op::values), start(op::counts)}, hints);
  }
  return none_skipped;
}

template <PlaneLoop loop>
bool update_lines(const Nest& nest, const Nesting& order, Addresses data, Rule /*rule*/, const Hints& hints) {
  return for_each_outer_step(loop, nest, order, data, hints);
}

/// Either kind of line, for keys that an earlier pass has found in [0, size). That pass takes a fraction of an
/// instruction for each key, and repays itself here: an update takes half the instructions, and there is next to
/// nothing to set up.
template <class Action, class Index, bool counted, bool dense>
bool update_unchecked_lines(const Nest& nest, const Nesting& order, Addresses data, Rule /*rule*/,
                            const Hints& /*hints*/) {
  const Axis& outer = order.outer;
  const Axis& lines = order.lines;
  const Axis& along = order.along;
  const int64_t key_step = dense && sizeof(Index) == sizeof(int64_t) ? sizeof(Index) : along.stride[op::index];
  const int64_t value_step = along.stride[op::values];
  const int64_t target_step = along.stride[op::target];
  const int64_t count_step = along.stride[op::counts];
  const int64_t target_per_key = dense ? Action::target_bytes : nest.destinations.stride[op::target];
  const int64_t count_per_key = dense ? sizeof(Count) : nest.destinations.stride[op::counts];
  LineStart plane{data[op::target], data[op::index], data[op::values], data[op::counts]};
  const auto move = [](LineStart& start, const Axis& axis) TK_INLINE {
    start = {start.target + axis.stride[op::target], start.keys + axis.stride[op::index],
             start.values + axis.stride[op::values], counted ? start.counts + axis.stride[op::counts] : nullptr};
  };
  for (int64_t planes_left = outer.extent;; move(plane, outer)) {
    LineStart line = plane;
    for (int64_t lines_left = lines.extent;; move(line, lines)) {
      LineStart at = line;
      const auto update = [&](int64_t key) TK_INLINE {
        apply<Action, counted>(at.target + key * target_per_key, at.values, at.counts + key * count_per_key);
        advance(at.values, value_step);
        if constexpr (!dense) advance(at.target, target_step);
        if constexpr (!dense && counted) advance(at.counts, count_step);
      };
      int64_t left = along.extent;
      for (int64_t key[keys_at_once]; left >= keys_at_once; left -= keys_at_once) {
        take_keys<Index>(key, at.keys, key_step);
        if constexpr (dense) {
          apply_keys<Action, counted>(key, at.target, at.counts, at.values, value_step);
        } else {
#pragma GCC unroll 4
          for (const int64_t one : key) update(one);
        }
      }
      for (; left > 0; --left, advance(at.keys, key_step)) update(load_key<Index>(at.keys));
      if (--lines_left == 0) break;
    }
    if (--planes_left == 0) return true;
  }
}

template <class Action, bool dense, bool checks, class Index, bool counted>
constexpr LineLoop line_loop() {
  if constexpr ((dense && !Action::has_dense_loop(counted)) || (!checks && !Action::has_unchecked_loop(counted)) ||
                (is_fallback && (counted || sizeof(Index) != sizeof(int64_t))))
    return nullptr;
  else if constexpr (!checks)
    return update_unchecked_lines<Action, Index, counted, dense>;
  else if constexpr (dense)
    return update_lines<update_dense_lines<Action, Index, counted>>;
  else
    return update_lines<update_strided_lines<Action, Index, counted>>;
}

template <class Action, bool dense, bool checks>
inline constexpr LineLoops line_loops = {
    {line_loop<Action, dense, checks, std::int32_t, false>(),
     line_loop<Action, dense, checks, std::int32_t, Action::counts>()},
    {line_loop<Action, dense, checks, int64_t, false>(), line_loop<Action, dense, checks, int64_t, Action::counts>()}};

template <class Action>
inline constexpr Lines dense_lines = {line_loops<Action, true, true>, line_loops<Action, true, false>};
template <class Action>
inline constexpr Lines strided_lines = {line_loops<Action, false, true>, line_loops<Action, false, false>};

}  // namespace tk::kernels::TK_ISA

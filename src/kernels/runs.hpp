// Reducing updates that are ordered by destination, so that each row of `self` is read and written once.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// The row of `src` that update `i` reads.
[[gnu::always_inline]] inline int64_t position_at(const Runs& runs, int64_t i) {
  const Keys& keys = runs.updates.keys;
  return runs.positions == nullptr ? runs.first_position + i : key_at({runs.positions, keys.row, 0, keys.wide}, i);
}

/// Whether a cache line's worth of contiguous keys, from row `i` on, all equal `key`.
[[gnu::always_inline]] inline bool line_repeats(const Keys& keys, int64_t i, int64_t key) {
  const auto pattern = static_cast<std::uint64_t>(key) * (keys.wide ? 1 : 0x1'0000'0001);
  std::uint64_t differences = 0;
#pragma GCC unroll 8
  for (int64_t offset = 0; offset < cache_line; offset += sizeof(pattern))
    differences |= load<std::uint64_t>(keys.data + i * keys.row + offset) ^ pattern;
  return differences == 0;
}

/// A single column, accumulated in a register.
template <class R, bool permuted>
bool reduce_element_runs(const Out self, const Runs& runs, Rule rule) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const Keys keys = runs.updates.keys;
  const Keys positions{runs.positions, keys.row, 0, keys.wide};
  const In src{at(runs.updates.src, runs.first_position), runs.updates.src.row};
  const int64_t count = runs.updates.count;
  const int64_t prefetch_until = count - elements_ahead;
  const int64_t per_line = keys.wide ? cache_line / 8 : cache_line / 4;
  const int64_t lines_until = keys.row == cache_line / per_line ? count - per_line : 0;
  for (int64_t i = 0, previous = -1; i < count;) {
    const int64_t first = i;
    const int64_t key = key_at(keys, i);
    if (key <= previous || key >= keys.size) return false;
    previous = key;
    if (i < prefetch_until) prefetch(address_of(self, key_at(keys, i + elements_ahead)));
    A accumulator = rule.include_self ? load_widened<E, A>(at(self, key)) : R::identity;
    // A long run goes by whole lines of keys, up to its last update.
    while (!permuted && i < lines_until && key_at(keys, i + per_line) == key && line_repeats(keys, i, key)) {
      prefetch_stream(keys, i);
      prefetch_stream(src, i);
      for (const int64_t end = i + per_line; i < end; i += 2) {
        accumulator = R::combine(accumulator, load_widened<E, A>(at(src, i)));
        accumulator = R::combine(accumulator, load_widened<E, A>(at(src, i + 1)));
      }
    }
    do {
      if (permuted && i < prefetch_until) prefetch(address_of(src, key_at(positions, i + elements_ahead)));
      accumulator = R::combine(accumulator, load_widened<E, A>(at(src, permuted ? key_at(positions, i) : i)));
    } while (++i < count && key_at(keys, i) == key);
    store_narrowed<E>(at(self, key), R::finish(accumulator, i - first + int64_t{rule.include_self}, rule));
  }
  return true;
}

/// A row's accumulators stay in the first-level cache. Unlike registers, that takes one pass over a run at any width,
/// so each row of `src` is read whole and once.
inline constexpr int64_t run_accumulator_bytes = 16 << 10;

template <class R>
void reduce_row_runs(const Out self, const Runs runs, Rule rule, bool streaming) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const auto& [keys, src, count, width] = runs.updates;
  if (count == 0) return;
  const int64_t last = count - 1;
  const int64_t row_bytes = width * int64_t{sizeof(E)};
  const int64_t ahead = rows_ahead(row_bytes);
  // No more stack than the width needs, as small calls promise to use little.
  auto* const accumulators = static_cast<std::byte*>(__builtin_alloca_with_align(width * sizeof(A), 8 * cache_line));
  const auto nothing = reinterpret_cast<std::uintptr_t>(accumulators);  // to prefetch, where that would do harm
  // The hardware follows a plain stream better by itself.
  const bool src_is_a_stream = runs.positions == nullptr && src.row == row_bytes;

  for (int64_t i = 0; i < count;) {
    const int64_t first = i;
    const int64_t key = key_at(keys, i);
    // The rows of `self` to come are those of the next updates where runs are short, and simply the next where long.
    const int64_t far = key_at(keys, lesser(i + ahead, last));
    const int64_t upcoming = far - key < ahead ? key + (ahead + 1) / 2 : far;
    if (streaming) RowPrefetcher::edges(self, upcoming, row_bytes);
    begin_row<R>({accumulators, sizeof(A)}, {rule.include_self ? at(self, key) : nullptr, self.column}, width,
                 {streaming ? nothing : address_of(self, upcoming)});
    do {
      Upcoming<E> next{nothing};
      if (!src_is_a_stream) {
        // A first touch from further ahead starts the translation of the row's address.
        prefetch(address_of(src, position_at(runs, lesser(i + 3 * ahead, last))));
        next = {address_of(src, position_at(runs, lesser(i + ahead, last)))};
      }
      combine_row<R>({accumulators, sizeof(A)}, {at(src, position_at(runs, i)), src.column}, width, next);
    } while (++i < count && key_at(keys, i) == key);
    finish_row<R>({streaming ? accumulators : at(self, key), self.column}, {accumulators, sizeof(A)}, width, i - first,
                  rule);
    if (streaming) write_row(at(self, key), row_bytes, Contiguous{accumulators}, true);
  }
  if (streaming) end_streaming();
}

/// Moves the last row of each run, and reads no other.
template <class T>
void overwrite_runs(const Target& self, const Runs runs) {
  const Updates& updates = runs.updates;
  const auto destination = [&](int64_t i) { return key_at(updates.keys, i); };
  const auto source = [&](int64_t i) {
    return i + 1 < updates.count && destination(i + 1) == destination(i) ? -1 : position_at(runs, i);
  };
  move_rows<T>(self.values, destination, self.hints.prefetch, updates.src, source, updates.src.row != 0, updates.count,
               updates.width, self.hints.stream);
}

template <class R>
bool reduce_runs(const Target& self, const Runs& runs, Rule rule) {
  const Updates& updates = runs.updates;
  if (updates.width == 1) {
    return runs.positions == nullptr ? reduce_element_runs<R, false>(self.values, runs, rule)
                                     : reduce_element_runs<R, true>(self.values, runs, rule);
  }
  if constexpr (R::overwrites) {
    overwrite_runs<typename R::Element>(self, runs);
  } else {
    constexpr int64_t most_columns = run_accumulator_bytes / sizeof(typename R::Accumulator);
    for (int64_t c = 0; c < updates.width; c += most_columns) {
      Runs columns = runs;
      columns.updates.src.data = at(updates.src, 0, c);
      columns.updates.width = lesser(most_columns, updates.width - c);
      reduce_row_runs<R>({at(self.values, 0, c), self.values.row, self.values.column}, columns, rule,
                         self.hints.stream && self.values.column == sizeof(typename R::Element));
    }
  }
  return true;
}

}  // namespace tk::kernels::TK_ISA

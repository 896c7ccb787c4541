// Reducing updates that are ordered by destination, so that each row of `self` is read and written once.
#pragma once

#include <cstddef>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// The row of `src` that update `i` reads.
[[gnu::always_inline]] inline int64_t position_at(const Runs& runs, int64_t i) {
  const Keys& keys = runs.updates.keys;
  return runs.positions == nullptr ? runs.first_position + i : load_integer(runs.positions + i * keys.row, keys.wide);
}

/// A single column, accumulated in a register.
template <class R, class Index, bool permuted>
void reduce_element_runs(const Out self, const Runs& runs, Rule rule) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const Keys keys = runs.updates.keys;
  const std::byte* const positions = runs.positions;
  const In src{at(runs.updates.src, runs.first_position), runs.updates.src.row};
  const int64_t count = runs.updates.count;
  for (int64_t i = 0; i < count;) {
    const int64_t first = i;
    const auto key = load<Index>(keys.data + i * keys.row);
    if (i + elements_ahead < count)
      prefetch(self.data, load<Index>(keys.data + (i + elements_ahead) * keys.row), self.row);
    A accumulator = rule.include_self ? load_widened<E, A>(at(self, key)) : R::identity;
    do {
      const int64_t position = permuted ? load<Index>(positions + i * keys.row) : i;
      accumulator = R::combine(accumulator, load_widened<E, A>(at(src, position)));
    } while (++i < count && load<Index>(keys.data + i * keys.row) == key);
    store_narrowed<E>(at(self, key), R::finish(accumulator, i - first + int64_t{rule.include_self}, rule));
  }
}

/// A row's accumulators stay in the first-level cache. Unlike registers, that takes one pass over a run at any width,
/// so each row of `src` is read whole and once.
inline constexpr int64_t run_accumulator_bytes = 4096;

template <class R>
void reduce_row_runs(const Out self, const Runs runs, Rule rule) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const auto& [keys, src, count, width] = runs.updates;
  const RowPrefetcher reads(width, src.column, sizeof(E));
  const RowPrefetcher writes(width, self.column, sizeof(E));
  const int64_t prefetch_until = count - reads.ahead();
  alignas(cache_line) std::byte accumulators[run_accumulator_bytes];

  for (int64_t i = 0; i < count;) {
    const int64_t first = i;
    const int64_t key = key_at(keys, i);
    // Exact where runs are short. Where they are long, `self` is walked in order and needs no help.
    if (i < prefetch_until) writes.whole(self, key_at(keys, i + reads.ahead()));
    begin_row<R>(accumulators, {rule.include_self ? at(self, key) : nullptr, self.column}, width);
    do {
      if (i < prefetch_until) reads.whole(src, position_at(runs, i + reads.ahead()));
      combine_row<R>({accumulators, sizeof(A)}, {at(src, position_at(runs, i)), src.column}, width);
    } while (++i < count && key_at(keys, i) == key);
    finish_row<R>({at(self, key), self.column}, accumulators, width, i - first, rule);
  }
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
void reduce_runs(const Target& self, const Runs& runs, Rule rule) {
  const Updates& updates = runs.updates;
  if (updates.width == 1) {
    with_index_type(updates.keys, [&]<class Index>(Index) {
      if (runs.positions == nullptr) return reduce_element_runs<R, Index, false>(self.values, runs, rule);
      reduce_element_runs<R, Index, true>(self.values, runs, rule);
    });
  } else if constexpr (R::overwrites) {
    overwrite_runs<typename R::Element>(self, runs);
  } else {
    constexpr int64_t most_columns = run_accumulator_bytes / sizeof(typename R::Accumulator);
    for (int64_t c = 0; c < updates.width; c += most_columns) {
      Runs columns = runs;
      columns.updates.src.data = at(updates.src, 0, c);
      columns.updates.width = lesser(most_columns, updates.width - c);
      reduce_row_runs<R>({at(self.values, 0, c), self.values.row, self.values.column}, columns, rule);
    }
  }
}

}  // namespace tk::kernels::TK_ISA

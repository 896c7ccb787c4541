// Applying updates in the order in which they come, to accumulators or to `self`.
#pragma once

#include <cstddef>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// The updates from row `first` to row `last`, each element with a key of its own. With `prefetching`, the target of
/// the element that lies `ahead` rows below is asked for. With `single_column`, the inner loop runs down the rows.
template <class R, class Index, bool single_column, bool tallied, bool prefetching>
bool update_elements(const Target& to, const Updates& updates, int64_t first, int64_t last, int64_t ahead) {
  using A = typename R::Accumulator;
  const Keys keys = updates.keys;
  const In src = updates.src;
  const Out values = to.values;
  const Out tallies = to.tallies;
  const int64_t lookahead = ahead * keys.row;
  bool clean = true;

  const auto apply = [&](int64_t r, int64_t c) {
    const std::byte* const index = keys.data + r * keys.row + c * keys.column;
    if constexpr (prefetching) prefetch(at(values, 0, c), load<Index>(index + lookahead), values.row);
    int64_t key = load<Index>(index);
    if (!resolve(key, keys)) [[unlikely]] {
      clean = false;
      return;
    }
    std::byte* const value = at(values, key, c);
    store(value, R::combine(load<A>(value), load_widened<typename R::Element, A>(at(src, r, c))));
    if constexpr (tallied) add_to_tally<R>(at(tallies, key, c), 1);
  };

  if constexpr (single_column) {
#pragma GCC unroll 2
    for (int64_t r = first; r < last; ++r) apply(r, 0);
  } else {
    const int64_t width = updates.width;
    for (int64_t r = first; r < last; ++r) {
      for (int64_t c = 0; c < width; ++c) apply(r, c);
    }
  }
  return clean;
}

template <class R, class Index, bool single_column>
bool update_elements(const Target& to, const Updates& updates) {
  // Tallies come with accumulators, which have just been written and are in some cache.
  if (!works_in_place<R> || to.tallies.data != nullptr) {
    return update_elements<R, Index, single_column, true, false>(to, updates, 0, updates.count, 0);
  }
  if constexpr (works_in_place<R>) {
    int64_t done = 0;
    bool clean = true;
    if (to.hints.prefetch) {
      const int64_t ahead = (elements_ahead + updates.width - 1) / updates.width;
      done = updates.count - lesser(ahead, updates.count);
      clean = update_elements<R, Index, single_column, false, true>(to, updates, 0, done, ahead);
    }
    return update_elements<R, Index, single_column, false, false>(to, updates, done, updates.count, 0) && clean;
  }
}

/// One key for each row. A `fixed_width` other than 0 promises contiguous rows of that width.
template <class R, int64_t fixed_width>
bool update_rows(const Target& to, const Updates& updates) {
  constexpr int64_t accumulator_bytes = sizeof(typename R::Accumulator);
  const Keys keys = updates.keys;
  const In src = updates.src;
  const Out values = to.values;
  const Out tallies = to.tallies;
  const int64_t count = updates.count;
  const int64_t width = fixed_width != 0 ? fixed_width : updates.width;
  const int64_t value_stride = fixed_width != 0 ? accumulator_bytes : values.column;
  const int64_t src_stride = fixed_width != 0 ? sizeof(typename R::Element) : src.column;
  const RowPrefetcher prefetcher(width, value_stride, accumulator_bytes);
  const int64_t prefetch_until = to.hints.prefetch ? count - prefetcher.ahead() : 0;
  bool clean = true;

  for (int64_t r = 0; r < count; ++r) {
    if (r < prefetch_until) prefetcher.whole(values, key_at(keys, r + prefetcher.ahead()));
    int64_t key = key_at(keys, r);
    if (!resolve(key, keys)) [[unlikely]] {
      clean = false;
      continue;
    }
    combine_row<R>({at(values, key), value_stride}, {at(src, r), src_stride}, width);
    if (tallies.data != nullptr) add_to_tally<R>(at(tallies, key), 1);
  }
  return clean;
}

/// Rows that overwrite `self` need not read it, and may be streamed or broadcast.
template <class T>
bool overwrite_rows(const Target& to, const Updates& updates) {
  const Keys keys = updates.keys;
  bool clean = true;
  const auto destination = [&](int64_t r) {
    int64_t key = key_at(keys, r);
    if (resolve(key, keys)) return key;
    clean = false;
    return int64_t{-1};
  };
  const auto in_turn = [](int64_t r) { return r; };
  move_rows<T>(to.values, destination, to.hints.prefetch, updates.src, in_turn, false, updates.count, updates.width,
               to.hints.stream);
  return clean;
}

template <class R>
bool update(const Target& to, const Updates& updates, Rule /*rule*/) {
  using E = typename R::Element;
  if (updates.width == 1 || updates.keys.column != 0) {
    return with_index_type(updates.keys, [&]<class Index>(Index) {
      return updates.width == 1 ? update_elements<R, Index, true>(to, updates)
                                : update_elements<R, Index, false>(to, updates);
    });
  }
  // Points, colours and complex numbers: for so few elements, the loops over a row would cost more than its work.
  if (updates.src.column == sizeof(E) && to.values.column == sizeof(typename R::Accumulator)) {
    if (updates.width == 2) return update_rows<R, 2>(to, updates);
    if (updates.width == 3) return update_rows<R, 3>(to, updates);
    if (updates.width == 4) return update_rows<R, 4>(to, updates);
  }
  if constexpr (R::overwrites) {
    if (to.tallies.data == nullptr) return overwrite_rows<E>(to, updates);
  }
  return update_rows<R, 0>(to, updates);
}

}  // namespace tk::kernels::TK_ISA

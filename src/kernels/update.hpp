// Applying updates in the order in which they come, to accumulators or to `self`.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/access.hpp"
#include "kernels/cells.hpp"
#include "kernels/move.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/reductions.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// So few stay in the first-level cache, in whatever order they are taken.
inline constexpr int64_t few_updates = 256;

/// Columns that are short lines of their own, such as the experts of each token, in place.
template <class R, class Index>
bool update_short_lines(Out self, const Updates& updates) {
  const auto [keys, src, count, width] = updates;
  bool clean = true;
  for (int64_t c = 0; c < width; ++c) {
    std::byte* const line = at(self, 0, c);
    const std::byte* index = keys.data + c * keys.column;
    const std::byte* update = at(src, 0, c);
    for (int64_t left = count; left > 0; --left, index += keys.row, update += src.row) {
      int64_t key = load<Index>(index);
      if (resolve(key, keys)) {
        combine_cell<R, 1>(line + key * self.row, update, 1);
      } else {
        clean = false;
      }
    }
  }
  return clean;
}

/// The loops over rows have no sweep, so where one is asked for, they prefetch by key.
inline bool is_cold(const Hints& hints) { return hints.prefetch || hints.next.step != 0; }

/// Any rows that have one key each.
template <class R>
bool update_rows(const Target& to, const Updates& updates) {
  using A = typename R::Accumulator;
  const auto [keys, src, count, width] = updates;
  const Out values = to.values;
  const Out tallies = to.tallies;
  const int64_t ahead = rows_ahead(width * int64_t{sizeof(A)});
  const int64_t prefetch_until = is_cold(to.hints) ? count - ahead : 0;
  bool clean = true;
  for (int64_t r = 0, next = count > 0 ? key_at(keys, 0) : 0; r < count; ++r) {
    int64_t key = next;
    next = key_at(keys, lesser(r + 1, count - 1));  // before this row's stores; see `key_group`
    if (!resolve(key, keys)) [[unlikely]] {
      clean = false;
      continue;
    }
    const Upcoming<A> upcoming{address_of(values, r < prefetch_until ? key_at(keys, r + ahead) : key)};
    combine_row<R>({at(values, key), values.column}, {at(src, r), src.column}, width, upcoming);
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
  move_rows<T>(to.values, destination, is_cold(to.hints), updates.src, in_turn, false, updates.count, updates.width,
               to.hints.stream);
  return clean;
}

template <class R>
bool update(const Target& to, const Updates& updates, Rule /*rule*/) {
  using E = typename R::Element;
  using A = typename R::Accumulator;
  const int64_t width = updates.width;
  if constexpr (works_in_place<R>) {
    const bool any_order = updates.count * width <= few_updates;
    if (updates.count < short_line && width > 1 && updates.keys.column != 0 && (any_order || runs_down(updates)) &&
        to.tallies.data == nullptr && !to.hints.prefetch) {
      return with_index_type(updates.keys,
                             [&]<class Index>(Index) { return update_short_lines<R, Index>(to.values, updates); });
    }
  }
  if (width == 1 || updates.keys.column != 0) return update_cells<R, 1>(to, updates);

  // For so few elements, the general loop over a row would cost more than its work.
  if (updates.src.column == sizeof(E) && to.values.column == sizeof(A)) {
    const int64_t row = to.values.row;
    if constexpr (std::is_same_v<E, float> || std::is_same_v<R, Sum<double>> ||
                  std::is_same_v<R, Last<std::uint32_t>>) {  // complex numbers, points and colours
      if (width == 2 && row == cell_bytes_of<R, 2>(width)) return update_cells<R, 2>(to, updates);
      if (width == 3 && row == cell_bytes_of<R, 3>(width)) return update_cells<R, 3>(to, updates);
      if (width == 4 && row == cell_bytes_of<R, 4>(width)) return update_cells<R, 4>(to, updates);
    }
    // The loops over cells prefetch one line of each.
    if constexpr (std::is_same_v<A, float>) {
      if (width > narrow_row && row == width * int64_t{sizeof(A)} && (!to.hints.prefetch || row < cache_line)) {
        if (row % vector_bytes == 0) return update_cells<R, whole_vectors>(to, updates);
        if constexpr (std::is_same_v<E, float>) {
          if (row < 2 * cache_line) return update_cells<R, ragged>(to, updates);
        }
      }
    }
  }
  if constexpr (R::overwrites) {
    if (to.tallies.data == nullptr) return overwrite_rows<E>(to, updates);
  }
  return update_rows<R>(to, updates);
}

}  // namespace tk::kernels::TK_ISA

// Applying updates in the order in which they come, to accumulators or to `self`.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/access.hpp"

#include "kernels/move.hpp"
#include "kernels/reductions.hpp"
#include "kernels/rows.hpp"
#include "kernels/slots.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// Stands for any width that is a whole number of vectors.
inline constexpr int64_t whole_vectors = 0;

template <class R, int64_t fixed_width>
[[gnu::always_inline]] inline void combine_cell(std::byte* values, const std::byte* updates, int64_t width) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const auto combine = [&]<class V>(V, int64_t c) {
    std::byte* const value = values + c * sizeof(A);
    store(value, R::combine(load<V>(value), load_widened<E, V>(updates + c * sizeof(E))));
  };
  if constexpr (fixed_width == whole_vectors) {
    int64_t c = 0;
    do combine(Batch<A>{}, c);
    while ((c += Batch<A>::size) < width);
  } else if constexpr (fixed_width == 1) {
    combine(A{}, 0);
  } else {
    static_assert(std::is_same_v<A, E> && sizeof(A) >= 4 && fixed_width <= 4);
    constexpr int64_t lanes = 16 / sizeof(A);
#pragma GCC unroll 2
    for (int64_t c = 0; c + lanes <= fixed_width; c += lanes) combine(Batch<A, 16>{}, c);
    if constexpr (fixed_width % lanes >= 2) {
      using V = Batch<A, 16>;
      store_low_half(values, R::combine(load_low_half<V>(values), load_low_half<V>(updates)));
    }
    if constexpr (fixed_width % 2 == 1) combine(A{}, fixed_width - 1);
  }
}

/// Single elements and narrow rows, where every instruction counts.
template <class R, int64_t fixed_width, class Index, bool tallied>
bool update_slots(const SlotUpdates& from) {
  const SlotUpdates updates = from;
  const int64_t width = fixed_width == whole_vectors ? updates.width : fixed_width;
  const int64_t cell_bytes = width * int64_t{sizeof(typename R::Accumulator)};
  Keys slots = updates.slots;
  if constexpr (sizeof(Index) == sizeof(int64_t)) slots.row = sizeof(Index);
  return for_each_key_group<Index>(
      slots, updates.count, [&](int64_t first, auto... slot) __attribute__((always_inline)) {
        const std::byte* update = at(updates.src, first);
        const auto apply = [&](int64_t cell) __attribute__((always_inline)) {
          combine_cell<R, fixed_width>(updates.values + cell * cell_bytes, update, width);
          if constexpr (tallied) add_to_tally<R>(updates.tallies + cell * sizeof(typename R::Tally), 1);
          advance(update, updates.src.row);
        };
        (apply(slot), ...);
      });
}

template <class R, int64_t fixed_width, bool tallied>
constexpr SlotLoops slot_loops() {
  SlotLoops loops{update_slots<R, fixed_width, int64_t, tallied>, nullptr};
  // Beside a wider row, widening its key is cheap.
  if constexpr (fixed_width != whole_vectors) loops.narrow = update_slots<R, fixed_width, std::int32_t, tallied>;
  return loops;
}

template <class R, int64_t fixed_width>
bool update_cells(const Target& to, const Updates& updates) {
  const int64_t width = fixed_width == whole_vectors ? updates.width : fixed_width;
  return update_by_slots(to.tallies.data != nullptr ? slot_loops<R, fixed_width, true>()
                                                    : slot_loops<R, fixed_width, !works_in_place<R>>(),
                         width * int64_t{sizeof(typename R::Accumulator)}, to, updates);
}

/// Any rows that have one key each.
template <class R>
bool update_rows(const Target& to, const Updates& updates) {
  using A = typename R::Accumulator;
  const auto [keys, src, count, width] = updates;
  const Out values = to.values;
  const Out tallies = to.tallies;
  const int64_t ahead = rows_ahead(width * int64_t{sizeof(A)});
  const int64_t prefetch_until = to.hints.prefetch ? count - ahead : 0;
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

/// One column far from any cache. A store needs no answer, so asking for one line per store keeps the memory busy
/// throughout, where the decoder's bursts leave it idle in between.
template <class T>
bool overwrite_far_elements(const Out values, const Updates updates) {
  const auto& [keys, src, count, width] = updates;
  bool clean = true;
  for (int64_t r = 0; r < count; ++r) {
    prefetch(address_of(values, key_at(keys, lesser(r + elements_ahead, count - 1))));
    int64_t key = key_at(keys, r);
    if (resolve(key, keys)) {
      store(at(values, key), load<T>(at(src, r)));
    } else {
      clean = false;
    }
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
  using A = typename R::Accumulator;
  const int64_t width = updates.width;
  if constexpr (R::overwrites) {
    if (width == 1 && to.hints.prefetch && to.tallies.data == nullptr)
      return overwrite_far_elements<E>(to.values, updates);
  }
  if (width == 1 || updates.keys.column != 0) return update_cells<R, 1>(to, updates);

  // For so few elements, the general loop over a row would cost more than its work.
  const int64_t cell_bytes = width * int64_t{sizeof(A)};
  if (updates.src.column == sizeof(E) && to.values.column == sizeof(A) && to.values.row == cell_bytes) {
    if constexpr (std::is_same_v<E, float> || std::is_same_v<R, Sum<double>> ||
                  std::is_same_v<R, Last<std::uint32_t>>) {
      if (width == 2) return update_cells<R, 2>(to, updates);  // complex numbers, points and colours
      if (width == 3) return update_cells<R, 3>(to, updates);
      if (width == 4) return update_cells<R, 4>(to, updates);
    }
    if constexpr (std::is_same_v<A, float>) {
      if (cell_bytes % vector_bytes == 0 && !to.hints.prefetch) return update_cells<R, whole_vectors>(to, updates);
    }
  }
  if constexpr (R::overwrites) {
    if (to.tallies.data == nullptr) return overwrite_rows<E>(to, updates);
  }
  return update_rows<R>(to, updates);
}

}  // namespace tk::kernels::TK_ISA

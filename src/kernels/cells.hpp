// Updating cells: single elements and narrow rows, where every instruction counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/access.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/rows.hpp"
#include "kernels/slots.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// In place of a fixed width: any whole number of vectors, and any width of more than 16 bytes.
inline constexpr int64_t whole_vectors = 0;
inline constexpr int64_t ragged = -1;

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
  } else if constexpr (fixed_width == ragged) {
    // The last vector overlaps the one before, so it is read before that is written.
    using V = Batch<A, 16>;
    const int64_t last = width - V::size;
    const V end = R::combine(load<V>(values + last * sizeof(A)), load_widened<E, V>(updates + last * sizeof(E)));
    int64_t c = 0;
    do combine(V{}, c);
    while ((c += V::size) < last);
    store(values + last * sizeof(A), end);
  } else if constexpr (fixed_width == 1) {
    combine(A{}, 0);
  } else {
    static_assert(std::is_same_v<A, E> && sizeof(A) >= 4 && fixed_width <= narrow_row);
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

template <class R, int64_t fixed_width>
constexpr int64_t cell_bytes_of(int64_t width) {
  const int64_t accumulators = fixed_width > 0 ? fixed_width + int64_t{counts_in_cells<R>} : width;
  return accumulators * int64_t{sizeof(typename R::Accumulator)};
}

template <class R, int64_t fixed_width>
[[gnu::always_inline]] inline void tally_cell(std::byte* cell, std::byte* tally) {
  if constexpr (counts_in_cells<R> && fixed_width > 0) {
    std::byte* const low = cell + fixed_width * sizeof(typename R::Accumulator);
    const auto count = static_cast<std::uint8_t>(load<std::uint8_t>(low) + 1);
    store(low, count);
    if (count == 0) [[unlikely]] {
      add_to_tally<R>(tally, 256);
    }
  } else {
    add_to_tally<R>(tally, 1);
  }
}

template <class R, int64_t fixed_width, class Index, bool tallied>
bool update_slots(const SlotUpdates& from) {
  const SlotUpdates updates = from;
  const Out cells{updates.values, cell_bytes_of<R, fixed_width>(updates.width)};
  const Out tallies{updates.tallies, sizeof(typename R::Tally)};
  Keys slots = updates.slots;
  constexpr bool contiguous = sizeof(Index) == sizeof(int64_t);
  if constexpr (contiguous) slots.row = sizeof(Index);
  const LinePrefetcher<Index> prefetcher(slots, updates.count, cells, updates.src, updates.hints);
  return for_each_key_group<Index, contiguous>(
      slots, updates.count, [&](int64_t first, auto... slot) __attribute__((always_inline)) {
        if constexpr (sizeof...(slot) == key_group) prefetcher.before_group(first);
        const std::byte* update = at(updates.src, first);
        const auto apply = [&](int64_t cell) __attribute__((always_inline)) {
          combine_cell<R, fixed_width>(at(cells, cell), update, updates.width);
          if constexpr (tallied) tally_cell<R, fixed_width>(at(cells, cell), at(tallies, cell));
          advance(update, updates.src.row);
        };
        (apply(slot), ...);
      });
}

template <class R, int64_t fixed_width, bool tallied>
constexpr SlotLoops slot_loops() {
  SlotLoops loops{update_slots<R, fixed_width, int64_t, tallied>, nullptr};
  // Beside a wider row or an integer mean, widening a key is cheap. Short integers are too rare to earn the code.
  constexpr std::size_t bytes = sizeof(typename R::Accumulator);
  if constexpr (fixed_width > 0 && (R::overwrites || bytes == 4 || bytes == 8))
    loops.narrow = update_slots<R, fixed_width, std::int32_t, tallied>;
  return loops;
}

template <class R, int64_t fixed_width>
bool update_cells(const Target& to, const Updates& updates) {
  return update_by_slots(to.tallies.data != nullptr ? slot_loops<R, fixed_width, true>()
                                                    : slot_loops<R, fixed_width, !works_in_place<R>>(),
                         cell_bytes_of<R, fixed_width>(updates.width), to, updates);
}

}  // namespace tk::kernels::TK_ISA

// Dense accumulators for a reduction R: starting them, merging two sets, and writing the results to `self`.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/access.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/reductions.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// Makes one long row of rows that follow each other in all the grids, or else long rows of the columns of narrow ones.
template <class... Grids>
void lengthen_rows(int64_t& rows, int64_t& width, Grids&... grids) {
  if (((grids.row == width * grids.column) && ...)) {
    width *= rows;
    rows = 1;
  } else if (width <= narrow_row && width < rows) {
    const int64_t columns = width;
    width = rows;
    rows = columns;
    ((grids = {grids.data, grids.column, grids.row}), ...);
  }
}

template <class R>
void begin(Out values, In self, int64_t rows, int64_t width) {
  lengthen_rows(rows, width, values, self);
  for (int64_t r = 0; r < rows; ++r) {
    begin_row<R>({at(values, r), values.column}, {at(self, r), self.column}, width, {address_of(values, r)});
  }
}

/// Out of line, so that all reductions share the two that merge tallies.
template <class R>
[[gnu::noinline]] void merge_all(std::byte* into, const std::byte* later, int64_t count) {
  using A = typename R::Accumulator;
  combine_row<R, A>({into, sizeof(A)}, {later, sizeof(A)}, count);
}

template <class R>
void merge(const Target& into, const Target& later, int64_t rows, int64_t width) {
  using A = typename R::Accumulator;
  std::byte* const values = into.values.data;
  std::byte* const tallies = into.tallies.data;
  const std::byte* const later_values = later.values.data;
  const std::byte* const later_tallies = later.tallies.data;
  const int64_t per_tally = into.tallies.column == 0 ? width : 1;
  const int64_t tally_count = tallies == nullptr ? 0 : rows * width / per_tally;

  // An accumulator that saw nothing holds the identity and can be merged blindly. A move has no identity.
  if constexpr (!R::overwrites) merge_all<R>(values, later_values, rows * width);
  merge_all<std::conditional_t<counts<R>, Sum<std::uint64_t>, Extreme<std::uint8_t, true>>>(tallies, later_tallies,
                                                                                            tally_count);
  if constexpr (R::overwrites) {
    for (int64_t t = 0; t < tally_count; ++t) {
      if (!load<bool>(later_tallies + t)) continue;
      const int64_t offset = t * per_tally * int64_t{sizeof(A)};
      merge_all<R>(values + offset, later_values + offset, per_tally);
    }
  }
}

/// Adds the low bytes of counts, which lie in the cells, to the tallies.
template <class R>
void complete_counts(const Target& target, int64_t rows, int64_t width) {
  static_assert(R::identity == 0, "the schedule starts such cells by clearing them");
  const bool by_row = target.tallies.column == 0;
  const int64_t low = (by_row ? width : 1) * int64_t{sizeof(typename R::Accumulator)};
  const int64_t cell_bytes = by_row ? target.values.row : target.values.column;
  if (cell_bytes == low) return;
  const std::byte* const lows = target.values.data + low;
  std::byte* const tallies = target.tallies.data;
  for (int64_t cell = 0, cells = by_row ? rows : rows * width; cell < cells; ++cell)
    add_to_tally<R>(tallies + cell * sizeof(typename R::Tally), load<std::uint8_t>(lows + cell * cell_bytes));
}

/// Finishes elements that each have a tally. Those that nothing reached are written aside, since a branch on the
/// tally would be a coin toss.
template <class R>
void finish_elements(OutRow self, InRow values, InRow tallies, int64_t width, Rule rule) {
  std::byte aside[sizeof(typename R::Element)];
  for (int64_t c = 0; c < width; ++c) {
    const int64_t arrivals = load<typename R::Tally>(tallies.data + c * tallies.stride);
    const auto value = load<typename R::Accumulator>(values.data + c * values.stride);
    std::byte* const choices[] = {aside, self.data + c * self.stride};
    const int64_t count = arrivals + int64_t{rule.include_self || arrivals == 0};
    store_narrowed<typename R::Element>(choices[arrivals != 0], R::finish(value, count, rule));
  }
}

template <class R>
void finish(Out self, const Target& from, int64_t rows, int64_t width, Rule rule) {
  if constexpr (counts_in_cells<R>) complete_counts<R>(from, rows, width);
  Out values = from.values;
  Out tallies = from.tallies;
  const bool tallied = tallies.data != nullptr;
  lengthen_rows(rows, width, self, values, tallies);
  for (int64_t r = 0; r < rows; ++r) {
    const OutRow row{at(self, r), self.column};
    const InRow accumulators{at(values, r), values.column};
    if (tallies.column != 0) {
      finish_elements<R>(row, accumulators, {at(tallies, r), tallies.column}, width, rule);
    } else if (const int64_t arrivals = tallied ? load<typename R::Tally>(at(tallies, r)) : 1; arrivals != 0) {
      finish_row<R>(row, accumulators, width, arrivals, rule);
    }
  }
}

}  // namespace tk::kernels::TK_ISA

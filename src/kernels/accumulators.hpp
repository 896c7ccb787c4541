// Dense accumulators for a reduction R: starting them, merging two sets, and writing the results to `self`.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/access.hpp"
#include "kernels/reductions.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// Where the rows of `self` follow each other, makes one long row of them.
template <class Byte>
void join_rows(Grid<Byte>& self, int64_t& rows, int64_t& width) {
  if (width == 1) self.column = self.row;
  if (self.row != width * self.column) return;
  width *= rows;
  rows = 1;
}

template <class R>
void begin(std::byte* values, In self, int64_t rows, int64_t width) {
  join_rows(self, rows, width);
  const int64_t row_bytes = width * int64_t{sizeof(typename R::Accumulator)};
  for (int64_t r = 0; r < rows; ++r)
    begin_row<R>(values + r * row_bytes, {at(self, r), self.column}, width, {reinterpret_cast<std::uintptr_t>(values)});
}

/// Out of line: most of those for the tallies are one and the same.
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

/// Finishes elements that each have a tally. Those that nothing reached are written aside, since a branch on the
/// tally would be a coin toss.
template <class R>
void finish_elements(OutRow self, const std::byte* values, const std::byte* tallies, int64_t width, Rule rule) {
  using A = typename R::Accumulator;
  using Tally = typename R::Tally;
  std::byte aside[sizeof(typename R::Element)];
  for (int64_t c = 0; c < width; ++c) {
    const int64_t arrivals = load<Tally>(tallies + c * sizeof(Tally));
    std::byte* const choices[] = {aside, self.data + c * self.stride};
    const int64_t count = arrivals + int64_t{rule.include_self || arrivals == 0};
    store_narrowed<typename R::Element>(choices[arrivals != 0],
                                        R::finish(load<A>(values + c * sizeof(A)), count, rule));
  }
}

template <class R>
void finish(Out self, const Target& from, int64_t rows, int64_t width, Rule rule) {
  using Tally = typename R::Tally;
  const Target target = from;
  const bool tallied = target.tallies.data != nullptr;
  const bool by_row = tallied && target.tallies.column == 0 && width > 1;
  if (!by_row) join_rows(self, rows, width);
  for (int64_t r = 0; r < rows; ++r) {
    const OutRow row{at(self, r), self.column};
    if (tallied && !by_row) {
      finish_elements<R>(row, at(target.values, r), at(target.tallies, r), width, rule);
    } else if (const int64_t arrivals = tallied ? load<Tally>(at(target.tallies, r)) : 1; arrivals != 0) {
      finish_row<R>(row, at(target.values, r), width, arrivals, rule);
    }
  }
}

}  // namespace tk::kernels::TK_ISA

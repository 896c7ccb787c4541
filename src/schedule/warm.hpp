// Memory comes in faster in order than at random, so what is about to be hit at random is worth fetching first.
#pragma once

#include <cstddef>

#include "kernels/table.hpp"
#include "schedule/arithmetic.hpp"
#include "schedule/machine.hpp"

namespace tk::schedule {

inline void warm(const std::byte* start, int64_t bytes) {
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  for (int64_t offset = 0; offset < bytes; offset += kernels::cache_line) {
    __builtin_prefetch(reinterpret_cast<const void*>(address + offset));  // NOLINT(performance-no-int-to-ptr)
  }
}

/// Fetches `rows` rows if they fit the core's cache and `hits` random accesses would touch most of their lines anyway.
/// Returns whether it did.
template <class Byte>
bool warm_if_dense(kernels::Grid<Byte> grid, int64_t rows, int64_t hits) {
  const int64_t bytes = product(rows, grid.row < 0 ? 0 : grid.row);
  const bool dense = bytes > 0 && bytes <= machine().core_cache && bytes / kernels::cache_line <= hits;
  if (dense) warm(grid.data, bytes);
  return dense;
}

}  // namespace tk::schedule

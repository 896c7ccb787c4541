// Addressing grids, and asking for memory ahead of its use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/intrinsics.hpp"
#include "kernels/keys.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// std::min is an inline function that the host may share.
constexpr int64_t lesser(int64_t a, int64_t b) { return b < a ? b : a; }

template <class Byte>
[[gnu::always_inline]] inline Byte* at(const Grid<Byte>& grid, int64_t row, int64_t column = 0) {
  return grid.data + (row * grid.row + column * grid.column);
}

/// Whether updates with a key for each element are best taken column by column. Columns are independent of each other,
/// so either order is the serial one.
inline bool runs_down(const Updates& updates) {
  return updates.width == 1 ||
         (updates.count > 1 && __builtin_llabs(updates.keys.row) < __builtin_llabs(updates.keys.column));
}

/// The address of a row whose number may be unchecked, for prefetching alone.
template <class Byte>
[[gnu::always_inline]] inline std::uintptr_t address_of(const Grid<Byte>& grid, int64_t row) {
  return reinterpret_cast<std::uintptr_t>(grid.data) +
         static_cast<std::uintptr_t>(row) * static_cast<std::uintptr_t>(grid.row);
}

/// It never faults.
[[gnu::always_inline]] inline void prefetch(std::uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// Asks for the row two after `row`, if it is a short contiguous piece of a longer one. The hardware would start afresh
/// on each.
inline void prefetch_piece(In grid, int64_t row, int64_t width) {
  const int64_t bytes = width * grid.column;
  if (grid.column > 16 || bytes <= 0 || bytes >= grid.row || bytes > 32 * cache_line) return;
  for (int64_t offset = 0; offset < bytes + cache_line; offset += cache_line)
    prefetch(address_of(grid, row + 2) + offset);
}

/// Single elements are asked for this far ahead: about as many misses as a core can have in flight.
inline constexpr int64_t elements_ahead = 32;

/// How many rows of a size to ask ahead, so that about 4 KiB are on their way.
constexpr int64_t rows_ahead(int64_t row_bytes) { return lesser(elements_ahead, (4096 + row_bytes - 1) / row_bytes); }

/// Asks for rows of one size, far enough ahead to cover the memory's latency.
class RowPrefetcher {
 public:
  RowPrefetcher(int64_t width, int64_t column_stride, int64_t element_bytes)
      : bytes_(column_stride == element_bytes ? lesser(width * element_bytes, most_bytes) : 1),
        ahead_(rows_ahead(bytes_)) {}

  /// In rows.
  [[nodiscard]] int64_t ahead() const { return ahead_; }

  template <class Byte>
  [[gnu::always_inline]] void whole(const Grid<Byte>& grid, int64_t row) const {
    for (int64_t offset = 0; offset < bytes_; offset += cache_line) prefetch(address_of(grid, row) + offset);
    prefetch(address_of(grid, row) + (bytes_ - 1));
  }

  /// The lines that streaming stores cannot write, as the row shares them with its neighbours.
  [[gnu::always_inline]] static void edges(const Out& grid, int64_t row, int64_t bytes) {
    if (((reinterpret_cast<std::uintptr_t>(grid.data) | grid.row | bytes) & (cache_line - 1)) == 0) return;
    prefetch(address_of(grid, row));
    prefetch(address_of(grid, row) + (bytes - 1));
  }

 private:
  /// Within a longer row, the hardware's own prefetcher takes over.
  static constexpr int64_t most_bytes = 512;

  int64_t bytes_;
  int64_t ahead_;
};

}  // namespace tk::kernels::TK_ISA

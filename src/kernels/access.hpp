// Reading keys, and asking for memory ahead of its use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/intrinsics.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// std::min is an inline function that the host may share.
constexpr int64_t lesser(int64_t a, int64_t b) { return b < a ? b : a; }

template <class Byte>
[[gnu::always_inline]] inline Byte* at(const Grid<Byte>& grid, int64_t row, int64_t column = 0) {
  return grid.data + (row * grid.row + column * grid.column);
}

/// For loops over whole rows, where a predicted branch costs less than a copy of the loop per index type.
[[gnu::always_inline]] inline int64_t load_integer(const std::byte* from, bool wide) {
  return wide ? load<int64_t>(from) : load<std::int32_t>(from);
}

[[gnu::always_inline]] inline int64_t key_at(const Keys& keys, int64_t row) {
  return load_integer(keys.data + row * keys.row, keys.wide);
}

/// Wraps `key` if it is negative, and returns false if it is a stray. One comparison serves an ordinary key.
[[gnu::always_inline]] inline bool resolve(int64_t& key, const Keys& keys) {
  const auto size = static_cast<std::uint64_t>(keys.size);
  if (static_cast<std::uint64_t>(key) < size) [[likely]] {
    return true;
  }
  key += key < 0 ? keys.wrap : 0;
  return static_cast<std::uint64_t>(key) < size;
}

/// Calls `body` with a value of the keys' integer type.
template <class Body>
[[gnu::always_inline]] inline auto with_index_type(const Keys& keys, Body body) {
  return keys.wide ? body(int64_t{}) : body(std::int32_t{});
}

/// `key` may be unchecked, so the address is an integer until the last moment; a prefetch never faults.
[[gnu::always_inline]] inline void prefetch(const std::byte* base, int64_t key, int64_t stride, int64_t offset = 0) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(offset) +
                                 static_cast<std::uintptr_t>(key) * static_cast<std::uintptr_t>(stride);
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// Single elements are asked for this far ahead: about as many misses as a core can have in flight.
inline constexpr int64_t elements_ahead = 32;

/// Asks for rows of one size, far enough ahead to cover the memory's latency.
class RowPrefetcher {
 public:
  RowPrefetcher(int64_t width, int64_t column_stride, int64_t element_bytes)
      : bytes_(column_stride == element_bytes ? lesser(width * element_bytes, most_bytes) : 1),
        ahead_(lesser(elements_ahead, 2 * most_bytes / bytes_)) {}

  /// In rows.
  [[nodiscard]] int64_t ahead() const { return ahead_; }

  template <class Byte>
  [[gnu::always_inline]] void whole(const Grid<Byte>& grid, int64_t row) const {
    for (int64_t offset = 0; offset < bytes_; offset += cache_line) prefetch(grid.data, row, grid.row, offset);
    prefetch(grid.data, row, grid.row, bytes_ - 1);
  }

  /// The lines that streaming stores cannot write, as the row shares them with its neighbours.
  [[gnu::always_inline]] static void edges(const Out& grid, int64_t row, int64_t bytes) {
    if (((reinterpret_cast<std::uintptr_t>(grid.data) | grid.row | bytes) & (cache_line - 1)) == 0) return;
    prefetch(grid.data, row, grid.row);
    prefetch(grid.data, row, grid.row, bytes - 1);
  }

 private:
  /// Within a longer row, the hardware's own prefetcher takes over.
  static constexpr int64_t most_bytes = 2048;

  int64_t bytes_;
  int64_t ahead_;
};

}  // namespace tk::kernels::TK_ISA

// Asking for memory ahead of its use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// The address of a row whose number may be unchecked, for prefetching alone.
template <class Byte>
[[gnu::always_inline]] inline std::uintptr_t address_of(const Grid<Byte>& grid, int64_t row) {
  return reinterpret_cast<std::uintptr_t>(grid.data) +
         static_cast<std::uintptr_t>(row) * static_cast<std::uintptr_t>(grid.row);
}

/// In bytes, between any two objects.
inline int64_t distance(const std::byte* from, const std::byte* to) {
  return static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from));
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

/// Elements that are read in order share their lines, so they are asked for further ahead.
inline constexpr int64_t stream_ahead = 8 * elements_ahead;

/// Asks for what a loop reads in order. Among its other accesses, the hardware's own prefetcher falls behind.
template <class Stream>
[[gnu::always_inline]] inline void prefetch_stream(const Stream& stream, int64_t row) {
  prefetch(address_of(In{stream.data, stream.row}, row + stream_ahead));
}

/// Serves a loop over a line of `count` keys, which point into `indexed` and have `stream` beside them.
template <class Index>
class LinePrefetcher {
 public:
  template <class Indexed, class Stream>
  LinePrefetcher(const Keys& keys, int64_t count, const Indexed& indexed, const Stream& stream, const Hints& hints)
      : keys_{keys.data, keys.row},
        indexed_{indexed.data, indexed.row},
        stream_{stream.data, stream.row},
        keys_ahead_(hints.next_keys != 0 ? hints.next_keys : stream_ahead * keys.row),
        next_(hints.next),
        until_(hints.prefetch ? count - elements_ahead - key_group : 0),
        wanted_(hints.prefetch || hints.next_keys != 0 || hints.next.step != 0) {}

  [[gnu::always_inline]] void before_group(int64_t first) const {
    static_assert(key_group * longest_sweep_step == cache_line);
    if (!wanted_) [[likely]] {
      return;
    }
    asm("" : "+r"(first));  // or the compiler would step a pointer for each prefetch, and run out of registers
    const std::byte* const key = at(keys_, first);
    prefetch(reinterpret_cast<std::uintptr_t>(key) + keys_ahead_);
    prefetch_stream(stream_, first);
    prefetch(address_of(In{indexed_.data, next_.step}, first) + next_.offset);
    if (first >= until_) return;
#pragma GCC unroll 4
    for (int64_t i = 0; i < key_group; ++i)
      prefetch(address_of(indexed_, load<Index>(key + (elements_ahead + i) * keys_.row)));
  }

 private:
  In keys_;
  In indexed_;
  In stream_;
  int64_t keys_ahead_;
  Sweep next_;
  int64_t until_;
  bool wanted_;  ///< while all the cells are cached, the hardware keeps up with the streams
};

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

// Asking for memory ahead of its use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/intrinsics.hpp"

namespace tk::kernels::TK_ISA {

/// Asks for `base + steps * stride`. It never faults, so `steps` may be a key that has not been checked.
[[gnu::always_inline]] inline void prefetch(const std::byte* base, int64_t steps, int64_t stride = 1) {
  const std::uintptr_t address =
      reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(steps) * static_cast<std::uintptr_t>(stride);
  compiler::prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// Single elements are asked for this far ahead: about as many misses as a core can have in flight.
inline constexpr int64_t elements_ahead = 32;

/// Within a longer row, the hardware's own prefetcher takes over.
inline constexpr int64_t longest_prefetch = 512;

/// How many rows of a size to ask ahead, so that about 4 KiB are on their way.
constexpr int64_t rows_ahead(int64_t row_bytes) {
  constexpr int64_t in_flight = 4096;
  if (row_bytes <= in_flight / elements_ahead) return elements_ahead;
  return in_flight / lesser(row_bytes, longest_prefetch);
}

[[gnu::always_inline]] inline void prefetch_row(const std::byte* row, int64_t bytes) {
  for (int64_t offset = 0; offset < bytes - 1; offset += cache_line) prefetch(row, offset);
  prefetch(row, bytes - 1);
}

template <int64_t bytes>
[[gnu::always_inline]] inline void prefetch_row(const std::byte* row) {
#pragma GCC unroll 8
  for (int64_t offset = 0; offset < bytes - 1; offset += cache_line) prefetch(row, offset);
  prefetch(row, bytes - 1);
}

/// Asks for the first rows, and returns how many.
[[gnu::noinline]] inline int64_t start_prefetching(const RowSet& rows, int64_t count, int64_t bytes) {
  const int64_t ahead = lesser(rows_ahead(bytes), count);
  for (int64_t i = 0; i < ahead; ++i) prefetch_row(rows.data + rows.offsets[i], bytes);
  return ahead;
}

/// Calls body(to, from) for each pair of rows, which have so many bytes.
template <class Body>
[[gnu::always_inline]] inline void for_each_row(const Rows& rows, int64_t to_bytes, int64_t from_bytes, Body body) {
  std::byte* const to = rows.to.data;
  const std::byte* const from = rows.from.data;
  const int64_t* const to_offsets = rows.to.offsets;
  const int64_t* const from_offsets = rows.from.offsets;
  const int64_t count = rows.count;
  // If both sides are far, the rows that are written gain more.
  const RowSet& far = rows.to.prefetch ? rows.to : rows.from;
  const int64_t far_bytes = lesser(rows.to.prefetch ? to_bytes : from_bytes, longest_prefetch);
  const int64_t ahead = far.prefetch ? start_prefetching(far, count, far_bytes) : count;
  const std::byte* const far_data = far.data;
  const int64_t* const far_offsets = far.offsets + ahead;
  for (int64_t i = 0, until = count - ahead; i < count; ++i) {
    if (i < until) [[unlikely]] {
      prefetch_row(far_data + far_offsets[i], far_bytes);
    }
    body(to + to_offsets[i], from + from_offsets[i]);
  }
}

}  // namespace tk::kernels::TK_ISA

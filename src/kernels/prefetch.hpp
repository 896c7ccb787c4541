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

/// Calls body(to, from) for each pair of rows, and asks ahead for the first so many bytes of those that need it.
template <class Body>
[[gnu::always_inline]] inline void for_each_row(const Rows& rows, int64_t to_bytes, int64_t from_bytes, Body body) {
  const RowSet to = rows.to;
  const RowSet from = rows.from;
  const int64_t count = rows.count;
  const auto ask_for = [&](int64_t i) TK_INLINE {
    if (to.prefetch) prefetch_row(to.data + to.offsets[i], lesser(to_bytes, longest_prefetch));
    if (from.prefetch) prefetch_row(from.data + from.offsets[i], lesser(from_bytes, longest_prefetch));
  };
  const int64_t ahead = to.prefetch || from.prefetch ? lesser(rows_ahead(from_bytes), count) : 0;
  const int64_t until = ahead != 0 ? count - ahead : 0;
  for (int64_t i = 0; i < ahead; ++i) ask_for(i);
  for (int64_t i = 0; i < count; ++i) {
    if (i < until) [[unlikely]] {
      ask_for(i + ahead);
    }
    body(to.data + to.offsets[i], from.data + from.offsets[i]);
  }
}

}  // namespace tk::kernels::TK_ISA

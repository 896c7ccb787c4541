// Asking for memory ahead of its use.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/intrinsics.hpp"

namespace tk::kernels::TK_ISA {

/// Asks for `base + steps * stride`. It never faults, so `steps` may be a key that has not been checked.
template <bool to_write = false>
[[gnu::always_inline]] inline void prefetch(const std::byte* base, int64_t steps, int64_t stride = 1) {
  const std::uintptr_t address =
      reinterpret_cast<std::uintptr_t>(base) + static_cast<std::uintptr_t>(steps) * static_cast<std::uintptr_t>(stride);
  compiler::prefetch<to_write>(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

/// Single elements are asked for this far ahead: about as many misses as a core can have in flight.
inline constexpr int64_t elements_ahead = 32;

/// Of so many keys, one is prefetched. The look-ahead grows by the same factor, to keep as many misses in flight.
[[gnu::always_inline]] inline int64_t prefetch_spacing(const Hints& hints) { return hints.local_keys ? 4 : 1; }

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

/// Whether rows of `bytes`, a power of two, may reach into one more cache line than they would fill.
template <int64_t bytes>
[[gnu::always_inline]] inline bool rows_straddle(const std::byte* first, int64_t stride) {
  return (reinterpret_cast<std::uintptr_t>(first) | static_cast<std::uintptr_t>(stride)) % lesser(bytes, cache_line) !=
         0;
}

template <int64_t bytes>
[[gnu::always_inline]] inline void prefetch_row(const std::byte* row, bool straddles = true) {
#pragma GCC unroll 8
  for (int64_t offset = 0; offset < bytes; offset += cache_line) prefetch(row, offset);
  if (bytes > 1 && straddles) prefetch(row, bytes - 1);
}

/// What is read in order shares its lines, so it is asked for this many steps ahead. Among a loop's other misses, the
/// hardware's own prefetcher falls behind.
inline constexpr int64_t stream_ahead = 8 * elements_ahead;

/// In bytes, how far ahead to ask for the keys or the values, which is `steps` unless they come in chunks.
[[gnu::always_inline]] inline int64_t stream_distance(const Hints& hints, int64_t steps, int64_t stride) {
  return hints.next_chunk != 0 ? hints.next_chunk : steps * stride;
}

}  // namespace tk::kernels::TK_ISA

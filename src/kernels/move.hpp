// Copying and filling rows of elements as wide as T.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// The bytes of a contiguous row.
struct Contiguous {
  const std::byte* data;

  template <class V>
  [[nodiscard]] V read(int64_t offset) const {
    return load<V>(data + offset);
  }
};

/// One element over and over. Offsets are multiples of its size, so they do not matter.
template <class T>
struct Repeated {
  T element;

  template <class V>
  [[nodiscard]] V read(int64_t /*offset*/) const {
    if constexpr (sizeof(V) == sizeof(T)) {
      return __builtin_bit_cast(V, element);
    } else if constexpr (sizeof(T) <= 8) {
      return __builtin_bit_cast(V, Batch<T, sizeof(V)>(element));
    } else {
      std::byte bytes[sizeof(V)];
      for (std::size_t offset = 0; offset < sizeof(V); offset += sizeof(T)) store(bytes + offset, element);
      return load<V>(bytes);
    }
  }
};

/// Writes the bytes from `begin` to `end` with the widest vector that fits; the last store overlaps the one before.
template <class T, int bytes = vector_bytes, class Source>
[[gnu::always_inline]] inline void write_span(std::byte* row, int64_t begin, int64_t end, Source source) {
  if constexpr (bytes < 16) {
    for (; begin < end; begin += sizeof(T)) store(row + begin, source.template read<T>(begin));
  } else if (end - begin < bytes) {
    write_span<T, bytes / 2>(row, begin, end, source);
  } else {
    using V = Batch<std::uint8_t, bytes>;
#pragma GCC unroll 2
    for (; begin < end - bytes; begin += bytes) store(row + begin, source.template read<V>(begin));
    store(row + end - bytes, source.template read<V>(end - bytes));
  }
}

template <class T, class Source>
[[gnu::always_inline]] inline void write_row(std::byte* row, int64_t bytes, Source source, bool streaming) {
  const auto head = static_cast<int64_t>(-reinterpret_cast<std::uintptr_t>(row) % cache_line);
  // Whole lines are written aligned, unless the row is too short to gain or a complex number straddles their edges.
  if (bytes < (streaming ? head + cache_line : 8 * cache_line) || head % sizeof(T) != 0) {
    return write_span<T>(row, 0, bytes, source);
  }
  using V = Batch<std::uint8_t>;
  const int64_t tail = bytes - (bytes - head) % cache_line;
  write_span<T>(row, 0, head, source);
  if (streaming) {
#pragma GCC unroll 2
    for (int64_t i = head; i < tail; i += vector_bytes) stream(row + i, source.template read<V>(i));
  } else {
    write_span<T>(row, head, tail, source);
  }
  write_span<T>(row, tail, bytes, source);
}

template <class T>
[[gnu::always_inline]] inline void move_row(std::byte* to, int64_t to_stride, const std::byte* from,
                                            int64_t from_stride, int64_t width, bool streaming) {
  constexpr int64_t size = sizeof(T);
  if (to_stride == size && from_stride == size) {
    write_row<T>(to, width * size, Contiguous{from}, streaming);
  } else if (to_stride == size && from_stride == 0) {
    write_row<T>(to, width * size, Repeated<T>{load<T>(from)}, streaming);
  } else {
    for (int64_t c = 0; c < width; ++c) store(to + c * to_stride, load<T>(from + c * from_stride));
  }
}

/// Moves `count` rows in order. `to_row(i)` and `from_row(i)` number them, and a negative number skips one.
/// The sides named in `fetch_to` and `fetch_from` are prefetched.
template <class T, class ToRow, class FromRow>
[[gnu::always_inline]] inline void move_rows(const Out to, ToRow to_row, bool fetch_to, const In from, FromRow from_row,
                                             bool fetch_from, int64_t count, int64_t width, bool streaming) {
  const RowPrefetcher writes(width, to.column, sizeof(T));
  const RowPrefetcher reads(width, from.column, sizeof(T));
  const int64_t ahead = lesser(writes.ahead(), reads.ahead());
  for (int64_t i = 0; i < count; ++i) {
    if (i + ahead < count) {
      if (fetch_from) reads.whole(from, from_row(i + ahead));
      if (streaming) {
        RowPrefetcher::edges(to, to_row(i + ahead), width * int64_t{sizeof(T)});
      } else if (fetch_to) {
        writes.whole(to, to_row(i + ahead));
      }
    }
    const int64_t destination = to_row(i);
    const int64_t source = from_row(i);
    if ((destination | source) < 0) continue;
    move_row<T>(at(to, destination), to.column, at(from, source), from.column, width, streaming);
  }
  if (streaming) end_streaming();
}

template <class T>
void copy(Out dst, In src, int64_t rows, int64_t width, Hints hints) {
  if (rows == 1 && !hints.stream) return move_row<T>(dst.data, dst.column, src.data, src.column, width, false);
  const auto in_turn = [](int64_t i) { return i; };
  move_rows<T>(dst, in_turn, hints.prefetch, src, in_turn, hints.prefetch && src.row != 0, rows, width, hints.stream);
}

}  // namespace tk::kernels::TK_ISA

// Copying and filling rows. A contiguous row is only bytes, so one routine serves every element width.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/access.hpp"
#include "kernels/prefetch.hpp"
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

/// One element over and over, readable from any offset. Every element's size divides the period.
struct Pattern {
  static constexpr int period = 16;

  template <class T>
  void repeat(T element) {
    if constexpr (sizeof(T) < period) {
      store(bytes, Batch<T>(element));
      store(bytes + vector_bytes, Batch<T>(element));
    } else {
      for (std::size_t offset = 0; offset < sizeof(bytes); offset += sizeof(T)) store(bytes + offset, element);
    }
  }

  template <class V>
  [[nodiscard]] V read(int64_t offset) const {
    return load<V>(bytes + (offset & (period - 1)));
  }

  alignas(vector_bytes) std::byte bytes[2 * vector_bytes];
};

/// The widest way to move `bytes` at once.
template <int bytes>
auto chunk_of() {
  if constexpr (bytes >= 16) return Batch<std::uint8_t, bytes>{};
  if constexpr (bytes == 8) return std::uint64_t{};
  if constexpr (bytes == 4) return std::uint32_t{};
  if constexpr (bytes == 2) return std::uint16_t{};
  if constexpr (bytes == 1) return std::uint8_t{};
}

/// Writes the bytes from `begin` to `end` with the widest chunk that fits; the last store overlaps the one before.
template <int bytes = vector_bytes, class Source>
[[gnu::always_inline]] inline void write_span(std::byte* row, int64_t begin, int64_t end, const Source& source) {
  using V = decltype(chunk_of<bytes>());
  if (end - begin < bytes) {
    if constexpr (bytes > 1) write_span<bytes / 2>(row, begin, end, source);
    return;
  }
  if constexpr (bytes < vector_bytes) {
    store(row + begin, source.template read<V>(begin));
  } else if constexpr (std::is_same_v<Source, Pattern>) {
    const V value = source.template read<V>(begin);
#pragma GCC unroll 4
    for (; begin < end - bytes; begin += bytes) store(row + begin, value);
  } else {
#pragma GCC unroll 2
    for (; begin < end - bytes; begin += bytes) store(row + begin, source.template read<V>(begin));
  }
  store(row + end - bytes, source.template read<V>(end - bytes));
}

/// Writes the whole cache lines of a row aligned, or around the caches, if it has enough of them to gain.
template <class Source>
[[gnu::noinline]] void write_row(std::byte* row, int64_t bytes, Source source, bool streaming) {
  const auto head = static_cast<int64_t>(-reinterpret_cast<std::uintptr_t>(row) % cache_line);
  if (bytes < (streaming ? head + cache_line : 8 * cache_line)) return write_span(row, 0, bytes, source);
  const int64_t tail = bytes - (bytes - head) % cache_line;
  if (head != 0) write_span(row, 0, head, source);
  if (streaming) {
    for (int64_t line = head; line < tail; line += cache_line) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < cache_line; i += vector_bytes) {
        stream(row + line + i, source.template read<Batch<std::uint8_t>>(line + i));
      }
    }
  } else {
    write_span(row, head, tail, source);
  }
  if (tail != bytes) write_span(row, tail, bytes, source);
}

[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from, int64_t bytes, bool streaming) {
  if (streaming) return write_row(to, bytes, Contiguous{from}, true);
  if (bytes <= 16 * cache_line) return write_span(to, 0, bytes, Contiguous{from});
  __builtin_memcpy(to, from, bytes);  // the library's string moves write whole lines without reading them first
}

/// Moves rows of elements as wide as T from one grid to another.
template <class T>
class RowMover {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the pattern is made when it is needed
  RowMover(Out to, In from, int64_t width, bool streaming)
      : to_(to), from_(from), width_(width), streaming_(streaming) {}

  [[gnu::always_inline]] void operator()(int64_t to_row, int64_t from_row) {
    constexpr int64_t size = sizeof(T);
    std::byte* const to = at(to_, to_row);
    const std::byte* const from = at(from_, from_row);
    if (to_.column == size && from_.column == size) {
      copy_bytes(to, from, width_ * size, streaming_);
    } else if (to_.column == size && from_.column == 0) {
      if (from != repeated_) pattern_.repeat(load<T>(from));
      repeated_ = from;
      write_row<const Pattern&>(to, width_ * size, pattern_, streaming_);
    } else {
      const int64_t to_stride = to_.column;
      const int64_t from_stride = from_.column;
      for (int64_t c = 0, width = width_; c < width; ++c) store(to + c * to_stride, load<T>(from + c * from_stride));
    }
  }

 private:
  Out to_;
  In from_;
  int64_t width_;
  bool streaming_;
  const std::byte* repeated_ = nullptr;
  Pattern pattern_;
};

/// Moves `count` rows in order. `to_row(i)` and `from_row(i)` number them, and a negative number skips one.
/// The sides named in `fetch_to` and `fetch_from` are prefetched.
template <class T, class ToRow, class FromRow>
[[gnu::always_inline]] inline void move_rows(const Out to, ToRow to_row, bool fetch_to, const In from, FromRow from_row,
                                             bool fetch_from, int64_t count, int64_t width, bool streaming) {
  const RowPrefetcher writes(width, to.column, sizeof(T));
  const RowPrefetcher reads(width, from.column, sizeof(T));
  const int64_t ahead = lesser(writes.ahead(), reads.ahead());
  RowMover<T> move(to, from, width, streaming);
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
    if ((destination | source) >= 0) move(destination, source);
  }
  if (streaming) end_streaming();
}

template <class T>
void copy(const Out& dst, const In& src, int64_t rows, int64_t width, const Hints& hints) {
  const auto in_turn = [](int64_t i) { return i; };
  move_rows<T>(dst, in_turn, hints.prefetch, src, in_turn, hints.prefetch && src.row != 0, rows, width, hints.stream);
}

template <class T>
void copy_row(std::byte* dst, int64_t dst_stride, const std::byte* src, int64_t src_stride, int64_t width) {
  RowMover<T>({dst, 0, dst_stride}, {src, 0, src_stride}, width, false)(0, 0);
}

}  // namespace tk::kernels::TK_ISA

// Copying and filling contiguous rows. Those are only bytes, so one routine serves every element width.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/intrinsics.hpp"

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
  static constexpr int length = 2 * vector_bytes;
  static constexpr int period = 16;

  template <class T>
  void repeat(T element) {
    if constexpr (sizeof(T) < period) {
      for (int offset = 0; offset < length; offset += vector_bytes) store(bytes + offset, Batch<T>(element));
    } else {
      for (int offset = 0; offset < length; offset += period) store(bytes + offset, element);
    }
  }

  template <class V>
  [[nodiscard]] V read(int64_t offset) const {
    return load<V>(bytes + (offset & (period - 1)));
  }

  std::byte bytes[length];
};

/// The widest way to move `bytes` at once.
template <int bytes>
using Chunk = std::conditional_t<(bytes < 16), Unsigned<bytes>, Batch<std::uint8_t, (bytes < 16 ? 16 : bytes)>>;

/// Writes the bytes from `begin` to `end` with the widest chunk that fits; the last store overlaps the one before.
template <int bytes = vector_bytes, class Source>
[[gnu::always_inline]] inline void write_span(std::byte* row, int64_t begin, int64_t end, const Source& source) {
  using V = Chunk<bytes>;
  if (end - begin < bytes) {
    if constexpr (bytes > 1) write_span<bytes / 2>(row, begin, end, source);
    return;
  }
  if constexpr (bytes < vector_bytes) {
    store(row + begin, source.template read<V>(begin));
  } else if constexpr (std::is_same_v<Source, Contiguous>) {
#pragma GCC unroll 2
    for (; begin < end - bytes; begin += bytes) store(row + begin, source.template read<V>(begin));
  } else {
    const V value = source.template read<V>(begin);
#pragma GCC unroll 4
    for (; begin < end - bytes; begin += bytes) store(row + begin, value);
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
  // The library's string moves write whole lines without reading them first.
  compiler::memcpy(to, from, static_cast<std::size_t>(bytes));
}

[[gnu::always_inline]] inline void fill_bytes(std::byte* to, const Pattern& pattern, int64_t bytes, bool streaming) {
  if (bytes < 8 * cache_line && !streaming) return write_span(to, 0, bytes, pattern);
  write_row<const Pattern&>(to, bytes, pattern, streaming);
}

/// Keeps the pattern of the element that was last repeated, since a fill repeats the same one in every row.
template <class T>
class Repeater {  // NOLINT(cppcoreguidelines-pro-type-member-init): the pattern is made when it is needed
 public:
  [[gnu::always_inline]] const Pattern& of(const std::byte* element) {
    if (element != repeated_) [[unlikely]] {
      pattern_.repeat(load<T>(element));
      repeated_ = element;
    }
    return pattern_;
  }

 private:
  const std::byte* repeated_ = nullptr;
  Pattern pattern_;
};

/// The 16-byte element.
struct Wide {
  std::uint64_t halves[2];
};

/// The type that moves an element of so many bytes.
template <int bytes>
using ElementBits = std::conditional_t<bytes == sizeof(Wide), Wide, Unsigned<bytes>>;

}  // namespace tk::kernels::TK_ISA

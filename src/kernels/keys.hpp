// Reading an index. All functions are static, as this header is compiled for every instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/table.hpp"

namespace tk::kernels {

template <class Index>
[[gnu::always_inline]] static inline int64_t load_index(const std::byte* from) {
  Index value;
  __builtin_memcpy(&value, from, sizeof(value));
  return value;
}

/// An element of the index as it was passed. Beside work on a row, the branch costs less than a loop for each type.
[[gnu::always_inline]] static inline int64_t key_at(const Keys& keys, int64_t row, int64_t column = 0) {
  const std::byte* const from = keys.data + (row * keys.row + column * keys.column);
  return keys.wide ? load_index<int64_t>(from) : load_index<std::int32_t>(from);
}

/// Calls `body` with a value of the keys' integer type.
template <class Body>
[[gnu::always_inline]] static inline auto with_index_type(const Keys& keys, Body body) {
  return keys.wide ? body(int64_t{}) : body(std::int32_t{});
}

[[gnu::always_inline]] static inline bool in_range(int64_t key, const Keys& keys) {
  return static_cast<std::uint64_t>(key) < static_cast<std::uint64_t>(keys.size);
}

/// Wraps `key` if it is negative, and returns false if it is a stray.
[[gnu::always_inline]] static inline bool resolve(int64_t& key, const Keys& keys) {
  if (in_range(key, keys)) [[likely]] {
    return true;
  }
  key += key < 0 ? keys.wrap : 0;
  return in_range(key, keys);
}

/// Steps a pointer where the compiler cannot see it. It would keep one for each unrolled step, and run out of
/// registers.
[[gnu::always_inline]] static inline void advance(const std::byte*& pointer, int64_t stride) {
  pointer += stride;
  asm("" : "+r"(pointer));
}

/// A core that does not let loads pass stores with unknown addresses (after a few collisions, or always, as a defence
/// against Spectre) would wait for each key in turn. Loading several before the first store is over twice as fast
/// there.
inline constexpr int64_t key_group = 4;

/// With fewer keys, a line does not repay the start of a loop that takes them in groups.
inline constexpr int64_t short_line = 24;

/// Goes down the first column: body(row, keys...) gets the resolved keys of one row or of `key_group` rows.
/// Strays are skipped, and then it returns false. If they are known to be `contiguous`, that saves a register.
template <class Index, bool contiguous = false, class Body>
[[gnu::always_inline]] static inline bool for_each_key_group(Keys keys, int64_t count, Body body) {
  if constexpr (contiguous) keys.row = sizeof(Index);
  bool clean = true;
  for (int64_t row = 0; row < count;) {
    for (; row + key_group <= count; row += key_group) {
      const std::byte* index = keys.data + row * keys.row;
      int64_t a = 0, b = 0, c = 0, d = 0;  // NOLINT(readability-isolate-declaration)
      const auto take = [&](int64_t& key) {
        key = load_index<Index>(index);
        contiguous ? void(index += sizeof(Index)) : advance(index, keys.row);
        asm volatile("");  // four predicted branches, and not a chain of maxima before one
        return __builtin_expect(in_range(key, keys), true);
      };
      if (!take(a) || !take(b) || !take(c) || !take(d)) break;
      body(row, a, b, c, d);
    }
    // Where one key is negative or a stray, more are likely to follow.
    for (const int64_t end = count - row < 4 * key_group ? count : row + 4 * key_group; row < end; ++row) {
      int64_t key = load_index<Index>(keys.data + row * keys.row);
      key += key < 0 ? keys.wrap : 0;
      if (in_range(key, keys)) {
        body(row, key);
      } else {
        clean = false;
      }
    }
  }
  return clean;
}

/// The same, one by one: body(row, key).
template <class Index, class Body>
[[gnu::always_inline]] static inline bool for_each_key(const Keys& keys, int64_t count, Body body) {
  return for_each_key_group<Index>(
      keys, count, [&](int64_t row, auto... key) __attribute__((always_inline)) { (body(row++, key), ...); });
}

/// One pass of a counting sort: place(slot, row, key) for each key, where the slots of a digit, `digit_of(key)`, count
/// up from its cursor. The slots of a group are taken before its first is written, for the reason above.
template <class Index, class Cursor, class DigitOf, class Place>
[[gnu::always_inline]] static inline void distribute(const Keys& keys, int64_t count, Cursor* cursors, DigitOf digit_of,
                                                     Place place) {
  for_each_key_group<Index>(
      keys, count, [&](int64_t row, auto... key) __attribute__((always_inline)) {
        const Cursor slots[] = {cursors[digit_of(key)]++...};
        int i = 0;
        ((place(slots[i], row + i, key), ++i), ...);
      });
}

}  // namespace tk::kernels

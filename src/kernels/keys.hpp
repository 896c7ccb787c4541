// Reading an index. All functions are static, as this header is compiled for every instruction set.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"

namespace tk::kernels {

/// In place of an integer type, for a loop that is not worth compiling for each: it asks `Keys::type` every time.
struct AnyIndex {};

[[gnu::always_inline]] static inline bool is_common(IndexType type) {
  return type == IndexType::int64 || type == IndexType::int32;
}

/// Calls `body` with a value of the integer type, which is int32 or int64.
template <class Body>
[[gnu::always_inline]] static inline auto with_common_index(IndexType type, Body body) {
  assert(is_common(type));
  return type == IndexType::int64 ? body(int64_t{}) : body(std::int32_t{});
}

/// The same, with an AnyIndex for the other types.
template <class Body>
[[gnu::always_inline]] static inline auto with_any_index(IndexType type, Body body) {
  return is_common(type) ? with_common_index(type, body) : body(AnyIndex{});
}

/// The same, with each type as itself.
template <class Body>
[[gnu::always_inline]] static inline auto with_exact_index(IndexType type, Body body) {
  if (is_common(type)) [[likely]] {
    return with_common_index(type, body);
  }
  switch (type) {  // clang-format off
    case IndexType::int8:   return body(std::int8_t{});
    case IndexType::int16:  return body(std::int16_t{});
    case IndexType::uint8:  return body(std::uint8_t{});
    case IndexType::uint16: return body(std::uint16_t{});
    default:                return body(std::uint32_t{});
  }  // clang-format on
}

template <class Index>
[[gnu::always_inline]] static inline int64_t load_key(const std::byte* from) {
  Index value;
  compiler::memcpy(&value, from, sizeof(value));
  return value;  // NOLINT(bugprone-signed-char-misuse): an int8 is a number
}

[[gnu::noinline, maybe_unused]] static int64_t load_key(const std::byte* from, IndexType type) {
  return with_exact_index(type, [&]<class Index>(Index) { return load_key<Index>(from); });
}

/// Key `i` as it was passed.
template <class Index = AnyIndex>
[[gnu::always_inline]] static inline int64_t key_at(const Keys& keys, int64_t i) {
  const std::byte* const from = keys.data + i * keys.stride;
  if constexpr (std::is_same_v<Index, AnyIndex>) {
    return load_key(from, keys.type);
  } else {
    return load_key<Index>(from);
  }
}

/// The same for int32 or int64. Beside the work on a row, the branch costs less than a loop for each type.
[[gnu::always_inline]] static inline int64_t common_key_at(const Keys& keys, int64_t i) {
  return keys.type == IndexType::int32 ? key_at<std::int32_t>(keys, i) : key_at<int64_t>(keys, i);
}

/// The first line of a block's index.
[[gnu::always_inline]] static inline Keys keys_of(const Block& block) {
  return {block.data[op::index], block.updates.stride[op::index], block.index_type, block.destinations.extent,
          block.wrap};
}

[[gnu::always_inline]] static inline bool in_range(int64_t key, int64_t size) {
  return static_cast<std::uint64_t>(key) < static_cast<std::uint64_t>(size);
}

/// Without a branch, since the signs may be random.
[[gnu::always_inline]] static inline int64_t wrapped(int64_t key, int64_t wrap) { return key + ((key >> 63) & wrap); }

/// Steps a pointer where the compiler cannot see it. It would keep one for each unrolled step, and run out of
/// registers.
template <class Byte>
[[gnu::always_inline]] static inline void advance(Byte*& pointer, int64_t stride) {
  pointer += stride;
  compiler::forget(pointer);
}

/// A core that does not let loads pass stores with unknown addresses (after a few collisions, or always, as a defence
/// against Spectre) would wait for each key in turn. Loading several before the first store is over twice as fast
/// there.
inline constexpr int64_t key_group = 4;

/// Where one key is negative or out of range, more are likely to follow, so this many then go one by one.
inline constexpr int64_t careful_keys = 512;

/// Calls take(address, left, keys...) with `key_group` keys or with one, wrapped and in range; the first is at
/// `address`, and `left` counts from it to the end. Calls skip() for a key that is out of range, and then returns
/// false.
template <class Index, class Take, class Skip>
[[gnu::always_inline]] static inline bool walk_keys(Keys keys, int64_t count, Take take, Skip skip) {
  bool clean = true;
  for (int64_t left = count;;) {
    for (; left >= key_group; left -= key_group, keys.data += key_group * keys.stride) {
      int64_t a = 0, b = 0, c = 0, d = 0;  // NOLINT(readability-isolate-declaration)
      const auto read = [&](int64_t& key, int64_t i) TK_INLINE {
        key = key_at<Index>(keys, i);
        compiler::keep_branches_apart();  // four predicted branches, and not a chain of maxima before one
        return compiler::likely(in_range(key, keys.size));
      };
      if (!read(a, 0) || !read(b, 1) || !read(c, 2) || !read(d, 3)) break;
      take(keys.data, left, a, b, c, d);
    }
    if (left == 0) return clean;
    for (const int64_t rest = left > careful_keys ? left - careful_keys : 0; left > rest; --left) {
      if (const int64_t key = wrapped(key_at<Index>(keys, 0), keys.wrap); in_range(key, keys.size)) [[likely]] {
        take(keys.data, left, key);
      } else {
        skip();
        clean = false;
      }
      keys.data += keys.stride;
    }
    if (left == 0) return clean;
  }
}

/// The same for a body(position of the first, keys...).
template <class Index, class Body>
[[gnu::always_inline]] static inline bool for_each_key_group(const Keys& keys, int64_t count, Body body) {
  return walk_keys<Index>(
      keys, count,
      [&](const std::byte* /*address*/, int64_t left, auto... key) TK_INLINE { body(count - left, key...); }, [] {});
}

/// The same, one by one: body(position, key).
template <class Index, class Body>
[[gnu::always_inline]] static inline bool for_each_key(const Keys& keys, int64_t count, Body body) {
  return for_each_key_group<Index>(keys, count,
                                   [&](int64_t position, auto... key) TK_INLINE { (body(position++, key), ...); });
}

/// One pass of a counting sort: place(slot, position, key) for each key, where take_slot(key) says where it goes.
/// The slots of a group are taken before its first is written, for the reason above.
template <class Index, class TakeSlot, class Place>
[[gnu::always_inline]] static inline bool distribute(const Keys& keys, int64_t count, TakeSlot take_slot, Place place) {
  return for_each_key_group<Index>(keys, count, [&](int64_t first, auto... key) TK_INLINE {
    const int64_t slots[] = {take_slot(key)...};
    int i = 0;
    ((place(slots[i], first + i, key), ++i), ...);
  });
}

}  // namespace tk::kernels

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

/// Calls visit(i, key) for `count` keys, as they were passed. Contiguous ones of a common type have a loop of their
/// own, which the compiler can vectorise.
template <class Visit>
[[gnu::always_inline]] static inline void visit_keys(const Keys keys, int64_t count, Visit visit) {
  with_exact_index(keys.type, [&]<class Index>(Index) TK_INLINE {
    if (sizeof(Index) >= sizeof(std::int32_t) && std::is_signed_v<Index> && keys.stride == sizeof(Index)) {
      for (int64_t i = 0; i < count; ++i) visit(i, load_key<Index>(keys.data + i * int64_t{sizeof(Index)}));
    } else {
      for (int64_t i = 0; i < count; ++i) visit(i, key_at<Index>(keys, i));
    }
  });
}

/// The first line of the index.
[[gnu::always_inline]] static inline Keys keys_of(const Nest& nest, Addresses data) {
  return {data[op::index], nest.updates.stride[op::index], nest.index_type, nest.destinations.extent, nest.wrap,
          nest.fold};
}
[[gnu::always_inline]] static inline Keys keys_of(const Block& block) { return keys_of(block, block.data); }

[[gnu::always_inline]] static inline bool in_range(int64_t key, int64_t size) {
  return static_cast<std::uint64_t>(key) < static_cast<std::uint64_t>(size);
}

/// Without a branch, since the signs may be random.
[[gnu::always_inline]] static inline int64_t wrapped(int64_t key, int64_t wrap) { return key + ((key >> 63) & wrap); }

/// The destination of a wrapped key that is out of range. Below 0 it mirrors what it does above `size`.
[[gnu::noinline, maybe_unused]] static int64_t folded(int64_t key, int64_t size, int64_t wrap, Fold fold) {
  const int64_t below = fold == Fold::clamp || wrap != 0 ? key >> 63 : 0;
  const auto distance = static_cast<std::uint64_t>(key ^ below);
  const int64_t place =
      fold == Fold::modulo ? static_cast<int64_t>(distance % static_cast<std::uint64_t>(size)) : size - 1;
  return (place ^ below) + (size & below);
}

/// Turns a wrapped key into its destination, and returns false if it is to be skipped. `policy` is a Nest or a Keys.
template <class Policy>
[[gnu::always_inline]] static inline bool settle(int64_t& key, int64_t size, const Policy& policy) {
  if (compiler::likely(in_range(key, size))) return true;
  if (compiler::likely(policy.fold == Fold::none)) return false;
  key = folded(key, size, policy.wrap, policy.fold);
  return true;
}

/// The same for a key as it was passed, which is most often valid.
template <class Policy>
[[gnu::always_inline]] static inline bool resolve(int64_t& key, int64_t size, const Policy& policy) {
  return compiler::likely(in_range(key, size)) || settle(key = wrapped(key, policy.wrap), size, policy);
}

/// The destination of key `i`, or -1 if it is to be skipped.
template <class Index = AnyIndex>
[[gnu::always_inline]] static inline int64_t destination_at(const Keys& keys, int64_t i) {
  int64_t key = wrapped(key_at<Index>(keys, i), keys.wrap);
  return settle(key, keys.size, keys) ? key : -1;
}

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
inline constexpr int64_t keys_at_once = 4;

/// Where one key is negative or out of range, more are likely to follow, so this many then go one by one.
inline constexpr int64_t careful_keys = 512;

[[gnu::always_inline]] static inline bool all_in_range(const int64_t (&key)[keys_at_once], int64_t size) {
#pragma GCC unroll 4
  for (const int64_t one : key) {
    compiler::keep_branches_apart();  // four predicted branches, and not a chain of maxima before one
    if (!compiler::likely(in_range(one, size))) return false;
  }
  return true;
}

/// Loads `keys_at_once` keys as they are, and moves `keys` past them.
template <class Index>
[[gnu::always_inline]] static inline void take_keys(int64_t (&key)[keys_at_once], const std::byte*& keys,
                                                    int64_t step) {
#pragma GCC unroll 2
  for (int64_t i = 0; i < keys_at_once; i += 2, advance(keys, 2 * step)) {
    key[i] = load_key<Index>(keys);
    key[i + 1] = load_key<Index>(keys + step);
  }
}

[[gnu::always_inline]] static inline void wrap_keys(int64_t (&key)[keys_at_once], int64_t wrap) {
#pragma GCC unroll 4
  for (int64_t& one : key) one = wrapped(one, wrap);
}

/// Loads `keys_at_once` keys, and returns false if one is negative or out of range.
template <class Index>
[[gnu::always_inline]] static inline bool load_keys(int64_t (&key)[keys_at_once], const std::byte* from, int64_t stride,
                                                    int64_t size) {
#pragma GCC unroll 4
  for (int64_t i = 0; i < keys_at_once; ++i) key[i] = load_key<Index>(from + i * stride);
  return all_in_range(key, size);
}

/// Calls body(position of the first, keys...) with `keys_at_once` keys or with one, as destinations. It returns
/// false if it skipped any.
template <class Index, class Body>
[[gnu::always_inline]] static inline bool for_each_few_keys(const Keys keys, int64_t count, Body body) {
  bool none_skipped = true;
  for (int64_t position = 0; position < count;) {
    if constexpr (!std::is_same_v<Index, AnyIndex>) {
      for (int64_t key[keys_at_once]; position + keys_at_once <= count; position += keys_at_once) {
        if (!load_keys<Index>(key, keys.data + position * keys.stride, keys.stride, keys.size)) break;
        body(position, key[0], key[1], key[2], key[3]);
      }
    }
    for (const int64_t end = count - position < careful_keys ? count : position + careful_keys; position < end;
         ++position) {
      if (int64_t key = wrapped(key_at<Index>(keys, position), keys.wrap); settle(key, keys.size, keys)) [[likely]] {
        body(position, key);
      } else {
        none_skipped = false;
      }
    }
  }
  return none_skipped;
}

/// The same, one by one: body(position, key).
template <class Index, class Body>
[[gnu::always_inline]] static inline bool for_each_key(const Keys& keys, int64_t count, Body body) {
  return for_each_few_keys<Index>(keys, count,
                                  [&](int64_t position, auto... key) TK_INLINE { (body(position++, key), ...); });
}

/// Takes the slots of several keys before it writes the first, for the reason given at `keys_at_once`.
template <class TakeSlot, class Place, class... Key>
[[gnu::always_inline]] static inline void place_keys(TakeSlot& take_slot, Place& place, int64_t first, Key... key) {
  const int64_t slots[] = {take_slot(key)...};
  int i = 0;
  ((place(slots[i], first + i, key), ++i), ...);
}

/// One pass of a counting sort: place(slot, position, key) for each key, where take_slot(key) says where it goes.
template <class Index, class TakeSlot, class Place>
[[gnu::always_inline]] static inline bool distribute(const Keys& keys, int64_t count, TakeSlot take_slot, Place place) {
  return for_each_few_keys<Index>(
      keys, count, [&](int64_t first, auto... key) TK_INLINE { place_keys(take_slot, place, first, key...); });
}

}  // namespace tk::kernels

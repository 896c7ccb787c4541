// The element types, and how each is widened to what it accumulates in and narrowed back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/intrinsics.hpp"

namespace tk::kernels::TK_ISA {

enum class Float16 : std::uint16_t {};
enum class BFloat16 : std::uint16_t {};
__extension__ using Int128 = __int128;

template <class T>
struct Complex {
  T real;
  T imag;
};

template <class T>
using Widened = std::conditional_t<std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>, float, T>;

/// Whether xsimd has batches of T.
template <class T>
inline constexpr bool has_lanes = std::is_arithmetic_v<T> && sizeof(T) <= 8;

/// Reads elements of type T as V, which is an accumulator or a batch of them.
template <class T, class V>
[[gnu::always_inline]] inline V load_widened(const std::byte* from) {
  if constexpr (std::is_same_v<T, Float16>) {
    return load_float16<V>(from);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    return half::widen_bfloat16<V>(load_extended<Ints<V>>(from));
  } else if constexpr (std::is_same_v<V, Int128>) {
    return load<T>(from);  // NOLINT(bugprone-signed-char-misuse): an int8 is a number
  } else {
    return load<V>(from);
  }
}

template <class T, class V>
[[gnu::always_inline]] inline void store_narrowed(std::byte* to, V value) {
  if constexpr (std::is_same_v<T, Float16>) {
    store_float16(to, value);
  } else if constexpr (std::is_same_v<T, BFloat16>) {
    store_truncated(to, half::narrow_bfloat16<Ints<V>>(value));
  } else if constexpr (std::is_same_v<V, Int128>) {
    store(to, static_cast<T>(value));
  } else {
    store(to, value);
  }
}

}  // namespace tk::kernels::TK_ISA

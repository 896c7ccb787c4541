// The extensions of GCC and Clang that tk uses, under names of its own. Another compiler would redefine them here.
// The functions are static and always inlined, so that no instruction set's copy reaches the linker.
#pragma once

#include <cstddef>
#include <cstdint>

#ifndef __SIZEOF_INT128__
#error "tk needs __int128, which GCC and Clang have for 64-bit targets and for WebAssembly"
#endif

/// Follows the parameters of a lambda, where [[gnu::always_inline]] would apply to its type.
#define TK_INLINE __attribute__((always_inline))

/// Has a printf format checked. To MinGW plain `printf` means Microsoft's, though C++ code calls a standard one.
#if defined(__MINGW32__) && !defined(__clang__)
#define TK_PRINTF(position) [[gnu::format(gnu_printf, position, (position) + 1)]]
#else
#define TK_PRINTF(position) [[gnu::format(printf, position, (position) + 1)]]
#endif

namespace tk::compiler {

__extension__ using Int128 = __int128;

// Each of these stores the result, and returns whether the exact one does not fit the type of `result`.
template <class A, class B, class Result>
[[gnu::always_inline]] static constexpr bool add_overflows(A a, B b, Result& result) {
  return __builtin_add_overflow(a, b, &result);
}
template <class A, class B, class Result>
[[gnu::always_inline]] static constexpr bool subtract_overflows(A a, B b, Result& result) {
  return __builtin_sub_overflow(a, b, &result);
}
template <class A, class B, class Result>
[[gnu::always_inline]] static constexpr bool multiply_overflows(A a, B b, Result& result) {
  return __builtin_mul_overflow(a, b, &result);
}

/// It becomes plain loads and stores for a constant size, even under a host's -fno-builtin.
[[gnu::always_inline]] static inline void memcpy(void* to, const void* from, std::size_t bytes) {
  __builtin_memcpy(to, from, bytes);
}

[[gnu::always_inline]] static inline int popcount(std::uint64_t bits) { return __builtin_popcountll(bits); }
/// `bits` is not 0.
[[gnu::always_inline]] static inline int countr_zero(std::uint64_t bits) { return __builtin_ctzll(bits); }

/// No address makes it fault. A line that another core has read comes twice, unless it is asked for `to_write`.
template <bool to_write = false>
[[gnu::always_inline]] static inline void prefetch(const void* address) {
  __builtin_prefetch(address, int{to_write});
  asm volatile("");  // or GCC takes a function that only prefetches to have no effect, and drops the calls to it
}

[[gnu::always_inline]] static inline bool likely(bool condition) { return __builtin_expect(condition, true); }

/// Leaves `value` as it is, and has the optimiser forget what it knew of it.
template <class T>
[[gnu::always_inline]] static inline void forget(T& value) {
  asm("" : "+r"(value));
}

/// Keeps the branches before and after it from being merged.
[[gnu::always_inline]] static inline void keep_branches_apart() { asm volatile(""); }

}  // namespace tk::compiler

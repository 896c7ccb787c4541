// Between vectors and bit masks, which xsimd 8 cannot do. Bit i stands for lane i.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/intrinsics.hpp"

namespace tk::kernels::TK_ISA {

/// Which of `bytes` bytes, 16 or `vector_bytes`, are not 0.
template <int bytes>
[[gnu::always_inline]] inline std::uint64_t nonzero_bytes(const std::byte* from) {
  const auto v = load<Batch<std::uint8_t, bytes>>(from);
#if defined(__SSE2__)
  if constexpr (bytes == 16) return static_cast<std::uint16_t>(~_mm_movemask_epi8(_mm_cmpeq_epi8(v, decltype(v)(0))));
  if constexpr (bytes == 32)
    return static_cast<std::uint32_t>(~_mm256_movemask_epi8(_mm256_cmpeq_epi8(v, decltype(v)(0))));
  if constexpr (bytes == 64) return _mm512_test_epi8_mask(v, v);
#elif defined(__wasm_simd128__)
  return wasm_i8x16_bitmask(wasm_i8x16_ne(v, wasm_i8x16_splat(0)));
#else
  const uint8x16_t bits = vandq_u8(vtstq_u8(v, v), vreinterpretq_u8_u64(vdupq_n_u64(0x8040201008040201)));
  return vaddv_u8(vget_low_u8(bits)) | std::uint64_t{vaddv_u8(vget_high_u8(bits))} << 8;
#endif
}

/// Stores the marked lanes, of `size` bytes each. Without AVX-512, the others are read and written back.
template <int size>
[[gnu::always_inline]] inline void store_marked(std::byte* to, Batch<std::uint8_t> values, std::uint64_t marks) {
#if defined(__AVX512BW__)
  if constexpr (size == 1) _mm512_mask_storeu_epi8(to, marks, values);
  if constexpr (size == 2) _mm512_mask_storeu_epi16(to, static_cast<__mmask32>(marks), values);
  if constexpr (size == 4) _mm512_mask_storeu_epi32(to, static_cast<__mmask16>(marks), values);
  if constexpr (size == 8) _mm512_mask_storeu_epi64(to, static_cast<__mmask8>(marks), values);
#else
  // Every lane gets the part of `marks` that holds its bit, and tests that. SSE2 compares no more than 32 bits.
  using Part = Unsigned<lesser(size, 4)>;
  constexpr int count = vector_bytes / sizeof(Part);
  using Parts = Vector<Part, count>;
  Parts spread = {};
  if constexpr (size == 1) {
    Vector<std::uint64_t, count / 8> words = {};
#pragma GCC unroll 4
    for (int i = 0; i < count / 8; ++i) words[i] = ((marks >> 8 * i) & 0xFF) * 0x0101010101010101;
    spread = __builtin_bit_cast(Parts, words);
  } else {
    spread += static_cast<Part>(marks);
  }
  Parts own_bit = {};
#pragma GCC unroll 32
  for (int i = 0; i < count; ++i) own_bit[i] = static_cast<Part>(1U << (i * sizeof(Part) / size % (8 * sizeof(Part))));
  const auto fresh = __builtin_bit_cast(Parts, Batch<std::uint8_t>::register_type(values));
  store(to, Parts((spread & own_bit) == 0 ? load<Parts>(to) : fresh));
#endif
}

template <int size>
inline constexpr bool can_expand = vector_bytes == 64 && (size == 4 || size == 8);

/// Stores consecutive elements in the marked lanes, and touches no others on either side.
template <int size>
[[gnu::always_inline]] inline void expand_marked([[maybe_unused]] std::byte* to, [[maybe_unused]] const std::byte* from,
                                                 [[maybe_unused]] std::uint64_t marks) {
#if defined(__AVX512BW__)
  const std::uint64_t first = (std::uint64_t{1} << compiler::popcount(marks)) - 1;
  if constexpr (size == 4) {
    store_marked<4>(to,
                    _mm512_maskz_expand_epi32(static_cast<__mmask16>(marks),
                                              _mm512_maskz_loadu_epi32(static_cast<__mmask16>(first), from)),
                    marks);
  } else {
    store_marked<8>(to,
                    _mm512_maskz_expand_epi64(static_cast<__mmask8>(marks),
                                              _mm512_maskz_loadu_epi64(static_cast<__mmask8>(first), from)),
                    marks);
  }
#endif
}

}  // namespace tk::kernels::TK_ISA

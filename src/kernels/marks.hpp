// Words with a bit for each element, and stores to the marked elements alone. xsimd 8 has neither.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/bytes.hpp"
#include "kernels/intrinsics.hpp"

namespace tk::kernels::TK_ISA {

/// Bit i says whether element i is marked.
using Marks = std::uint64_t;
inline constexpr int64_t marks_per_word = 64;

[[gnu::always_inline]] inline int64_t count_of(Marks marks) { return compiler::popcount(marks); }

/// The marks of the first `count` elements, from 1 to `marks_per_word`.
constexpr Marks first_marks(int64_t count) { return ~Marks{0} >> (marks_per_word - count); }

template <class Body>
[[gnu::always_inline]] inline void for_each_mark(Marks marks, Body body) {
  for (; marks != 0; marks &= marks - 1) body(int64_t{compiler::countr_zero(marks)});
}

/// Which of `bytes` bytes, 16 or `vector_bytes`, are not 0.
template <int bytes>
[[gnu::always_inline]] inline Marks nonzero_bytes(const std::byte* from) {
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

/// Which lanes of 32 bits are not 0.
[[gnu::always_inline]] inline Marks nonzero_lanes(Batch<std::uint32_t> v) {
#if defined(__AVX512BW__)
  return _mm512_test_epi32_mask(v, v);
#elif defined(__AVX2__)
  return 0xFF ^ _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(v, _mm256_setzero_si256())));
#elif defined(__SSE2__)
  return 0xF ^ _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpeq_epi32(v, _mm_setzero_si128())));
#elif defined(__wasm_simd128__)
  return wasm_i32x4_bitmask(wasm_i32x4_ne(v, wasm_i32x4_splat(0)));
#else
  return vaddvq_u32(vandq_u32(vtstq_u32(v, v), uint32x4_t{1, 2, 4, 8}));
#endif
}

/// Marks those of `count` values for which bits(V{}, offset) is not 0. V is T, or a batch where the values are
/// contiguous and have 32 bits.
template <class T, class Read>
[[gnu::always_inline]] inline Marks mark_nonzero(int64_t stride, int64_t count, Read bits) {
  Marks marks = 0;
  int64_t i = 0;
  if constexpr (sizeof(T) == sizeof(std::uint32_t)) {
    constexpr int64_t lanes = vector_bytes / sizeof(T);
    for (; stride == sizeof(T) && i + lanes <= count; i += lanes)
      marks |= nonzero_lanes(bits(Batch<std::uint32_t>{}, i * stride)) << i;
  }
  for (; i < count; ++i) marks |= Marks{bits(T{}, i * stride) != 0} << i;
  return marks;
}

[[gnu::noinline]] inline Marks mark_nonzero_counts(const std::byte* counts, int64_t stride, int64_t count) {
  return mark_nonzero<Count>(stride, count, [=]<class V>(V, int64_t offset) { return load<V>(counts + offset); });
}

/// Marks the pairs of elements, of `size` bytes each, whose bits differ.
template <int size>
[[gnu::always_inline]] inline Marks mark_differences(const std::byte* a, const std::byte* b, int64_t stride,
                                                     int64_t count) {
  if constexpr (size > 8) {
    return mark_differences<8>(a, b, stride, count) | mark_differences<size - 8>(a + 8, b + 8, stride, count);
  } else {
    return mark_nonzero<Unsigned<size>>(
        stride, count, [=]<class V>(V, int64_t offset) -> V { return load<V>(a + offset) ^ load<V>(b + offset); });
  }
}

/// Whether the processor can store some lanes of a vector cheaply. AVX2's masked stores are microcode on AMD's cores.
template <int size>
inline constexpr bool has_masked_stores = vector_bytes == 64 && size <= 8;

/// Copies the marked lanes, of `size` bytes each, and touches no others on either side. With `expands`, they get
/// consecutive elements. It needs `has_masked_stores`, and for that, lanes of 4 or 8 bytes.
template <int size, bool expands = false>
[[gnu::always_inline]] inline void copy_lanes([[maybe_unused]] std::byte* to, [[maybe_unused]] const std::byte* from,
                                              [[maybe_unused]] Marks marks) {
#if defined(__AVX512BW__)
  const Marks read = expands ? (Marks{1} << count_of(marks)) - 1 : marks;
  if constexpr (size == 1) _mm512_mask_storeu_epi8(to, marks, _mm512_maskz_loadu_epi8(read, from));
  if constexpr (size == 2) _mm512_mask_storeu_epi16(to, marks, _mm512_maskz_loadu_epi16(read, from));
  if constexpr (size == 4) {
    const __m512i values = _mm512_maskz_loadu_epi32(read, from);
    _mm512_mask_storeu_epi32(to, marks, expands ? _mm512_maskz_expand_epi32(marks, values) : values);
  }
  if constexpr (size == 8) {
    const __m512i values = _mm512_maskz_loadu_epi64(read, from);
    _mm512_mask_storeu_epi64(to, marks, expands ? _mm512_maskz_expand_epi64(marks, values) : values);
  }
#endif
}

/// Copies the marked elements, of `size` bytes each, and stores to no others. Marks that come in long runs are copied
/// run by run, with vectors.
template <int size>
[[gnu::noinline]] void store_marked(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                                    Marks marks) {
  constexpr int64_t shortest_mean_run = 12;  // a run ends in a branch that is hard to predict
  constexpr int64_t lanes = vector_bytes / size;
  if (to_stride == size && from_stride == size) {
    Marks firsts = marks & ~(marks << 1);
    if (count_of(marks) >= shortest_mean_run * count_of(firsts)) {
      for (Marks lasts = marks & ~(marks >> 1); firsts != 0; firsts &= firsts - 1, lasts &= lasts - 1) {
        write_span(to, int64_t{compiler::countr_zero(firsts)} * size,
                   (int64_t{compiler::countr_zero(lasts)} + 1) * size, Contiguous{from});
      }
      return;
    }
    if (has_masked_stores<size> && count_of(marks) > marks_per_word / lanes) {
      for (int64_t i = 0; i < marks_per_word; i += lanes) copy_lanes<size>(to + i * size, from + i * size, marks >> i);
      return;
    }
  }
  for_each_mark(marks, [=](int64_t i) { store(to + i * to_stride, load<ElementBits<size>>(from + i * from_stride)); });
}

}  // namespace tk::kernels::TK_ISA

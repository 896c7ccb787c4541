// The instruction set that this object file is compiled for, and the few operations that xsimd lacks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include <xsimd/xsimd.hpp>

#include "kernels/compiler.hpp"
#include "kernels/half.hpp"

namespace tk::kernels::TK_ISA {

/// The architecture for vectors of a size in bytes. Narrower ones than `vector_bytes` serve the tails of rows.
template <int bytes>
struct Arch;

// clang-format off
#if defined(__AVX2__)
template <> struct Arch<16> { using type = xsimd::sse4_2; };
template <> struct Arch<32> { using type = xsimd::avx2; };
template <> struct Arch<64> { using type = xsimd::avx512bw; };
#elif defined(__SSE2__)
template <> struct Arch<16> { using type = xsimd::sse2; };
#elif defined(__wasm_simd128__)
template <> struct Arch<16> { using type = xsimd::wasm; };
#elif defined(__aarch64__)
template <> struct Arch<16> { using type = xsimd::neon64; };
#else
#error "tk has kernels for x86-64, aarch64 and WebAssembly with SIMD"
#endif
// clang-format on

#if defined(__AVX512BW__)
inline constexpr int vector_bytes = 64;
#elif defined(__AVX2__)
inline constexpr int vector_bytes = 32;
#else
inline constexpr int vector_bytes = 16;
#endif

/// Whether these kernels serve only processors that lack AVX2, and so do without what costs much code.
#if defined(TK_HAS_AVX2) && !defined(__AVX2__)
inline constexpr bool is_fallback = true;
#else
inline constexpr bool is_fallback = false;
#endif

/// std::min is an inline function that the host may share.
constexpr std::int64_t lesser(std::int64_t a, std::int64_t b) { return b < a ? b : a; }

template <class T, int bytes = vector_bytes>
using Batch = xsimd::batch<T, typename Arch<bytes>::type>;

/// int32 lanes beside the float lanes of V, which is a batch or a scalar.
template <class V>
struct IntsOf {
  using type = Batch<std::int32_t, sizeof(V)>;
};
template <>
struct IntsOf<float> {
  using type = std::int32_t;
};
template <class V>
using Ints = typename IntsOf<V>::type;

/// Any type from any address: tensors are aligned to no more than their elements, and hold the host's types.
template <class T>
[[gnu::always_inline]] inline T load(const std::byte* from) {
  if constexpr (xsimd::is_batch<T>::value) {
    typename T::register_type value;
    compiler::memcpy(&value, from, sizeof(T));
    return value;
  } else {
    T value;
    compiler::memcpy(&value, from, sizeof(T));
    return value;
  }
}

template <class T>
[[gnu::always_inline]] inline void store(std::byte* to, const T& value) {
  if constexpr (xsimd::is_batch<T>::value) {
    const typename T::register_type raw = value;
    compiler::memcpy(to, &raw, sizeof(T));
  } else {
    compiler::memcpy(to, &value, sizeof(T));
  }
}

/// A true division. On NEON xsimd multiplies by an estimated reciprocal, so the compiler's own operator does it there.
template <class V>
[[gnu::always_inline]] inline V divide(const V& a, const V& b) {
#if defined(__aarch64__)
  if constexpr (xsimd::is_batch<V>::value) {
    return static_cast<typename V::register_type>(a) / static_cast<typename V::register_type>(b);
  }
#endif
  return a / b;
}

/// The compiler's own vectors, which unlike xsimd's may have any length and convert between widths.
template <class T, int lanes>
struct VectorOf {
  using type [[gnu::vector_size(lanes * sizeof(T))]] = T;
};
template <class T, int lanes>
using Vector = typename VectorOf<T, lanes>::type;

template <int bytes>
using Unsigned = std::conditional_t<
    bytes == 1, std::uint8_t,
    std::conditional_t<bytes == 2, std::uint16_t, std::conditional_t<bytes == 4, std::uint32_t, std::uint64_t>>>;

/// Up to eight bytes as the start of a 16-byte batch, whose other lanes are zero.
template <class V, int bytes>
[[gnu::always_inline]] inline V load_low(const std::byte* from) {
  return __builtin_bit_cast(typename V::register_type, Vector<std::uint64_t, 2>{load<Unsigned<bytes>>(from), 0});
}

template <int bytes, class V>
[[gnu::always_inline]] inline void store_low(std::byte* to, V value) {
  using Words = Vector<std::uint64_t, 2>;
  store(to, static_cast<Unsigned<bytes>>(__builtin_bit_cast(Words, typename V::register_type(value))[0]));
}

/// As many int32 as the floating-point batch V has lanes, each plus `addend`, and 1 in place of a sum of 0.
template <class V>
[[gnu::always_inline]] inline V load_divisors(const std::byte* from, std::int32_t addend) {
  using Lanes = Vector<typename V::value_type, V::size>;
  const auto sums = load<Vector<std::int32_t, V::size>>(from) + addend;
  return __builtin_bit_cast(typename V::register_type, __builtin_convertvector(sums - (sums == 0), Lanes));
}

/// Stores around the caches, to an aligned address. `end_streaming` must follow before another thread reads.
inline void stream(std::byte* to, Batch<std::uint8_t> value) {
#if defined(__AVX512BW__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), value);
#elif defined(__AVX2__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), value);
#elif defined(__SSE2__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), value);
#else
  store(to, value);  // Arm cores notice whole-line writes by themselves, and WebAssembly has no such store
#endif
}

inline void end_streaming() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

#if defined(__SSE2__)

/// The 16-bit elements for the lanes of V, in an integer register.
template <class V>
auto load_halves(const std::byte* from) {
  if constexpr (sizeof(V) == 4) return _mm_cvtsi32_si128(load<std::uint16_t>(from));
  if constexpr (sizeof(V) == 16) return _mm_cvtsi64_si128(load<std::int64_t>(from));
  if constexpr (sizeof(V) > 16) return load<Batch<std::uint16_t, sizeof(V) / 2>>(from);
}

#endif

/// Zero-extends 16-bit elements to the lanes of I.
template <class I>
I load_extended(const std::byte* from) {
  if constexpr (sizeof(I) == 4) return load<std::uint16_t>(from);
#if defined(__SSE2__)
  if constexpr (sizeof(I) == 16) return _mm_unpacklo_epi16(load_halves<I>(from), _mm_setzero_si128());
  if constexpr (sizeof(I) == 32) return _mm256_cvtepu16_epi32(load_halves<I>(from));
  if constexpr (sizeof(I) == 64) return _mm512_cvtepu16_epi32(load_halves<I>(from));
#elif defined(__wasm_simd128__)
  if constexpr (sizeof(I) == 16) return wasm_u32x4_load16x4(from);
#else
  if constexpr (sizeof(I) == 16) return vreinterpretq_s32_u32(vmovl_u16(load<uint16x4_t>(from)));
#endif
}

/// Stores the low 16 bits of lanes whose high bits are zero.
template <class I>
void store_truncated(std::byte* to, I lanes) {
  if constexpr (sizeof(I) == 4) store(to, static_cast<std::uint16_t>(lanes));
#if defined(__SSE2__)
  if constexpr (sizeof(I) == 16) {
    const I sign_extended = (lanes << 16) >> 16;  // SSE2 packs with signed saturation only
    store(to, _mm_cvtsi128_si64(_mm_packs_epi32(sign_extended, sign_extended)));
  }
  if constexpr (sizeof(I) == 32) {
    store(to, _mm_packus_epi32(_mm256_castsi256_si128(lanes), _mm256_extracti128_si256(lanes, 1)));
  }
  if constexpr (sizeof(I) == 64) store(to, _mm512_cvtepi32_epi16(lanes));
#elif defined(__wasm_simd128__)
  if constexpr (sizeof(I) == 16) wasm_v128_store64_lane(to, wasm_u16x8_narrow_i32x4(lanes, lanes), 0);
#else
  if constexpr (sizeof(I) == 16) store(to, vmovn_s32(lanes));
#endif
}

template <class V>
V load_float16(const std::byte* from) {
#if defined(__F16C__)
  if constexpr (sizeof(V) == 4) return _mm_cvtss_f32(_mm_cvtph_ps(load_halves<V>(from)));
  if constexpr (sizeof(V) == 16) return _mm_cvtph_ps(load_halves<V>(from));
  if constexpr (sizeof(V) == 32) return _mm256_cvtph_ps(load_halves<V>(from));
  if constexpr (sizeof(V) == 64) return _mm512_cvtph_ps(load_halves<V>(from));
#else
  return half::widen_float16<V>(load_extended<Ints<V>>(from));
#endif
}

template <class V>
void store_float16(std::byte* to, V value) {
#if defined(__F16C__)
  constexpr int nearest = _MM_FROUND_TO_NEAREST_INT;
  if constexpr (sizeof(V) == 4) store_truncated(to, _mm_cvtsi128_si32(_mm_cvtps_ph(_mm_set_ss(value), nearest)));
  if constexpr (sizeof(V) == 16) store(to, _mm_cvtsi128_si64(_mm_cvtps_ph(value, nearest)));
  if constexpr (sizeof(V) == 32) {
    __m128i halves = _mm256_cvtps_ph(value, nearest);
    asm("" : "+x"(halves));  // the form that stores by itself takes twice as long on a Zen 3
    store(to, halves);
  }
  if constexpr (sizeof(V) == 64) store(to, _mm512_cvtps_ph(value, nearest));
#else
  store_truncated(to, half::narrow_float16<Ints<V>>(value));
#endif
}

}  // namespace tk::kernels::TK_ISA

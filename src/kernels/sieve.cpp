// Keys as vectors of int32: keeping those in a range without a branch, and turning them into offsets.
#include <cstddef>
#include <cstdint>

#include "kernels/intrinsics.hpp"
#include "kernels/keys.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

using std::int32_t;
using std::uint32_t;

constexpr int64_t word = sizeof(int32_t);

// Only AVX2 has the shuffle that packs chosen lanes. Elsewhere the scalar tails do it all.
#if defined(__AVX2__)

constexpr int lanes = 8;
using Ints8 = Vector<int32_t, lanes>;
using Words8 = Vector<uint32_t, lanes>;

/// For each set of lanes, their numbers in rising order.
constexpr struct Packings {
  std::uint8_t of[1 << lanes][lanes] = {};

  constexpr Packings() {
    for (int set = 0; set < 1 << lanes; ++set) {
      for (int lane = 0, kept = 0; lane < lanes; ++lane) {
        if ((set >> lane & 1) != 0) of[set][kept++] = static_cast<std::uint8_t>(lane);
      }
    }
  }
} packings;

/// The same set of four lanes, as pairs of lanes half as wide.
constexpr std::uint8_t doubled[] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                    0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};

/// Moves a set of lanes to the front.
[[gnu::always_inline]] inline __m256i pack(__m256i all, unsigned set) {
  return _mm256_permutevar8x32_epi32(all, _mm256_cvtepu8_epi32(_mm_loadu_si64(packings.of[set])));
}

/// Wrapped keys. One that does not fit int32 becomes -1.
template <class Index>
[[gnu::always_inline]] inline Ints8 load_wrapped(const std::byte* from, int32_t wrap) {
  if constexpr (sizeof(Index) == word) {
    const auto keys = load<Ints8>(from);
    return keys + ((keys >> 31) & wrap);
  } else {
    const auto a = load<__m256>(from);
    const auto b = load<__m256>(from + sizeof(a));
    const auto low = __builtin_bit_cast(Ints8, _mm256_shuffle_ps(a, b, 0x88));
    const auto high = __builtin_bit_cast(Ints8, _mm256_shuffle_ps(a, b, 0xdd));
    const Ints8 keys = (low + ((low >> 31) & wrap)) | (high != low >> 31);
    return __builtin_bit_cast(Ints8, _mm256_permute4x64_epi64(__builtin_bit_cast(__m256i, keys), 0xd8));
  }
}

[[gnu::always_inline]] inline unsigned set_lanes(Ints8 mask) {
  return _mm256_movemask_ps(__builtin_bit_cast(__m256, mask));
}

#else
constexpr int lanes = 1;
#endif

template <class Index, class Tag, bool scales>
int64_t sieve_as(const Keys keys, int64_t count, const Sieve sieve) {
  constexpr int64_t tag_bytes = sizeof(Tag);
  auto* const numbers = reinterpret_cast<std::byte*>(sieve.numbers);
  const auto scale = static_cast<uint32_t>(sieve.scale);  // the product of a key that is not kept may overflow
  int64_t kept = 0;
  int64_t i = 0;
#if defined(__AVX2__)
  for (; i + lanes <= count; i += lanes) {
    const Ints8 key = load_wrapped<Index>(keys.data + i * int64_t{sizeof(Index)}, static_cast<int32_t>(keys.wrap));
    const unsigned set = set_lanes((key > sieve.first - 1) & (key < sieve.end));
    auto number = __builtin_bit_cast(Words8, key);
    if constexpr (scales) {
      number = number * scale + load<Words8>(reinterpret_cast<const std::byte*>(sieve.addends + i)) +
               static_cast<uint32_t>(sieve.base);
    }
    store(numbers + kept * word, pack(__builtin_bit_cast(__m256i, number), set));
    const std::byte* const tags = sieve.tags + i * tag_bytes;
    if constexpr (tag_bytes == word) {
      store(sieve.kept_tags + kept * word, pack(load<__m256i>(tags), set));
    } else {
      store(sieve.kept_tags + kept * tag_bytes, pack(load<__m256i>(tags), doubled[set & 0xf]));
      store(sieve.kept_tags + (kept + compiler::popcount(set & 0xf)) * tag_bytes,
            pack(load<__m256i>(tags + sizeof(__m256i)), doubled[set >> 4]));
    }
    kept += compiler::popcount(set);
  }
#endif
  // Each is written, and the next replaces one that is not kept.
  for (; i < count; ++i) {
    const int64_t key = wrapped(load_key<Index>(keys.data + i * int64_t{sizeof(Index)}), keys.wrap);
    auto number = static_cast<uint32_t>(key);
    if constexpr (scales) number = number * scale + static_cast<uint32_t>(sieve.addends[i] + sieve.base);
    store(numbers + kept * word, number);
    store(sieve.kept_tags + kept * tag_bytes, load<Tag>(sieve.tags + i * tag_bytes));
    kept += int64_t{key >= sieve.first} & int64_t{key < sieve.end};
  }
  return kept;
}

int64_t sieve(const Keys& keys, int64_t count, const Sieve& sieve) {
  return with_common_index(keys.type, [&]<class Index>(Index) {
    const auto with_tag = [&]<class Tag>(Tag) {
      return sieve.addends != nullptr ? sieve_as<Index, Tag, true>(keys, count, sieve)
                                      : sieve_as<Index, Tag, false>(keys, count, sieve);
    };
    return sieve.has_wide_tags ? with_tag(std::uint64_t{}) : with_tag(uint32_t{});
  });
}

void spread(const int32_t* numbers, int64_t count, int64_t stride, int64_t base, int64_t* offsets) {
  int64_t i = 0;
#if defined(__AVX2__)
  for (; stride == static_cast<int32_t>(stride) && i + 4 <= count; i += 4) {
    const __m256i wide = _mm256_cvtepi32_epi64(load<__m128i>(reinterpret_cast<const std::byte*>(numbers + i)));
    store(reinterpret_cast<std::byte*>(offsets + i), _mm256_mul_epi32(wide, _mm256_set1_epi64x(stride)) + base);
  }
#endif
  for (; i < count; ++i) offsets[i] = base + numbers[i] * stride;
}

template <class Index>
bool add_weighted_as(const Keys keys, int64_t count, uint32_t weight, std::byte* sums) {
  bool all_in_range = true;
  int64_t i = 0;
#if defined(__AVX2__)
  Ints8 outside = {};  // in its sign bits
  for (; i + lanes <= count; i += lanes) {
    const Ints8 key = load_wrapped<Index>(keys.data + i * int64_t{sizeof(Index)}, static_cast<int32_t>(keys.wrap));
    outside |= key | (key > static_cast<int32_t>(keys.size - 1));
    store(sums + i * word, Words8(load<Words8>(sums + i * word) + __builtin_bit_cast(Words8, key) * weight));
  }
  all_in_range = set_lanes(outside) == 0;
#endif
  for (; i < count; ++i) {
    const int64_t key = wrapped(load_key<Index>(keys.data + i * int64_t{sizeof(Index)}), keys.wrap);
    all_in_range &= in_range(key, keys.size);
    store(sums + i * word, load<uint32_t>(sums + i * word) + static_cast<uint32_t>(key) * weight);
  }
  return all_in_range;
}

bool add_weighted(const Keys& keys, int64_t count, int32_t weight, int32_t* sums) {
  return with_common_index(keys.type, [&]<class Index>(Index) {
    return add_weighted_as<Index>(keys, count, static_cast<uint32_t>(weight), reinterpret_cast<std::byte*>(sums));
  });
}

}  // namespace

constinit const KeyKernels key_kernels = {lanes, sieve, spread, add_weighted};

}  // namespace tk::kernels::TK_ISA

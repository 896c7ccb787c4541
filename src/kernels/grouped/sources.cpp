// Looking through the sources that a plan is to be made with. A recommender makes one for each batch.
#include <cstddef>
#include <cstdint>

#include "kernels/grouped/vectors.hpp"
#include "kernels/keys.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

using std::int32_t;

/// An int64 that fits int32 has an upper half of 0 or -1, which changes neither the highest nor the signs. So both
/// types are read as int32.
template <class Index>
SourceSurvey survey_as(const std::byte* sources, int64_t count) {
  using Words = Vector<int32_t, vector_bytes / 4>;
  using Pairs = Vector<std::uint64_t, vector_bytes / 8>;
  const auto higher = [](auto a, auto b) { return a > b ? a : b; };
  const auto either = [](auto a, auto b) { return a | b; };
  Words highest = splat<Words>(-1);
  Words signs = {};
  Pairs excess = {};
  const auto see = [&](Words first, Words second) TK_INLINE {
    highest = higher(highest, higher(first, second));
    signs |= first | second;
    if constexpr (sizeof(Index) == 8)
      excess |= (__builtin_bit_cast(Pairs, first) + 0x80000000) | (__builtin_bit_cast(Pairs, second) + 0x80000000);
  };
  constexpr int64_t both = int64_t{2} * vector_bytes;
  const int64_t bytes = count * int64_t{sizeof(Index)};
  int64_t at = 0;
  for (; at + both <= bytes; at += both) see(load<Words>(sources + at), load<Words>(sources + at + vector_bytes));
  for (; at < bytes; at += sizeof(Index)) {
    const auto each =
        __builtin_bit_cast(Words, splat<Vector<Index, vector_bytes / sizeof(Index)>>(load<Index>(sources + at)));
    see(each, each);
  }
  return {.slices = int64_t{fold_to<1>(highest, higher)} + 1,
          .has_negatives = fold_to<1>(signs, either) < 0,
          .all_fit = fold_to<1>(excess, either) >> 32 == 0};
}

SourceSurvey survey(const Keys& sources, int64_t count) {
  return with_common_index(sources.type, [&]<class Index>(Index) { return survey_as<Index>(sources.data, count); });
}

}  // namespace

constinit const SourceKernels source_kernels = {survey};

}  // namespace tk::kernels::TK_ISA

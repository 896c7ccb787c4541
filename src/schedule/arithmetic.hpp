#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace tk::schedule {

using std::int64_t;

constexpr int64_t divide_up(int64_t a, int64_t b) { return a / b + static_cast<int64_t>(a % b != 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return divide_up(a, multiple) * multiple; }

/// For sizes that are compared or allocated. It saturates where no allocation succeeds and a few sums still fit.
template <class... Factors>
constexpr int64_t product(int64_t first, Factors... others) {
  constexpr int64_t most = std::numeric_limits<int64_t>::max() / 16;
  const bool overflow = (... || __builtin_mul_overflow(first, others, &first));
  return overflow ? most : std::min(first, most);
}

struct Range {
  int64_t begin;
  int64_t end;

  [[nodiscard]] constexpr int64_t size() const { return end - begin; }
};

/// Part `part` of `total` things dealt evenly, in order, into `parts`.
constexpr Range share(int64_t total, int64_t parts, int64_t part) {
  if (parts == 1) return {part * total, total};
  const int64_t each = total / parts;
  const int64_t extra = total % parts;
  const int64_t begin = part * each + std::min(part, extra);
  return {begin, begin + each + static_cast<int64_t>(part < extra)};
}

/// The same for things of unequal weight, given the weight before each of them and, last, the total.
inline Range weighted_share(const int64_t* weight_before, int64_t things, int64_t parts, int64_t part) {
  const auto cut = [&](int64_t p) -> int64_t {
    if (p == 0 || p == parts) return p == 0 ? 0 : things;
    const int64_t ideal = share(weight_before[things], parts, p).begin;
    const int64_t after = std::lower_bound(weight_before, weight_before + things, ideal) - weight_before;
    return after > 0 && ideal - weight_before[after - 1] < weight_before[after] - ideal ? after - 1 : after;
  };
  return {cut(part), cut(part + 1)};
}

}  // namespace tk::schedule

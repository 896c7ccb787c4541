#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "kernels/compiler.hpp"

namespace tk::runtime {

using std::int64_t;

constexpr int64_t divide_up(int64_t a, int64_t b) { return a / b + static_cast<int64_t>(a % b != 0); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return divide_up(a, multiple) * multiple; }

/// No allocation of this size succeeds, and a sum of a few still fits.
inline constexpr int64_t most_bytes = std::numeric_limits<int64_t>::max() / 16;

/// For sizes that are compared or allocated. It saturates at `most_bytes`.
template <class... Factors>
constexpr int64_t product(int64_t first, Factors... others) {
  const bool overflow = (... || compiler::multiply_overflows(first, others, first));
  return overflow ? most_bytes : std::min(first, most_bytes);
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

/// Cuts `range`, counted through lines of `length` laid end to end, at the ends of lines: visit(line, part of it).
template <class Visit>
void for_each_line(Range range, int64_t length, Visit visit) {
  int64_t line = range.begin == 0 ? 0 : range.begin / length;
  for (int64_t start = line * length; std::max(start, range.begin) < range.end; start += length, ++line) {
    visit(line, Range{std::max(range.begin - start, int64_t{0}), std::min(range.end - start, length)});
  }
}

/// The first position in `range` for which `before` fails.
template <class Before>
int64_t bisect(Range range, Before before) {
  while (range.size() > 0) {
    const int64_t middle = range.begin + range.size() / 2;
    range = before(middle) ? Range{middle + 1, range.end} : Range{range.begin, middle};
  }
  return range.begin;
}

/// `share` for things of unequal weight, given the weight before each of them and, last, the total.
inline Range weighted_share(const int64_t* weight_before, int64_t things, int64_t parts, int64_t part) {
  const auto cut = [&](int64_t p) -> int64_t {
    if (p == 0 || p == parts) return p == 0 ? 0 : things;
    const int64_t ideal = share(weight_before[things], parts, p).begin;
    const int64_t after = std::lower_bound(weight_before, weight_before + things, ideal) - weight_before;
    return after > 0 && ideal - weight_before[after - 1] < weight_before[after] - ideal ? after - 1 : after;
  };
  return {cut(part), cut(part + 1)};
}

}  // namespace tk::runtime

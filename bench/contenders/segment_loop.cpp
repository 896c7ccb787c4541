#include "contenders/segment_loop.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace tk::bench {
namespace {

using Index = std::int64_t;

float largest_of(const float* first, const float* last) {
  constexpr std::ptrdiff_t lanes = 8;
  using Vector = float __attribute__((vector_size(lanes * sizeof(float))));
  if (last - first < lanes) return *std::max_element(first, last);
  Vector best;
  std::memcpy(&best, last - lanes, sizeof(best));  // the tail, which may overlap the rest
  for (Vector next; last - first > lanes; first += lanes) {
    std::memcpy(&next, first, sizeof(next));
    best = best > next ? best : next;
  }
  float largest = best[0];
  for (int lane = 1; lane < lanes; ++lane) largest = largest > best[lane] ? largest : best[lane];
  return largest;
}

}  // namespace

std::function<void()> segment_loop(const Problem& problem) {
  return [self = problem.self.data<float>(), src = problem.src.data<float>(), offsets = problem.offsets.data<Index>(),
          size = problem.self.size()] {
    for (Index i = 0; i < size; ++i) {
      if (offsets[i] < offsets[i + 1]) self[i] = largest_of(src + offsets[i], src + offsets[i + 1]);
    }
  };
}

}  // namespace tk::bench

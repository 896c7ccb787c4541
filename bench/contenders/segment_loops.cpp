#include "contenders/segment_loops.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include <Eigen/Core>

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

template <class T>
void aggregate_element(const Problem& problem, Index row, Index column, Index width) {
  const Reduce reduce = problem.workload.reduction.reduce;
  const Index* const offsets = problem.offsets.data<Index>();
  const Index* const sources = problem.sources.data<Index>();
  const T* const weights = problem.weights.data<T>();
  float total = 0;
  Index winner = -1;
  for (Index j = offsets[row]; j < offsets[row + 1]; ++j) {
    const Index source = sources != nullptr ? sources[j] : j;
    const auto update = static_cast<float>(problem.src.data<T>()[source * width + column]);
    if (reduce != Reduce::amax) {
      total += weights != nullptr ? update * static_cast<float>(weights[j]) : update;
    } else if (winner < 0 || update > total) {
      total = update;
      winner = source;
    }
  }
  if (reduce == Reduce::mean) total /= static_cast<float>(std::max<Index>(offsets[row + 1] - offsets[row], 1));
  problem.self.data<T>()[row * width + column] = static_cast<T>(total);
  if (problem.arg.data<Index>() != nullptr) problem.arg.data<Index>()[row * width + column] = winner;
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

std::function<void()> aggregate_loop(const Problem& problem) {
  const auto aggregate =
      problem.workload.dtype == DType::bfloat16 ? aggregate_element<Eigen::bfloat16> : aggregate_element<float>;
  return [=, &problem, size = problem.self.size(), width = volume(problem.self.view().shape(), 1)] {
    for (Index i = 0; i < size; ++i) aggregate(problem, i / width, i % width, width);
  };
}

}  // namespace tk::bench

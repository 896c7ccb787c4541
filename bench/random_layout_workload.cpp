// Seeded random calls of the operators that random_workload.cpp leaves out, on two to five axes in any order.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

#include "random.hpp"
#include "workload.hpp"

namespace tk::bench {
namespace {

using enum DType;
using enum Op;

/// About so many elements, dealt unevenly to the axes.
Shape draw_shape(std::int64_t elements, std::size_t rank, Random& random) {
  std::vector<double> weights(rank);
  for (double& weight : weights) weight = random.unit() + random.unit();
  const double total = std::reduce(weights.begin(), weights.end());
  Shape shape;
  for (const double weight : weights)
    shape.push_back(std::max<std::int64_t>(std::llround(std::pow(elements, weight / total)), 2));
  return shape;
}

/// Row-major half of the time, and otherwise with the channels last, or shuffled.
Shape draw_order(std::size_t rank, Random& random) {
  Shape order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (random.chance(0.5)) {
    if (random.chance(0.5)) {
      const auto channels = order.begin() + (rank > 2 ? 1 : 0);
      std::rotate(channels, channels + 1, order.end());
    } else {
      for (auto last = order.begin() + 1; last != order.end(); ++last)
        std::iter_swap(last, order.begin() + random.below(last - order.begin() + 1));
    }
  }
  return std::is_sorted(order.begin(), order.end()) ? Shape{} : order;
}

/// Rows, as in a graph network or a padded batch.
Workload draw_rows(Op op, Random& random) {
  const auto width = random.one_of<std::int64_t>({4, 8, 16, 32, 64, random.scale(2, 200)});
  const std::int64_t count = random.scale(20'000, 8'000'000) / width;
  const Shape shape = {std::max<std::int64_t>(count / random.scale(2, 1000), 2), width};
  if (op == scatter_arg_reduce)
    return {op, shape, {0, count, random.one_of({Keys::uniform, Keys::skewed})}, {Reduce::amax, false}};
  return {op, shape, {.count = count, .keys = Keys::padded, .policy = IndexPolicy::drop}};
}

}  // namespace

Workload random_layout_workload(std::uint64_t seed, std::uint64_t number) {
  Random random(Random(~seed).bits() + number);
  if (random.chance(0.16)) return draw_rows(random.one_of({scatter_arg_reduce, index_reduce}), random);

  Workload call;
  call.op = random.one_of({copy, fill, index_select, index_copy, index_reduce, index_fill, index_get, index_get,
                           index_put_reduce, masked_fill, masked_scatter});
  const auto rank = random.one_of<std::size_t>({2, 2, 3, 4, 4, 5});
  call.shape = draw_shape(random.scale(50'000, 6'000'000), rank, random);
  call.layout.order = draw_order(rank, random);
  call.dtype = random.one_of({float32, float32, float32, float64, int64});
  if (!reduces(call.op) && random.chance(0.3)) call.dtype = random.one_of({float16, uint8});
  if (call.op == masked_fill || call.op == masked_scatter)
    call.marks = random.one_of({Marks::one_percent, Marks::half});
  if (call.op == copy || call.op == fill || call.marks != Marks::none) return call;

  Indexing& indexing = call.indexing;
  if (call.op == index_get && random.chance(0.5)) {
    indexing = {.dim = 1, .form = Form::batched};
  } else if (call.op == index_get || call.op == index_put_reduce) {
    indexing.form = Form::pair;
  } else {
    indexing.dim = static_cast<int>(random.below(std::ssize(call.shape)));
  }
  const std::int64_t size =
      call.shape[static_cast<std::size_t>(indexing.dim)] * (indexing.form == Form::pair ? call.shape[1] : 1);
  indexing.count = random.scale(size / 8 + 1, size);
  indexing.keys = call.op == index_copy ? Keys::unique : random.one_of({Keys::uniform, Keys::skewed, Keys::unique});
  return call;
}

}  // namespace tk::bench

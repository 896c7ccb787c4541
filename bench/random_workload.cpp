// Seeded random calls. Each is drawn as [outer, size, inner], and then given up to five axes.
#include <algorithm>
#include <cstddef>

#include "random.hpp"
#include "workload.hpp"

namespace tk::bench {
namespace {

using enum DType;
using enum Op;

constexpr std::int64_t fewest_updates = 20'000;
constexpr std::int64_t most_updates = 8'000'000;
constexpr std::int64_t most_elements = 30'000'000;

/// Appends the axes of about `extent` elements: none for 1, and otherwise one or two.
void append_axes(Shape& shape, std::int64_t extent, Random& random) {
  if (extent >= 4 && random.chance(0.3)) {
    shape.push_back(random.scale(2, extent / 2));
    extent /= shape.back();
  }
  if (extent > 1) shape.push_back(extent);
}

void draw_shape(Workload& call, Random& random) {
  const std::int64_t updates = random.scale(fewest_updates, most_updates);
  const auto inner = random.one_of<std::int64_t>(
      {1, 1, 1, random.scale(2, 12), random.scale(12, 96), random.scale(96, 1024), 16 << random.below(5)});
  const std::int64_t most_planes = updates / inner / 2;
  const auto outer = random.one_of<std::int64_t>(
      {1, 1, random.scale(2, std::min<std::int64_t>(64, most_planes)), random.scale(2, most_planes)});
  const std::int64_t count = updates / inner / outer;
  // A permutation's size, many updates to a destination, or many destinations to an update.
  const std::int64_t size =
      random.one_of({count, random.scale(count / 256 + 2, count), random.scale(count, 16 * count)});

  append_axes(call.shape, outer, random);
  call.indexing.dim = static_cast<int>(call.shape.size());
  call.indexing.count = count;
  call.shape.push_back(std::min(size, most_elements / inner / outer));
  append_axes(call.shape, inner, random);
}

void draw_layout(Workload& call, Random& random) {
  const auto after_dim = static_cast<std::size_t>(call.indexing.dim) + 1;
  if (random.chance(0.1)) {
    if (call.shape.size() == after_dim) call.shape.push_back(1);  // one column of a matrix
    call.layout.within = call.shape;
    call.layout.within[after_dim] += random.scale(1, 3);
  } else if (random.chance(0.1)) {
    call.layout.transposed = call.shape.size() > after_dim;
  }
}

Op slice_operator(Op op) {
  if (op == scatter_reduce) return index_reduce;
  if (op == scatter) return index_copy;
  return op == gather ? index_select : index_fill;
}

}  // namespace

Workload random_workload(std::uint64_t seed, std::uint64_t number) {
  using enum Form;
  using enum Keys;
  using enum Reduce;
  Random random(Random(seed).bits() + number);
  Workload call;
  draw_shape(call, random);
  draw_layout(call, random);

  call.op = random.chance(0.55) ? scatter_reduce : random.one_of({scatter, scatter, gather, gather, scatter_value});
  call.dtype = random.chance(0.55) ? float32 : random.one_of({float64, float16, bfloat16, int32, int64, uint8});
  if (reduces(call.op)) {
    call.reduction = {random.one_of({sum, sum, sum, prod, mean, amax, amin}), random.chance(0.5)};
    // PyTorch's integer mean overflows, so it is not the same call.
    const bool integer = call.dtype == int32 || call.dtype == int64 || call.dtype == uint8;
    if (call.reduction.reduce == mean && integer) call.dtype = float32;
  }

  Indexing& indexing = call.indexing;
  indexing.dtype = random.chance(0.25) ? int32 : int64;
  indexing.form = random.one_of({slice, slice, slice, batched, dense_slice, element, element});
  indexing.keys = random.one_of({uniform, uniform, unique, sorted, skewed, runs});
  const std::int64_t size = call.shape[static_cast<std::size_t>(indexing.dim)];
  if (indexing.keys == unique && size < indexing.count) indexing.keys = uniform;
  if (indexing.form == slice && random.chance(0.5)) call.op = slice_operator(call.op);
  return call;
}

}  // namespace tk::bench

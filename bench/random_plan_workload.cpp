// Seeded random calls on a plan from offsets, with the shapes of graph networks and embedding bags.
#include <algorithm>
#include <array>

#include "random.hpp"
#include "workload.hpp"

namespace tk::bench {
namespace {

using enum Aggregation;
using enum Op;

constexpr std::int64_t fewest_elements = 200'000;
constexpr std::int64_t most_elements = 32'000'000;
constexpr std::int64_t most_edges = 2'000'000;

struct Kind {
  const char* name;
  Op op;
  Reduce reduce = Reduce::sum;
  Aggregation aggregation = plain;
};

constexpr std::array kinds{
    Kind{"sum", plan_aggregate},
    Kind{"mean", plan_aggregate, Reduce::mean},
    Kind{"weight-per-edge", plan_aggregate, Reduce::sum, weighted},
    Kind{"weight-per-head", plan_aggregate, Reduce::sum, weighted_by_head},
    Kind{"weight-per-channel", plan_aggregate, Reduce::sum, weighted_by_channel},
    Kind{"amax", plan_aggregate, Reduce::amax},
    Kind{"amax-with-arg", plan_aggregate, Reduce::amax, with_arg},
    Kind{"bags", plan_aggregate, Reduce::sum, with_planning},
    Kind{"dot", plan_dot},
    Kind{"softmax", plan_softmax},
};

/// The shape of one slice.
Shape draw_row(const Kind& kind, Random& random) {
  const auto heads = random.one_of<std::int64_t>({2, 3, 4, 8});
  if (kind.op == plan_softmax) return {random.one_of<std::int64_t>({1, heads, heads})};
  if (kind.aggregation == weighted_by_head || (kind.op == plan_dot && random.chance(0.5)))
    return {heads, random.one_of<std::int64_t>({8 << random.below(4), random.scale(4, 64)})};
  return {random.one_of<std::int64_t>({16 << random.below(5), random.scale(4, 256)})};
}

}  // namespace

const char* plan_kind(std::uint64_t number) { return kinds[number % kinds.size()].name; }

Workload random_plan_workload(std::uint64_t seed, std::uint64_t number) {
  const Kind& kind = kinds[number % kinds.size()];
  Random random(~Random(seed).bits() + number);
  Shape shape = draw_row(kind, random);
  const std::int64_t width = shape.front() * (shape.size() > 1 ? shape.back() : 1);
  const std::int64_t edges = random.scale(fewest_elements / width, std::min(most_elements / width, most_edges));
  const std::int64_t groups = edges / random.scale(2, 64);
  shape.insert(shape.begin(), groups);

  Indexing indexing{.count = edges, .sources = groups};
  indexing.keys = random.one_of({Keys::even, Keys::sorted, Keys::sorted_skewed, Keys::sorted_skewed});
  if (kind.aggregation == with_planning) indexing.sources = random.scale(10'000, 200'000);
  if (kind.op == plan_softmax) indexing.sources = 0;
  const DType dtype = random.chance(0.6) ? DType::float32 : DType::bfloat16;
  return {kind.op, shape, indexing, {kind.reduce, false}, dtype, {}, kind.aggregation};
}

}  // namespace tk::bench

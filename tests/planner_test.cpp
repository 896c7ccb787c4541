// The planner reads no tensor, so it can be asked about problems that would be too dear to run.
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "dispatch/dispatch.hpp"
#include "passes/groups.hpp"
#include "planner/choose.hpp"
#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/tuning.hpp"

namespace tk::test::planning {
namespace {

using namespace strategies;

constexpr std::int64_t most_int32 = std::numeric_limits<std::int32_t>::max();

/// `count` contiguous rows of `width`, into `size` of them. No data lies behind it.
Problem rows_problem(const kernels::Kernel& kernel, std::int64_t count, std::int64_t size, std::int64_t width = 1) {
  static std::byte nothing;
  const std::int64_t element = kernel.element_bytes;
  Problem problem;
  problem.kernel = &kernel;
  problem.must_check = true;
  problem.block.data[op::target] = problem.block.data[op::index] = problem.block.data[op::values] = &nothing;
  problem.block.destinations = {size, {width * element}};
  problem.block.updates = {count, {0, sizeof(std::int64_t), width * element}};
  if (width > 1) problem.block.columns = {width, {element, 0, element}};
  return problem;
}

const kernels::Kernel& reducer(DType dtype, Reduce reduce) { return *dispatch::reducer(dtype, reduce, false); }

using Names = std::set<std::string>;

Names supporters(const Problem& problem) {
  Names names;
  for (const Strategy* strategy : strategies::scatters) {
    if (strategy->supports(problem, {})) names.insert(strategy->name);
  }
  return names;
}

TEST_CASE("a line of more updates than a count can hold is reduced by groups") {
  const kernels::Kernel& mean = reducer(f32, Reduce::mean);
  // `self` is counted too.
  CHECK(supporters(rows_problem(mean, most_int32 - 1, 10)) ==
        Names{"accumulated", "accumulated_by_key", "staged", "partitioned", "sorted", "sorted_by_line"});
  CHECK(supporters(rows_problem(mean, most_int32, 10)) == Names{"sorted", "sorted_by_line"});

  // A sum counts nothing.
  const Names for_sum = supporters(rows_problem(reducer(f32, Reduce::sum), most_int32 * 4, 10));
  CHECK(for_sum.contains("direct"));
  CHECK(for_sum.contains("partitioned"));
}

TEST_CASE("a move is deduplicated only while positions and keys fit 32 bits") {
  const kernels::Kernel& move = dispatch::mover(4);
  CHECK(deduplicated.supports(rows_problem(move, most_int32 - 1, most_int32 - 1), {}));
  CHECK(!deduplicated.supports(rows_problem(move, most_int32 + 2, 10), {}));
  CHECK(!deduplicated.supports(rows_problem(move, 10, most_int32 + 2), {}));
}

TEST_CASE("a sort has room for 64-bit entries once positions or keys need them") {
  const kernels::Kernel& mean = reducer(f32, Reduce::mean);
  const auto bytes_per_update = [&](std::int64_t count, std::int64_t size) {
    const Problem problem = rows_problem(mean, count, size);
    return sorted.propose({problem, {}, typical_machine, built_in_costs, 1}, 1).scratch_bytes / count;
  };
  CHECK(bytes_per_update(most_int32, most_int32) == 16);
  CHECK(bytes_per_update(most_int32 + 1, 10) == 32);
  CHECK(bytes_per_update(1 << 20, most_int32 + 1) == 32);
}

TEST_CASE("the kernel that deals updates into buckets reads int32 and int64 keys alone") {
  Problem problem = rows_problem(dispatch::mover(4), 1000, 100);
  CHECK(partitioned.supports(problem, {}));
  problem.block.index_type = kernels::IndexType::int16;
  CHECK(!partitioned.supports(problem, {}));
}

TEST_CASE("only a gather is gathered") {
  CHECK(gathered.supports(rows_problem(dispatch::mover(4, /*gathers=*/true), 10, 10), {}));
  CHECK(!gathered.supports(rows_problem(dispatch::mover(4), 10, 10), {}));
}

TEST_CASE("a plan with weights, or one that writes every destination, goes by its groups even if it has an index") {
  const Groups groups;
  Problem problem = rows_problem(reducer(f32, Reduce::sum), 1000, 10);
  problem.groups = &groups;
  CHECK(supporters(problem).contains("direct"));
  std::byte operand{};
  SECTION("weights") { problem.block.data[op::weights] = &operand; }
  SECTION("a value for empty groups") { problem.empty_value = &operand; }
  CHECK(supporters(problem) == Names{"planned"});
}

TEST_CASE("a sample tells sorted, gradual, local and scattered keys apart") {
  constexpr std::int64_t count = 1 << 16;
  constexpr std::int64_t size = 1 << 22;
  const auto facts_of = [](auto key_of) {
    std::vector<std::int64_t> keys(count);
    for (std::int64_t i = 0; std::int64_t & key : keys) key = key_of(i++);
    Problem problem = rows_problem(reducer(f32, Reduce::sum), count, size);
    problem.block.data[op::index] = reinterpret_cast<std::byte*>(keys.data());
    const IndexFacts facts = sample_index(problem, typical_machine);
    return std::array{facts.sorted, facts.gradual, facts.local};
  };
  Random random(1);
  CHECK(facts_of([](std::int64_t i) { return i / 3; }) == std::array{true, true, true});
  CHECK(facts_of([](std::int64_t i) { return count - i; }) == std::array{false, true, true});
  CHECK(facts_of([](std::int64_t i) { return i / 8 * 99'991 % size; }) == std::array{false, false, true});
  CHECK(facts_of([&](std::int64_t) { return random.below(20) * 99'991; }) == std::array{false, false, true});
  CHECK(facts_of([&](std::int64_t) { return random.below(size); }) == std::array{false, false, false});
}

TEST_CASE("problems of any size get a sound decision", "[random]") {
  for (std::uint64_t seed = 0; seed < random_cases(3000); ++seed) {
    Random random(seed);
    const auto up_to_bits = [&](std::int64_t bits) {
      return 1 + random.below(std::int64_t{1} << random.below(bits + 1));
    };
    const Reduce reduce = random.pick(all_reductions);
    const kernels::Kernel& kernel = random.one_in(4) ? dispatch::mover(random.pick({1, 4, 16}), random.one_in(2))
                                                     : reducer(random.pick({f32, f16, i8, i64}), reduce);
    const std::int64_t width = up_to_bits(12);
    const std::int64_t planes = up_to_bits(6);
    Problem problem = rows_problem(kernel, 256 + up_to_bits(39), up_to_bits(40), width);
    if (planes > 1) {
      problem.block.planes = {planes,
                              {problem.size() * problem.row_bytes(), random.one_in(2) ? 0 : 8 * problem.count(),
                               problem.count() * problem.row_bytes()}};
    }
    problem.rule.include_self = kernel.overwrites || random.one_in(2);
    problem.has_gaps = random.one_in(5);
    const bool is_sorted = may_seem_sorted(problem) && random.one_in(3);
    const IndexFacts facts{.sorted = is_sorted, .local = is_sorted || random.one_in(3)};
    const std::int64_t threads = random.pick({1, 2, 7, 64, 1024});
    CAPTURE(seed, kernel.name, planes, problem.count(), width, problem.size(), threads);

    const Request request(problem, facts, typical_machine, built_in_costs, threads);
    const std::int64_t limit = product(problem.elements(), 88) + (768 << 10);
    const Decision decision = planner::choose(request, limit, nullptr);
    REQUIRE(decision.strategy != nullptr);
    CAPTURE(decision.strategy->name);
    REQUIRE(decision.strategy->supports(problem, facts));
    REQUIRE((decision.tasks >= 1 && decision.tasks <= threads));
    REQUIRE((decision.tile.planes >= 1 && decision.tile.columns >= 1 && decision.tile.columns <= width));
    REQUIRE((decision.scratch_bytes >= 0 && decision.scratch_bytes <= limit));
    REQUIRE((std::isfinite(decision.cost.total) && decision.cost.elapsed > 0));
    // Without any scratch there is still a way, unless the kernel needs accumulators of its own.
    if (!kernel.widens && !kernel.finishes) REQUIRE(planner::choose(request, 0, nullptr).scratch_bytes == 0);
  }
}

}  // namespace
}  // namespace tk::test::planning

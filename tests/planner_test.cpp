// The planner reads no tensor, so it can be asked about problems that would be too dear to run.
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "dispatch/dispatch.hpp"
#include "planner/choose.hpp"
#include "planner/program.hpp"
#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/tuning.hpp"

namespace tk::test::planning {
namespace {

using namespace strategies;

constexpr std::int64_t most_int32 = std::numeric_limits<std::int32_t>::max();

/// `count` contiguous rows of `width`, into `size` of them.
Problem rows_problem(const kernels::Kernel& kernel, std::int64_t count, std::int64_t size, std::int64_t width = 1) {
  const std::int64_t element = kernel.element_bytes;
  Problem problem;
  problem.kernel = &kernel;
  problem.must_check = true;
  problem.nest.destinations = {size, {width * element}};
  problem.nest.updates = {count, {0, sizeof(std::int64_t), width * element}};
  if (width > 1) problem.nest.columns = {width, {element, 0, element}};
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

TEST_CASE("a line of more updates than a count can hold is accumulated in rounds, with little scratch") {
  const kernels::Kernel& mean = reducer(f32, Reduce::mean);
  // `self` is counted too.
  CHECK(supporters(rows_problem(mean, most_int32 - 1, 10)) == Names{"accumulated", "accumulated_by_key", "staged",
                                                                    "partitioned", "sorted", "sorted_by_line",
                                                                    "accumulated_in_rounds"});
  CHECK(supporters(rows_problem(mean, most_int32, 10)) == Names{"sorted", "sorted_by_line", "accumulated_in_rounds"});
  const Problem longest = rows_problem(mean, most_int32 * 2, 10);
  CHECK(planner::choose({longest, {}, typical_machine, built_in_costs, 8}, most_bytes, nullptr).scratch_bytes < 1024);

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
  problem.nest.index_type = kernels::IndexType::int16;
  CHECK(!partitioned.supports(problem, {}));
}

TEST_CASE("only a gather is gathered") {
  CHECK(gathered.supports(rows_problem(dispatch::mover(4, /*gathers=*/true), 10, 10), {}));
  CHECK(!gathered.supports(rows_problem(dispatch::mover(4), 10, 10), {}));
}

std::string choice_of(const Decision& decision) {
  if (decision.strategy == nullptr) return "left to each run";
  return std::string(decision.strategy->name) + " " + (decision.loop != nullptr ? decision.loop->name : "by groups") +
         " on " + std::to_string(decision.tasks);
}

std::string or_else(const char* loop, const char* in_fallback) { return runs_fallback() ? in_fallback : loop; }

TEST_CASE("a small call is decided when it is prepared, and small is counted in keys") {
  const auto prepared = [](const Problem& problem) {
    planner::Program program;
    program.problem = problem;
    planner::prepare(program, Scratch::stack_bytes, nullptr);
    return choice_of(program.decision);
  };
  CHECK(prepared(rows_problem(dispatch::mover(2), 1, 4096, 1024)) ==
        "direct " + or_else("plain_rows", "listed_rows") + " on 1");
  CHECK(prepared(rows_problem(dispatch::mover(4, /*gathers=*/true), 8, 50'000, 768)) ==
        "gathered " + or_else("plain_rows", "listed_rows") + " on 1");
  CHECK(prepared(rows_problem(dispatch::mover(4), 50, 50'000)) ==
        "direct " + or_else("dense_lines", "strided_lines") + " on 1");
  CHECK(prepared(rows_problem(dispatch::mover(4), 50, 100, 8)) ==
        "direct " + or_else("narrow_rows", "listed_rows") + " on 1");
  CHECK(prepared(rows_problem(reducer(f32, Reduce::mean), 50, 100)).starts_with("accumulated"));
  CHECK(prepared(rows_problem(reducer(f32, Reduce::mean), 50, 1'000'000)) == "sorted_by_line by groups on 1");
  CHECK(prepared(rows_problem(dispatch::mover(4), planner::small_keys + 1, 100)) == "left to each run");
  CHECK(prepared(rows_problem(dispatch::mover(4), 2, 100, planner::small_bytes)) == "left to each run");
}

TEST_CASE("the planner's own choice on plain large calls") {
  const auto chosen = [](const Problem& problem, IndexFacts facts = {}) {
    return choice_of(planner::choose({problem, facts, typical_machine, built_in_costs, 8}, most_bytes, nullptr));
  };
  const kernels::Kernel& sum = reducer(f32, Reduce::sum);
  CHECK(chosen(rows_problem(sum, 30'000'000, 1000)).starts_with("staged"));
  CHECK(chosen(rows_problem(reducer(i64, Reduce::amax), 10'000'000, 1000)).ends_with(" on 8"));
  CHECK(chosen(rows_problem(sum, 30'000'000, 16'000'000)).starts_with("partitioned"));
  CHECK(chosen(rows_problem(reducer(f32, Reduce::mean), 1'000'000, 100'000, 128)) == "sorted by groups on 8");
  CHECK(chosen(rows_problem(dispatch::mover(4, /*gathers=*/true), 1'000'000, 100'000, 128)) ==
        "gathered listed_rows on 8");
  Problem batched = rows_problem(dispatch::mover(4), 1000, 1000);
  batched.nest.planes = make_axis(4096, {.target = 4000, .index = 8000, .values = 4000});
  CHECK(chosen(batched) == "direct " + or_else("dense_lines", "strided_lines") + " on 8");
}

TEST_CASE("a loop that a kernel lacks is neither chosen nor priced") {
  const Problem problem = rows_problem(reducer(DType::int16, Reduce::sum), 1000, 100);
  CHECK(choose_loop({*problem.kernel, problem.nest}).name == std::string("strided_lines"));
}

TEST_CASE("a sample tells sorted, gradual, local and scattered keys apart") {
  constexpr std::int64_t count = 1 << 16;
  constexpr std::int64_t size = 1 << 22;
  const auto facts_of = [](auto key_of) {
    std::vector<std::int64_t> keys(count);
    for (std::int64_t i = 0; std::int64_t & key : keys) key = key_of(i++);
    Problem problem = rows_problem(reducer(f32, Reduce::sum), count, size);
    std::byte* data[op::operand_count] = {};
    data[op::index] = reinterpret_cast<std::byte*>(keys.data());
    const IndexFacts facts = sample_index({problem, data}, typical_machine);
    return std::array{facts.sorted, facts.gradual, facts.local};
  };
  Random random(1);
  CHECK(facts_of([](std::int64_t i) { return i / 3; }) == std::array{true, true, true});
  CHECK(facts_of([](std::int64_t i) { return count - i; }) == std::array{false, true, true});
  CHECK(facts_of([](std::int64_t i) { return i / 8 * 99'991 % size; }) == std::array{false, false, true});
  CHECK(facts_of([&](std::int64_t) { return random.below(20) * 99'991; }) == std::array{false, false, true});
  // Beside a hub the other keys miss as ever.
  CHECK(facts_of([&](std::int64_t) { return random.one_in(3) ? random.below(size) : 7; }) ==
        std::array{false, false, false});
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
      problem.nest.planes = {planes,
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

// A reduction with a `finish` of its own, and one with a wider accumulator, need no change to any strategy.
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "kernels/l2_norm.hpp"
#include "planner/program.hpp"
#include "support/catch.hpp"
#include "support/tuning.hpp"

namespace tk::test {
namespace {

/// Tensors of `planes` x `size` or `count` x `width`, which are reduced along the middle axis.
struct Norms {
  std::int64_t planes;
  std::int64_t size;
  std::int64_t width;
  bool key_per_element;
  std::vector<std::int64_t> keys;  ///< one line of them
  std::vector<float> values;       ///< likewise; every line has the same
  bool include_self = false;
};

constexpr float untouched = 11;

/// Returns `self`, which starts as `untouched`.
std::vector<float> reduce_with(const kernels::Kernel& kernel, const Norms& norms, const Tuning& tuning) {
  const std::int64_t count = std::ssize(norms.keys);
  std::vector<float> self(static_cast<std::size_t>(norms.planes * norms.size * norms.width), untouched);
  std::vector<float> src;
  std::vector<std::int64_t> index;
  for (std::int64_t i = 0; i < norms.planes * count * norms.width; ++i) {
    const auto update = static_cast<std::size_t>(i / norms.width % count);
    src.push_back(norms.values[update]);
    index.push_back(norms.keys[update]);
  }

  constexpr std::int64_t element = sizeof(float);
  constexpr std::int64_t key = sizeof(std::int64_t);
  const std::int64_t row = norms.width * element;
  const std::int64_t own_key = norms.key_per_element ? key : 0;
  planner::Program program;
  passes::Problem& problem = program.problem;
  problem.kernel = &kernel;
  problem.rule.include_self = norms.include_self;
  problem.must_check = true;
  std::byte* data[kernels::op::operand_count] = {};
  data[kernels::op::target] = reinterpret_cast<std::byte*>(self.data());
  data[kernels::op::index] = reinterpret_cast<std::byte*>(index.data());
  data[kernels::op::values] = reinterpret_cast<std::byte*>(src.data());
  problem.nest.destinations = {norms.size, {row}};
  problem.nest.updates = {count, {0, norms.width * key, row}};
  problem.outer.push_back({norms.planes, {norms.size * row, count * norms.width * own_key, count * row}});
  problem.outer.push_back({norms.width, {element, own_key, element}});
  passes::arrange(problem);

  TestExecutor executor(TestExecutor::Kind::shuffled, 5);
  runtime::Context context({.executor = executor.get(), .tuning = &tuning});
  planner::prepare(program, context.scratch.stack_left(), &tuning);
  REQUIRE(planner::run("l2_norm", program, data, nullptr, context) == runtime::Outcome::done);
  return self;
}

/// The serial loop, with accumulators of type A.
template <class A>
std::vector<float> expected_norms(const Norms& norms) {
  std::vector<float> self;
  for (std::int64_t i = 0; i < norms.planes * norms.size * norms.width; ++i) {
    A squares = norms.include_self ? untouched : 0;
    bool named = false;
    for (std::size_t update = 0; update < norms.keys.size(); ++update) {
      if (norms.keys[update] != i / norms.width % norms.size) continue;
      const A square = A{norms.values[update]} * norms.values[update];
      squares += square;
      named = true;
    }
    self.push_back(named ? static_cast<float>(std::sqrt(squares)) : untouched);
  }
  return self;
}

void check_every_strategy(const kernels::Kernel& kernel, const Norms& norms, const std::vector<float>& expected,
                          Random& random, StrategyCounts& ran) {
  CAPTURE(kernel.accumulator_bytes, norms.planes, norms.size, norms.width, norms.key_per_element, norms.include_self);
  REQUIRE(faults_of_every_strategy(small_machine(random), random, ran, [&](const Tuning& tuning) {
            return std::string(reduce_with(kernel, norms, tuning) == expected ? "" : "wrong");
          }) == "");
}

TEST_CASE("the L2 norm of 3 and 4 is 5, in every shape and by every strategy") {
  Random random(1);
  StrategyCounts ran;
  for (const kernels::Kernel* kernel : {&l2_norm_in_float, &l2_norm_in_double}) {
    for (const std::int64_t planes : {1, 5}) {
      for (const std::int64_t size : {1, 40}) {
        for (const std::int64_t width : {1, 3, 8, 70}) {
          for (const bool key_per_element : {false, true}) {
            const Norms norms{planes, size, width, key_per_element, {size - 1, size - 1}, {3, 4}};
            std::vector<float> expected;
            for (std::int64_t i = 0; i < planes * size * width; ++i)
              expected.push_back(i / width % size == size - 1 ? 5 : untouched);
            check_every_strategy(*kernel, norms, expected, random, ran);
          }
        }
      }
    }
  }
  for (const char* name : {"accumulated", "accumulated_by_key", "staged", "partitioned", "presorted", "sorted"}) {
    CAPTURE(name);
    CHECK(ran[name] > 0);
  }
}

TEST_CASE("an L2 norm has the serial loop's bits, in the type that it accumulates in") {
  StrategyCounts ran;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    Norms norms{random.pick({1, 3}), random.pick({2, 19}), random.pick({1, 2, 9}), random.one_in(3), {}, {}};
    norms.include_self = random.one_in(2);
    const bool is_sorted = random.one_in(3);
    for (std::int64_t i = 0; i < 150; ++i) {
      norms.keys.push_back(is_sorted ? i * norms.size / 150 : random.below(norms.size - 1));
      norms.values.push_back(static_cast<float>(random.unit()));
    }
    check_every_strategy(l2_norm_in_float, norms, expected_norms<float>(norms), random, ran);
    check_every_strategy(l2_norm_in_double, norms, expected_norms<double>(norms), random, ran);
  }
}

}  // namespace
}  // namespace tk::test

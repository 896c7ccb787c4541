// Every strategy that supports a call must give the reference's result. The calls are small, so they run on machines
// with tiny caches, where they take the paths of huge ones.
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/system.hpp"
#include "support/tuning.hpp"

namespace tk::test {
namespace {

/// Makes `count` random calls, half of them scatter_reduce, which has the most paths.
StrategyCounts check_random_calls(std::uint64_t count, bool spoiled,
                                  std::string (*faults_of)(const Trial& trial, const Tuning& tuning)) {
  StrategyCounts ran;
  for (std::uint64_t seed = 0; seed < random_cases(count); ++seed) {
    Random random(seed);
    const Op op = seed % 2 == 0 ? Op::scatter_reduce : random.pick(all_ops);
    CAPTURE(seed);
    Call call = random_call(op, random.pick({100, 600, 1200, 3000}), random);
    if (spoiled) spoil(call, random);
    if (!fits_cpp_api(call)) continue;
    const Trial trial(call);
    REQUIRE(faults_of_every_strategy(small_machine(random), random, ran,
                                     [&](const Tuning& tuning) { return faults_of(trial, tuning); }) == "");
  }
  return ran;
}

std::string faults_in_any_order(const Trial& trial, const Tuning& tuning) {
  TestExecutor executor(TestExecutor::Kind::shuffled, 100);
  TestAllocator allocator;
  const std::string fault = trial.faults({.executor = executor.get(), .allocator = allocator.get(), .tuning = &tuning});
  return fault + allocator.faults();
}

TEST_CASE("there may be more tasks than elements") {
  Random random(1);
  StrategyCounts ran;
  for (const Op op : all_ops) {
    for (const DType dtype : {f64, DType::complex128}) {
      const Recipe recipe{
          .op = op, .dtype = dtype, .shape = {13}, .count = 7, .reduce = dtype == f64 ? Reduce::amax : Reduce::sum};
      if (!supports(op, dtype, recipe.reduce)) continue;
      const Trial trial(make_call(recipe));
      CHECK(faults_of_every_strategy({.machine = {32, 32, 32, 1}}, random, ran,
                                     [&](const Tuning& tuning) { return faults_in_any_order(trial, tuning); }) == "");
    }
  }
}

TEST_CASE("every strategy on random calls", "[random]") {
  StrategyCounts ran = check_random_calls(3000, false, faults_in_any_order);
  for (const Strategy* strategy : strategies::scatters) {
    CAPTURE(strategy->name);
    CHECK(ran[strategy->name] > 0);
  }
}

TEST_CASE("every strategy on random calls with one thing changed", "[random]") {
  check_random_calls(600, true, faults_in_any_order);
}

TEST_CASE("every strategy with each task on a thread of its own", "[random][threads]") {
  check_random_calls(150, false, [](const Trial& trial, const Tuning& tuning) {
    TestExecutor executor(TestExecutor::Kind::threads, 3);
    return trial.faults({.executor = executor.get(), .tuning = &tuning});
  });
}

TEST_CASE("every strategy with allocation failing at each request in turn", "[random]") {
  check_random_calls(150, false,
                     [](const Trial& trial, const Tuning& tuning) { return faults_short_of_memory(trial, &tuning); });
}

TEST_CASE("every strategy against unmapped pages", "[random]") {
  check_random_calls(150, false, [](const Trial& trial, const Tuning& tuning) {
    return faults_beside_guard_pages(trial.call(), &tuning);
  });
}

}  // namespace
}  // namespace tk::test

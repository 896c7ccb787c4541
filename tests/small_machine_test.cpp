// Calls against the reference on machines with tiny caches, where small tensors take the paths of huge ones.
#include <set>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"
#include "support/machine.hpp"

namespace tk::test {
namespace {

/// Makes `count` calls on random small machines, half of them scatter_reduce, which has the most paths.
void check_random_calls(std::uint64_t count, std::string (*faults_of)(Call& call, Random& random)) {
  std::set<schedule::Strategy> reached;
  for (std::uint64_t seed = 0; seed < random_cases(count); ++seed) {
    Random random(seed);
    const ScopedMachine machine(random_machine(random));
    const Op op = seed % 2 == 0 ? Op::scatter_reduce : random.pick(all_ops);
    CAPTURE(seed);
    Call call = random_call(op, random.pick({600, 1200, 3000}), random);
    REQUIRE(faults_of(call, random) == "");
    reached.insert(ScopedMachine::strategies().begin(), ScopedMachine::strategies().end());
  }
  CHECK(reached.size() > 3);
}

TEST_CASE("there may be more tasks than elements") {
  const ScopedMachine machine({.core_cache = 32, .shared_cache = 32, .task_bytes = 1});
  TestExecutor executor(TestExecutor::Kind::shuffled, 200);
  for (const Op op : all_ops) {
    for (const DType dtype : {f64, DType::complex128}) {
      const Recipe recipe{
          .op = op, .dtype = dtype, .shape = {130}, .count = 70, .reduce = dtype == f64 ? Reduce::amax : Reduce::sum};
      if (supports(op, dtype, recipe.reduce))
        CHECK(Trial(make_call(recipe)).faults({.executor = executor.get()}) == "");
    }
  }
}

TEST_CASE("random calls on small machines", "[random]") {
  check_random_calls(2400, [](Call& call, Random& random) { return faults_on_any_host(Trial(call), random); });
}

TEST_CASE("random calls on small machines, with one thing changed", "[random]") {
  check_random_calls(600, [](Call& call, Random& random) {
    spoil(call, random);
    return faults_on_any_host(Trial(call), random);
  });
}

TEST_CASE("random calls on small machines, with every task on a thread of its own", "[random]") {
  check_random_calls(300, [](Call& call, Random& random) {
    TestExecutor executor(TestExecutor::Kind::threads, random.pick({2, 3, 5}));
    const Trial trial(call);
    return trial.faults({.executor = executor.get()}) + trial.faults();
  });
}

TEST_CASE("random calls on small machines, with allocation failing at each request in turn", "[random]") {
  check_random_calls(300, [](Call& call, Random& /*random*/) { return faults_short_of_memory(Trial(call)); });
}

TEST_CASE("random calls on small machines, against unmapped pages", "[random]") {
  check_random_calls(300, [](Call& call, Random& /*random*/) { return faults_beside_guard_pages(call); });
}

}  // namespace
}  // namespace tk::test

// Seeded random calls against the reference, on this machine's own cache sizes.
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"

namespace tk::test {
namespace {

TEST_CASE("random calls of every operator", "[random]") {
  for (std::uint64_t seed = 0; seed < random_cases(2800); ++seed) {
    Random random(seed);
    const Trial trial(random_call(all_ops.at(seed % all_ops.size()), random.pick({4, 40, 256, 256, 1500}), random));
    CAPTURE(seed);
    REQUIRE(trial.expected_code() == StatusCode::ok);
    REQUIRE(faults_on_any_host(trial, random) + small_call_faults(trial) + inference_faults(trial) == "");
  }
}

TEST_CASE("random calls with one thing changed, most often for the worse", "[random]") {
  std::uint64_t refused = 0;
  for (std::uint64_t seed = 0; seed < random_cases(4200); ++seed) {
    Random random(seed);
    Call call = random_call(all_ops.at(seed % all_ops.size()), random.pick({4, 20, 100}), random);
    spoil(call, random);
    const Trial trial(call);
    CAPTURE(seed);
    REQUIRE(faults_on_any_host(trial, random) + inference_faults(trial) == "");
    refused += trial.expected_code() == StatusCode::ok ? 0 : 1;
  }
  CHECK(refused > random_cases(1000));
}

TEST_CASE("random calls that are worth the default threads", "[random]") {
  for (std::uint64_t seed = 0; seed < 2 * all_ops.size(); ++seed) {
    Random random(seed);
    const Trial trial(random_call(all_ops.at(seed % all_ops.size()), 100'000, random));
    CAPTURE(seed);
    REQUIRE(trial.faults() + faults_on_any_host(trial, random) == "");
  }
}

}  // namespace
}  // namespace tk::test

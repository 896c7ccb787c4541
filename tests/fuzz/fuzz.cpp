// The input's bytes choose a machine, a strategy, a call and a way to spoil it; the reference says what must come of
// that.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/reference.hpp"
#include "support/tuning.hpp"

namespace tk::test {
namespace {

/// Lets the input set some of the indices itself, for patterns that no generator thought of.
void overwrite_index(const Call& call, Random& random) {
  const Tensor& index = call.index;
  if (index.empty() || (call.self.dtype == DType::boolean && index.memory.block == call.self.memory.block)) return;
  for (std::int64_t edits = random.below(16); edits > 0; --edits) {
    Shape position = index.shape;
    for (std::int64_t& coordinate : position) coordinate = random.below(coordinate);
    store_integer(index.dtype, index.at(position), random.below(call.plan_size));
  }
}

std::string faults_of(Random random) {
  const bool spoiled = random.one_in(3);
  Tuning tuning = small_machine(random);
  if (!random.one_in(4)) tuning.strategy = random.pick(strategies::scatters);
  tuning.tasks = random.pick({0, 1, 2, 3, 7, 16});
  const Op op = random.pick(all_ops);
  Call call = random_call(op, random.pick({2, 10, 60, 256, 400, 700, 1200, 2500}), random);
  if (takes_index(op) && !takes_tuples(op) && random.one_in(4)) overwrite_index(call, random);
  // What was written may not fit a narrow dtype.
  if (call.policy == IndexPolicy::trusted && reference::check(call) != StatusCode::ok)
    call.policy = IndexPolicy::strict;
  if (spoiled) spoil(call, random);
  const Trial trial(call);
  TestExecutor executor(TestExecutor::Kind::shuffled, 16);
  const std::string fault = fits_cpp_api(call) ? trial.faults({.executor = executor.get(), .tuning = &tuning}) : "";
  return fault + faults_on_any_host(trial, random) + inference_faults(trial);
}

}  // namespace
}  // namespace tk::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  const std::string faults = tk::test::faults_of(tk::test::Random(size, {bytes, size}));
  if (faults.empty()) return 0;
  std::fprintf(stderr, "%s\n", faults.c_str());
  std::abort();
}

// The stack that docs/operators.md promises. A sanitizer makes frames larger, so this file is left out of its builds.
#include <algorithm>
#include <cstdint>

#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/system.hpp"
#include "support/tuning.hpp"

namespace tk::test {
namespace {

/// Every task runs on this thread, so its frames are counted, and so are the few of the tests' own `run`.
std::int64_t stack_of(const Call& call, const Host& host) {
  static const std::int64_t idle = stack_used_by([] {});
  Status status = run(call, host);  // the dynamic linker needs stack too, the first time
  if (status.ok()) return stack_used_by([&] { status = run(call, host); }) - idle;
  FAIL(status.message());
  return 0;
}

/// Half of them copy `src`, which lies in `self`.
Call random_call_for_stack(const Recipe& recipe, Random& random) {
  Call call = make_call(recipe, random);
  if (random.one_in(2)) return call;
  const Memory shared = heap_memory(std::max(call.self.footprint(), call.src.footprint()));
  move_into(call.self, shared, random);
  move_into(call.src, shared, random);
  return call;
}

#ifdef _WIN32
constexpr int small_call_kibibytes = 33;  // each frame there also saves vector registers, and has room for arguments
#else
constexpr int small_call_kibibytes = 32;
#endif

TEST_CASE("a call of up to 256 updates takes at most 32 KiB of stack, for every operator and dtype") {
  Random random(1);
  std::int64_t most = 0;
  for (const Op op : all_ops) {
    for (const DType dtype : all_dtypes) {
      for (int turn = 0; turn < 4; ++turn) {
        Recipe recipe = random_recipe(op, 256, random);
        if (!supports(op, dtype, recipe.reduce)) recipe.reduce = is_complex(dtype) ? Reduce::prod : Reduce::amax;
        if (!supports(op, dtype, recipe.reduce)) continue;
        recipe.dtype = dtype;
        // A large `self` rules out dense accumulators, and so leads to the sort, which goes deepest.
        if (turn == 0 && recipe.shape.rank() == 1 && takes_index(op)) recipe.shape = {5000};
        if (turn == 0) recipe.index_dtype = i64;
        const Call call = random_call_for_stack(recipe, random);
        INFO(to_string(call));
        const Api api = turn % 2 == 0 || !fits_cpp_api(call) ? Api::c : Api::cpp;
        const std::int64_t bytes = stack_of(call, {.max_threads = 1, .api = api});
        most = std::max(most, bytes);
        CHECK(bytes <= (small_call_kibibytes + (api == Api::c && takes_index_list(op) ? 4 : 0) + (call.convert ? 5 : 0))
                           << 10);
      }
    }
  }
  SUCCEED("the most was " << most);
}

TEST_CASE("so does a plan that picks a few slices out of its own self") {
  Random random(1);
  for (const Shape& shape : {Shape{500}, Shape{500, 3}, Shape{2, 500, 5}}) {
    const std::int64_t dim = shape.rank() / 3;
    const Tensor self = random_tensor(f32, shape, /*special_values=*/false, /*irregular=*/true, random);
    Call call{.op = Op::plan_reduce, .self = self, .dim = dim, .index = tensor(i64, {0, 499, 0}), .src = self};
    call.plan_size = 500;
    call.sources = tensor(i32, {499, 0, 7});
    CHECK(Trial(call).faults() == "");
    CHECK(stack_of(call, {.max_threads = 1}) <= 32 << 10);
  }
}

TEST_CASE("any call takes at most 48 KiB of stack, by any strategy", "[random]") {
  StrategyCounts ran;
  std::int64_t most = 0;
  for (std::uint64_t seed = 0; seed < random_cases(200); ++seed) {
    Random random(seed);
    const Op op = seed % 2 == 0 ? Op::scatter_reduce : all_ops.at(seed / 2 % all_ops.size());
    const Call call = random_call_for_stack(random_recipe(op, 2000, random), random);
    if (!fits_cpp_api(call)) continue;
    INFO(to_string(call));
    TestExecutor executor(TestExecutor::Kind::shuffled, 4);
    REQUIRE(faults_of_every_strategy(small_machine(random), random, ran, [&](const Tuning& tuning) {
              const std::int64_t bytes = stack_of(call, {.executor = executor.get(), .tuning = &tuning});
              most = std::max(most, bytes);
              return bytes <= 48 << 10 ? "" : std::to_string(bytes) + " bytes";
            }) == "");
  }
  SUCCEED("the most was " << most);
}

}  // namespace
}  // namespace tk::test

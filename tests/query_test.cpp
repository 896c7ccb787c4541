// Hosts that plan their memory: the scratch query, and calls that are given nothing.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <tk/c_api.h>
#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/hostile.hpp"
#include "support/system.hpp"
#include "support/tuning.hpp"

namespace tk::test {
namespace {

/// A query may be more than twice what is used only below this.
constexpr std::size_t small_query = 64 << 10;

/// For a call with a plan, that of using the plan.
std::size_t query_of(const Call& call, Host host) {
  std::size_t bytes = 12345;
  host.scratch_query = &bytes;
  host.plan_apart = true;
  const Status status = run(call, host);
  INFO(status.message());
  REQUIRE(status.ok());
  return bytes;
}

/// A plan cannot be made without data, and a Scalar is a value.
Call without_data(Call call, Api api) {
  for (Tensor* tensor : tensors_of(call)) {
    const bool makes_plan =
        takes_plan(call.op) && (tensor == &call.index || (call.sources && tensor == &*call.sources));
    const bool is_scalar = takes_value(call.op) && tensor == &call.src && api == Api::cpp;
    if (!makes_plan && !is_scalar) tensor->data = nullptr;
  }
  return call;
}

/// Makes the call with each hostile index, out of just what the query gave. Returns that.
std::size_t check_query(const Call& call, Host host, Random& random) {
  const std::size_t query = query_of(call, host);
  BumpAllocator arena(query);
  host.allocator = arena.get();
  host.plan_apart = true;
  std::size_t most_used = 0;
  const auto make = [&] {
    arena.reset();
    REQUIRE(run(call, host).ok());
    REQUIRE(!arena.has_refused());
    most_used = std::max(most_used, arena.used());
  };
  make();
  // Another index would be another plan, with a query of its own.
  for (const Course course : all_courses) {
    for (const Across across : {Across::repeated, Across::repeated_but_one, Across::varied}) {
      const bool is_new = across == Across::repeated ||
                          (stores_keys_across(call) && (across != Across::varied || course == Course::random));
      if (!is_new || !takes_index(call.op) || takes_plan(call.op)) continue;
      CAPTURE(course, across);
      rewrite_index(call, course, across, random);
      make();
    }
  }
  CAPTURE(query, most_used);
  CHECK((query < small_query || query <= 2 * most_used));
  return query;
}

Call random_call_to_query(std::uint64_t seed, std::int64_t updates, Random& random) {
  Recipe recipe =
      random_recipe(seed % 2 == 0 ? Op::scatter_reduce : all_ops.at(seed / 2 % all_ops.size()), updates, random);
  recipe.index_dtype = random.pick({i32, i64});
  recipe.special_values = false;
  return make_call(recipe, random);
}

TEST_CASE("what a query gives is enough for any index, and at most twice what the worst takes", "[random]") {
  std::uint64_t large = 0;
  const std::uint64_t count = random_cases(160);
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    Random random(seed);
    Call call = random_call_to_query(seed, 24'000, random);
    if (!fits_cpp_api(call)) continue;
    if (random.one_in(4)) move_into(call.src, call.self.memory, random);
    TestExecutor executor(TestExecutor::Kind::shuffled, random.pick({1, 2, 3, 8, 16, 64}));
    const Tuning tuning = small_machine(random);
    INFO("seed " << seed << ", " << executor.get()->concurrency << " threads: " << to_string(call));
    large += check_query(call, {.executor = executor.get(), .tuning = &tuning}, random) >= small_query ? 1 : 0;
  }
  CHECK(large >= count / 16);
}

TEST_CASE("the same holds with this machine's caches, in C and in C++", "[random]") {
  for (std::uint64_t seed = 0; seed < random_cases(12); ++seed) {
    Random random(seed);
    const Call call = make_call({.dtype = random.pick({f32, f16}),
                                 .shape = {random.pick({5'000, 200'000}), random.pick({1, 1, 2})},
                                 .count = 50'000,
                                 .form = random.pick({Form::broadcast, Form::copied_out}),
                                 .reduce = random.pick({Reduce::sum, Reduce::mean, Reduce::amax}),
                                 .include_self = random.one_in(2)});
    TestExecutor executor(TestExecutor::Kind::shuffled, random.pick({1, 4, 64}));
    INFO("seed " << seed << ": " << to_string(call));
    check_query(call, {.executor = executor.get(), .api = seed % 2 == 0 ? Api::c : Api::cpp}, random);
  }
}

TEST_CASE("a query writes no tensor, and gives the same without any data, in C and in C++", "[random]") {
  std::uint64_t above_zero = 0;
  const std::uint64_t count = random_cases(160);
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    Random random(seed);
    Call call = random_call_to_query(seed, 8000, random);
    if (!fits_cpp_api(call)) continue;
    const auto contents = [&] {
      std::vector<std::string> blocks;
      for (const Tensor* tensor : tensors_of(call))
        blocks.emplace_back(reinterpret_cast<const char*>(tensor->memory.block.get()), tensor->memory.size);
      return blocks;
    };
    const std::vector<std::string> before = contents();
    TestExecutor executor(TestExecutor::Kind::shuffled, 8);
    TestAllocator allocator;
    INFO("seed " << seed << ": " << to_string(call));
    const std::size_t query = query_of(call, {0, executor.get(), allocator.get()});
    REQUIRE((contents() == before));
    for (const Api api : {Api::cpp, Api::c})
      REQUIRE(query_of(without_data(call, api), {0, executor.get(), allocator.get(), api}) == query);
    REQUIRE(allocator.requests() == 0);
    above_zero += query > 0 ? 1 : 0;
  }
  CHECK(above_zero >= count / 16);
}

TEST_CASE("a query makes the checks that need no data") {
  std::size_t bytes = 1;
  const TensorView self(nullptr, f32, {10});
  const ConstTensorView index(nullptr, i64, {4});
  CHECK(index_copy(self, 0, index, {nullptr, f32, {5}}, {.scratch_query = &bytes}).code() ==
        StatusCode::shape_mismatch);
  CHECK(index_copy(self, 0, index, {nullptr, f32, {4}}, {.scratch_query = &bytes}).ok());
  CHECK(bytes == 0);
  CHECK(index_copy(self, 0, index, {nullptr, f32, {4}}).code() == StatusCode::invalid_argument);
}

TEST_CASE("the query of plan_create covers the sort and the plan, and makes no plan") {
  Random random(1);
  for (const std::int64_t size : {3, 20'000, 3'000'000}) {
    for (const std::int32_t threads : {1, 64}) {
      for (const bool with_sources : {false, true}) {
        constexpr std::int64_t count = 20'000;
        std::vector<std::int32_t> keys(count);
        for (std::int32_t& key : keys) key = static_cast<std::int32_t>(random.below(size));
        TestExecutor executor(TestExecutor::Kind::shuffled, threads);
        const auto create = [&](Plan& plan, const void* data, Options options) {
          const ConstTensorView index(data, i32, {count});
          options.executor = executor.get();
          return with_sources ? plan_create(plan, index, size, index, options)
                              : plan_create(plan, index, size, options);
        };
        std::size_t query = 0;
        Plan unmade;
        REQUIRE(create(unmade, nullptr, {.scratch_query = &query}).ok());
        CHECK(plan_reduce(unmade, {nullptr, f32, {0}}, 0, {nullptr, f32, {0}}, Reduce::sum, true).code() ==
              StatusCode::invalid_argument);

        BumpAllocator arena(query);
        Plan plan;
        CAPTURE(size, threads, with_sources);
        CHECK(create(plan, keys.data(), {.allocator = arena.get()}).ok());
        CHECK(query - arena.used() <= 128);  // what aligning two blocks could have lost
      }
    }
  }
}

#if UINTPTR_MAX > UINT32_MAX

TEST_CASE("256 updates need no allocator, even the widest, on the longest axis, with both inputs in self") {
  constexpr std::int64_t count = 256;
  const Memory memory = mapped_memory(64 << 10);
  for (const std::int64_t size : {std::int64_t{1} << 20, std::int64_t{1} << 32}) {
    std::byte* const data = memory.block.get();
    std::size_t bytes = 1;
    CHECK(scatter_reduce({data, DType::complex128, {size}}, 0, {data, i64, {count}}, {data, DType::complex128, {count}},
                         Reduce::mean, false, {.scratch_query = &bytes})
              .ok());
    CHECK(bytes == 0);
    CHECK(scatter_nd_reduce({data, DType::complex128, {size}}, {data, i64, {count, 1}},
                            {data, DType::complex128, {count}}, Reduce::mean, false, {.scratch_query = &bytes})
              .ok());
    CHECK(bytes == 0);
  }
}

#endif

TEST_CASE("the query of plan_from_offsets covers the plan") {
  const Tensor offsets = tensor(i64, {0, 1000, 1000, 30'000});
  const Tensor sources = tensor(i64, {30'000}, {7, INT64_C(1) << 40});
  std::size_t query = 0;
  Plan plan;
  REQUIRE(plan_from_offsets(plan, {nullptr, i64, {4}}, {nullptr, i64, {30'000}}, {.scratch_query = &query}).ok());
  BumpAllocator arena(query);
  CHECK(plan_from_offsets(plan, offsets.view(), sources.view(), {.allocator = arena.get()}).ok());
  CHECK(query <= 2 * arena.used());
  plan = Plan();
}

bool can_do_without_scratch(const Call& call) {
  const DType dtype = call.self.dtype;
  return !reduces(call.op) || (call.reduce != Reduce::mean && dtype != f16 && dtype != bf16);
}

TEST_CASE("a call that can do without scratch succeeds when the allocator refuses everything", "[random]") {
  std::uint64_t refused = 0;
  const std::uint64_t count = random_cases(400);
  for (std::uint64_t seed = 0; seed < count; ++seed) {
    Random random(seed);
    const Call call = make_call(random_recipe(all_ops.at(seed % all_ops.size()), 6000, random), random);
    if (!can_do_without_scratch(call) || !fits_cpp_api(call)) continue;
    const Trial trial(call);
    TestExecutor executor(TestExecutor::Kind::shuffled, random.pick({1, 2, 5, 64}));
    TestAllocator exhausted(0, forever);
    Host host{.executor = executor.get(), .allocator = exhausted.get(), .plan_apart = true};
    CAPTURE(seed);
    REQUIRE(trial.faults(host) == "");
    // Whichever strategy is tried first.
    StrategyCounts ran;
    REQUIRE(faults_of_every_strategy(small_machine(random), random, ran, [&](const Tuning& tuning) {
              host.tuning = &tuning;
              return trial.faults(host);
            }) == "");
    refused += exhausted.requests() > 0 ? 1 : 0;
  }
  CHECK(refused >= count / 8);
}

}  // namespace
}  // namespace tk::test

// A plan's life: what it owns, who may share it, and what it refuses. Its results are in the random tests.
#include <array>
#include <thread>
#include <utility>
#include <vector>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"

namespace tk::test {
namespace {

/// The sums of {1, 2, 4} into three zeros, or the error's message.
std::string sums(const Plan& plan, const Options& options = {}) {
  const Tensor self = tensor(i32, {0, 0, 0});
  const Status status = plan_reduce(plan, self.view(), 0, tensor(i32, {1, 2, 4}).view(), Reduce::sum, true, options);
  return status.ok() ? values_of(self) : status.message();
}

TEST_CASE("a plan keeps no hold on its index, its sources or its options") {
  const Tensor index = tensor(i64, {2, -1, 2});
  const Tensor sources = tensor(i64, {2, 0, 1});
  Plan plan;
  REQUIRE(plan_create(plan, index.view(), 3, sources.view(), {.index_policy = IndexPolicy::drop}).ok());
  REQUIRE(fill(index.view(), 0).ok());
  REQUIRE(fill(sources.view(), 0).ok());
  CHECK(sums(plan, {.index_policy = IndexPolicy::strict}) == "0 0 6");
}

TEST_CASE("a plan moves, and an empty one is refused") {
  Plan first;
  const std::string refusal = sums(first);
  CHECK(refusal.starts_with("plan_reduce: "));
  REQUIRE(plan_create(first, tensor(i32, {1, 1, 0}).view(), 3).ok());

  Plan second(std::move(first));
  CHECK(sums(second) == "4 3 0");
  CHECK(sums(first) == refusal);  // NOLINT(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  REQUIRE(plan_create(first, tensor(i32, {2, 2, 2}).view(), 3).ok());
  second = std::move(first);
  CHECK(sums(second) == "0 0 7");
}

TEST_CASE("a failed plan_create leaves the plan as it was") {
  Plan plan;
  REQUIRE(plan_create(plan, tensor(i32, {1, 1, 0}).view(), 3).ok());
  const Tensor index = tensor(i32, {0, 1, 2});
  TestAllocator exhausted(0, forever);
  CHECK(plan_create(plan, index.view(), 2).code() == StatusCode::index_out_of_range);
  CHECK(plan_create(plan, index.view(), -1).code() == StatusCode::invalid_argument);
  CHECK(plan_create(plan, index.view(), 3, {.allocator = exhausted.get()}).code() == StatusCode::out_of_memory);
  CHECK(sums(plan) == "4 3 0");
}

TEST_CASE("a plan gives its memory back through its own copy of the allocator") {
  TestAllocator memory;
  {
    Plan plan;
    Allocator passed = *memory.get();
    REQUIRE(plan_create(plan, tensor(i64, {5000}, {7, 2, 9}).view(), 10, {.allocator = &passed}).ok());
    passed = {};
    CHECK(memory.live_bytes() >= 5000);
  }
  CHECK(memory.faults() == "");
}

TEST_CASE("sources are as long as the index, and within src unless they are padding") {
  const auto with = [](const Tensor& sources, std::int64_t size = 2) {
    Call call{Op::plan_reduce, tensor(f32, {0, 0}), 0, tensor(i64, {1, 1}), tensor(f32, {1, 2, 4})};
    call.policy = IndexPolicy::drop;
    call.plan_size = size;
    call.sources = sources;
    return outcome(call);
  };
  CHECK(with(tensor(i32, {2, 2})) == "0 8");
  CHECK(with(tensor(i32, {2, -1})) == "0 4");
  CHECK(with(tensor(i64, {0, 3})) == "shape_mismatch");
  CHECK(with(tensor(i64, {0, INT64_C(1) << 32})) == "shape_mismatch");
  CHECK(with(tensor(i32, {0, 1, 2})) == "shape_mismatch");
  CHECK(with(tensor(f32, {0, 1})) == "dtype_mismatch");
  CHECK(with(tensor(i32, {0, 1}), 3) == "shape_mismatch");
}

TEST_CASE("one plan serves several threads at once, each with its own dtype, width and reduction", "[threads]") {
  const Tensor index =
      make_call({.op = Op::index_reduce, .shape = {300}, .count = 2000, .pattern = Pattern::skewed}).index;
  Plan plan;
  REQUIRE(plan_create(plan, index.view(), 300).ok());

  constexpr std::array dtypes = {f32, c64, f16, i64, u8};
  std::array<std::string, dtypes.size()> faults;
  std::vector<std::thread> threads;
  for (std::size_t n = 0; n < dtypes.size(); ++n) {
    threads.emplace_back([&, n] {
      Random random(n);
      const auto width = static_cast<std::int64_t>(33 - 8 * n);
      const Tensor self = random_tensor(dtypes.at(n), {300, width}, false, false, random);
      const Tensor src = random_tensor(dtypes.at(n), {2000, width}, false, false, random);
      const Tensor own_index = allocate(i64, index.shape, index.strides);
      assign(own_index, index);
      const Trial trial({Op::index_reduce, self, 0, own_index, src, all_reductions.at(n), false});
      TestExecutor executor(TestExecutor::Kind::threads, 3);
      for (int round = 0; round < 2; ++round) {
        faults.at(n) += trial.judge(
            plan_reduce(plan, self.view(), 0, src.view(), all_reductions.at(n), false, {.executor = executor.get()}));
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& fault : faults) CHECK(fault == "");
}

}  // namespace
}  // namespace tk::test

// The walk over groups, at the sizes where it changes its pieces, its windows and its sharing among tasks.
#include <cstdint>
#include <string>
#include <vector>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/system.hpp"
#include "support/tuning.hpp"

namespace tk::test::walking {
namespace {

/// Everything is prefetched, aligned outputs are streamed, and a group of a few rows is a hub.
constexpr runtime::Machine tiny_machine = {64, 64, 64, 256};

/// The recipe's call with a plan from offsets, whose groups have these lengths.
Call call_with_lengths(Recipe recipe, const std::vector<std::int64_t>& lengths, Random& random) {
  Tensor offsets = tensor(i32, {std::ssize(lengths) + 1}, {0});
  recipe.count = 0;
  for (std::int64_t g = 0; g < std::ssize(lengths); ++g)
    store_integer(i32, offsets.at({g + 1}), recipe.count += lengths[g]);
  recipe.shape[0] = std::ssize(lengths);
  recipe.from_offsets = true;
  Call call = make_call(recipe, random);
  call.index = offsets;
  return call;
}

std::string faults_on(std::int32_t tasks, const Call& call) {
  const Tuning tuning{.machine = tiny_machine};
  TestExecutor executor(TestExecutor::Kind::shuffled, tasks);
  return Trial(call).faults({.executor = executor.get(), .tuning = &tuning});
}

/// One recipe for each family of loops.
std::vector<Recipe> families(DType dtype, const Shape& shape) {
  const Recipe sum{.op = Op::plan_aggregate, .dtype = dtype, .shape = shape, .with_sources = true};
  std::vector<Recipe> recipes(6, sum);
  recipes[0].op = Op::plan_reduce;
  recipes[1].reduce = Reduce::mean;
  recipes[1].with_weights = true;
  recipes[2].reduce = Reduce::amin;
  recipes[3].reduce = Reduce::amax;
  recipes[3].with_arg = true;
  recipes[4].op = Op::plan_dot;
  recipes[5].op = Op::plan_softmax;
  recipes[5].with_logsumexp = dtype != f32;
  std::erase_if(recipes, [&](const Recipe& recipe) { return !supports(recipe.op, dtype, recipe.reduce); });
  return recipes;
}

TEST_CASE("every width is covered by pieces, whose halves may overlap") {
  Random random(1);
  for (const std::int64_t width : {1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 95, 96, 97, 129}) {
    for (const DType dtype : {f32, random.pick({f16, bf16}), random.pick({f64, i8, i32, c64})}) {
      for (const Recipe& recipe : families(dtype, {1, width}))
        REQUIRE(faults_on(1, call_with_lengths(recipe, {1, 0, 3}, random)) == "");
    }
    for (const Shape& weights : {Shape{4, 1, 1}, Shape{4, 2, 1}, Shape{4, 2, width}}) {
      Call call = call_with_lengths({.op = Op::plan_aggregate, .shape = {1, 2, width}}, {1, 0, 3}, random);
      call.weights = random_tensor(f32, weights, false, false, random);
      REQUIRE(faults_on(1, call) == "");
    }
    REQUIRE(faults_on(1, call_with_lengths({.op = Op::plan_dot, .shape = {1, width, 1}}, {1, 0, 3}, random)) == "");
  }
}

TEST_CASE("a long group goes on from window to window, and a hub is shared among tasks") {
  Random random(1);
  for (const DType dtype : {f32, bf16, i32}) {
    for (const Shape& shape : {Shape{1, 1}, Shape{1, 2, 3}}) {
      for (const Recipe& recipe : families(dtype, shape))
        REQUIRE(faults_on(random.pick({1, 3}), call_with_lengths(recipe, {2, 2049, 0, 1}, random)) == "");
    }
    for (const Recipe& recipe : families(dtype, {1, 70}))
      REQUIRE(faults_on(5, call_with_lengths(recipe, {1, 37}, random)) == "");
  }
}

TEST_CASE("a long group goes in strips where there is no room to carry all its columns") {
  Random random(1);
  // The two planes of weights cannot be merged with the columns.
  Call weighted = call_with_lengths({.op = Op::plan_aggregate, .dtype = bf16, .shape = {1, 2, 270}}, {1, 40}, random);
  weighted.weights = random_tensor(bf16, {41, 2, 1}, false, false, random);
  CHECK(faults_on(1, weighted) == "");
  Call in_place =
      call_with_lengths({.op = Op::plan_softmax, .shape = {1, 270}, .with_logsumexp = true}, {40, 1}, random);
  in_place.src = in_place.self;
  CHECK(faults_on(1, in_place) == "");
}

TEST_CASE("the sorted strategies carry a long group too, with `self` and its `arg`") {
  for (const Op op : {Op::scatter_reduce, Op::scatter_arg_reduce}) {
    for (const bool include_self : {false, true}) {
      const Trial trial(make_call({.op = op,
                                   .dtype = include_self ? f32 : f16,
                                   .shape = {2, 5},
                                   .count = 2100,
                                   .pattern = Pattern::single,
                                   .reduce = op == Op::scatter_reduce ? Reduce::mean : Reduce::amax,
                                   .include_self = include_self}));
      for (const Strategy* strategy : {&strategies::presorted, &strategies::sorted})
        REQUIRE(faults_of_strategy(trial, *strategy, 1, tiny_machine) == "");
    }
  }
}

TEST_CASE("many short groups fill several windows, in which they are ordered by length") {
  Random random(1);
  for (const std::int64_t longest : {1, 10, 30}) {
    std::vector<std::int64_t> lengths(longest == 30 ? 60 : 520);
    for (std::int64_t& length : lengths) length = random.below(longest + 1);
    for (const Recipe& recipe : families(f32, {1, 1}))
      REQUIRE(faults_on(1, call_with_lengths(recipe, lengths, random)) == "");
  }
}

TEST_CASE("rows of whole cache lines take full pieces, and are streamed wherever their pieces fall") {
  Random random(1);
  for (const std::int64_t width : {16, 32, 64, 128}) {
    for (const DType dtype : {f32, bf16, f64}) {
      for (const Recipe& recipe : families(dtype, {1, width})) {
        Call call = call_with_lengths(recipe, {2, 0, 1}, random);
        for (Tensor* rows : {&call.self, &call.src}) {
          const Tensor aligned = rows->placed_in(mapped_memory(rows->footprint()), 0);
          assign(aligned, *rows);
          *rows = aligned;
        }
        REQUIRE(faults_on(1, call) == "");
      }
    }
  }
  for (const Shape& shape : {Shape{3, 1, 80}, Shape{3, 4, 12}}) {
    Call call = call_with_lengths({.op = Op::plan_aggregate, .shape = shape}, {2, 0, 1}, random);
    call.self = call.self.placed_in(mapped_memory(call.self.footprint()), 0);
    call.weights = random_tensor(f32, {3, shape[1], 1}, false, false, random);
    REQUIRE(faults_on(1, call) == "");
  }
}

TEST_CASE("sources may lie further apart than int32 can count") {
  constexpr std::int64_t far = INT64_C(1) << 33;
  const Tensor sources = tensor(i64, {far, 0, 1, far + 2, far + 1, 3});
  Plan plan;
  REQUIRE(plan_from_offsets(plan, tensor(i32, {0, 3, 3, 5, 6}).view(), sources.view()).ok());
  const Tensor src = tensor(f32, {3}).as_strided({2 * far}, {0});
  const Tensor out = tensor(f32, {4}, {7});
  const Tensor arg = tensor(i64, {4}, {7});
  REQUIRE(plan_aggregate(plan, out.view(), 0, src.view(), tensor(f32, {1, 2, 4, 8, 16, 32}).view(), Reduce::sum).ok());
  CHECK(values_of(out) == "21 0 72 96");
  REQUIRE(plan_aggregate(plan, out.view(), arg.view(), 0, src.view(), Reduce::amax).ok());
  CHECK(values_of(arg) == "8589934592 -1 8589934594 3");
}

}  // namespace
}  // namespace tk::test::walking

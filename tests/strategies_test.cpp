// Each strategy is reached on purpose, at a small size, by shrinking the machine that the schedule believes in.
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"
#include "support/machine.hpp"

namespace tk::test {
namespace {

using schedule::Strategy;

/// Runs the recipe on `threads` threads, and with each of its allocations failing.
void check_runs_as(Strategy expected, int threads, const Recipe& recipe) {
  const Trial trial(make_call(recipe));
  const ScopedMachine machine({.core_cache = 1024, .shared_cache = 16384, .task_bytes = 512});
  TestExecutor executor(TestExecutor::Kind::shuffled, threads);
  CHECK(trial.faults({.executor = executor.get()}) == "");
  REQUIRE(!ScopedMachine::strategies().empty());
  for (const Strategy ran : ScopedMachine::strategies()) CHECK(ran == expected);
  CHECK(faults_short_of_memory(trial) == "");
}

/// The same for both index dtypes and each way of accumulating: with and without `self`, counted and not.
void check_all_run_as(Strategy expected, int threads, Recipe recipe) {
  for (const DType index_dtype : {DType::int32, DType::int64}) {
    recipe.index_dtype = index_dtype;
    for (const Reduce reduce : {Reduce::sum, Reduce::mean}) {
      for (const bool include_self : {true, false}) {
        CAPTURE(name_of(index_dtype), reduce, include_self);
        recipe.reduce = reduce;
        recipe.include_self = include_self;
        check_runs_as(expected, threads, recipe);
      }
    }
  }
}

TEST_CASE("direct takes small calls, and lines that are enough for the threads", "[strategies]") {
  check_all_run_as(Strategy::direct, 4, {.shape = {3}, .count = 1});
  check_all_run_as(Strategy::direct, 4, {.shape = {16, 40}, .dim = 1, .count = 40, .form = Form::elementwise});
  // Few of many destinations: a mean sorts each line.
  check_all_run_as(Strategy::direct, 4, {.shape = {16, 900}, .dim = 1, .count = 20, .form = Form::elementwise});
}

TEST_CASE("staged takes many updates into few destinations", "[strategies]") {
  check_all_run_as(Strategy::staged, 1, {.shape = {20}, .count = 2000});
  check_all_run_as(Strategy::staged, 2, {.shape = {20, 3}, .count = 2000});
  check_all_run_as(Strategy::staged, 4, {.shape = {8, 32}, .count = 300, .form = Form::elementwise});
}

TEST_CASE("staged merges copies where the order of merging cannot show", "[strategies]") {
  for (const Pattern pattern : {Pattern::skewed, Pattern::single}) {
    check_runs_as(Strategy::staged, 8,
                  {.shape = {20}, .count = 2000, .pattern = pattern, .reduce = Reduce::amax, .special_values = true});
    check_runs_as(Strategy::staged, 8,
                  {.dtype = DType::int8, .shape = {20}, .count = 2000, .pattern = pattern, .reduce = Reduce::mean});
    check_runs_as(Strategy::staged, 8, {.op = Op::scatter, .shape = {20, 3}, .count = 2000, .pattern = pattern});
  }
}

TEST_CASE("presorted takes a sorted index", "[strategies]") {
  check_all_run_as(Strategy::presorted, 4, {.shape = {100, 33}, .count = 400, .pattern = Pattern::sorted});
  check_all_run_as(Strategy::presorted, 4, {.shape = {300}, .count = 600, .pattern = Pattern::sorted});
  // Long runs in one column go on trial.
  check_all_run_as(Strategy::presorted, 4, {.shape = {30}, .count = 2000, .pattern = Pattern::sorted});
  // One hot destination is shared by its columns.
  check_all_run_as(Strategy::presorted, 4, {.shape = {5, 100}, .count = 200, .pattern = Pattern::single});
}

TEST_CASE("grouped takes wide rows that outgrow the cache, or that many threads share", "[strategies]") {
  check_all_run_as(Strategy::grouped, 1, {.shape = {200, 40}, .count = 600, .pattern = Pattern::skewed});
  check_all_run_as(Strategy::grouped, 16, {.shape = {3, 40}, .count = 200});
  check_all_run_as(Strategy::grouped, 4, {.shape = {2, 200, 40}, .dim = 1, .count = 300});
  check_runs_as(Strategy::grouped, 4, {.op = Op::index_fill, .shape = {64, 200}, .dim = 1, .count = 50});
}

TEST_CASE("an index that is copied out along its rows is treated as broadcast", "[strategies]") {
  check_all_run_as(Strategy::grouped, 4, {.shape = {200, 40}, .count = 200, .form = Form::copied_out});
  check_runs_as(Strategy::direct, 4, {.shape = {200, 40}, .count = 100, .form = Form::nearly_copied_out});
}

TEST_CASE("partitioned takes narrow rows that outgrow the cache, or that many threads share", "[strategies]") {
  check_all_run_as(Strategy::partitioned, 1, {.shape = {5000}, .count = 5000});
  check_all_run_as(Strategy::partitioned, 2, {.shape = {500, 3}, .count = 3000, .stray_indices = true});
  // Several rounds, into accumulators that outlast them.
  check_all_run_as(Strategy::partitioned, 16, {.shape = {100}, .count = 4000, .pattern = Pattern::skewed});
  check_runs_as(Strategy::partitioned, 4, {.op = Op::scatter, .shape = {5000}, .count = 5000});
}

}  // namespace
}  // namespace tk::test

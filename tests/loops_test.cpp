// Sizes at which a kernel changes loops, looks ahead or carries, which random calls would meet only by luck.
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <tk/tk.hpp>

#include "kernels/keys.hpp"
#include "passes/groups.hpp"
#include "passes/row_list.hpp"
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/tuning.hpp"

namespace tk::test::loops {
namespace {

using namespace strategies;

/// Gives each update of a call with one line of keys the key `key_of(position)`.
template <class KeyOf>
void set_keys(const Call& call, KeyOf key_of) {
  const Shape first = Shape::filled(call.index.rank(), 0);
  for (std::int64_t i = 0; i < call.index.shape[0]; ++i)
    store_integer(call.index.dtype, call.index.at(first.with(0, i)), key_of(i));
}

TEST_CASE("rows of every width up to two cache lines take each update once") {
  for (std::int64_t width = 1; width <= 33; ++width) {
    for (const Reduce reduce : all_reductions) {
      REQUIRE(faults_beside_guard_pages(make_call({.shape = {5, width}, .count = 14, .reduce = reduce})) == "");
    }
  }
}

TEST_CASE("lines along the last axis, on both sides of the keys that are taken at once") {
  for (const std::int64_t count :
       {kernels::keys_at_once - 1, kernels::keys_at_once, kernels::keys_at_once + 1, 2 * kernels::keys_at_once + 3}) {
    for (const IndexPolicy policy : {IndexPolicy::wrap, IndexPolicy::drop}) {
      for (const Op op : {Op::scatter, Op::scatter_reduce, Op::gather}) {
        const Recipe recipe{.op = op,
                            .shape = {40, 9},
                            .dim = 1,
                            .count = count,
                            .form = Form::elementwise,
                            .policy = policy,
                            .stray_indices = true};
        REQUIRE(faults_beside_guard_pages(make_call(recipe)) == "");
      }
    }
  }
}

TEST_CASE("looking ahead for keys to prefetch stops at the end of the index") {
  const Tuning tuning{.machine = {.first_cache = 64, .core_cache = 64, .shared_cache = 64, .task_bytes = 2048}};
  for (std::int64_t count = 254; count < 262; ++count) {
    for (const DType index_dtype : {i32, i64}) {
      for (const Op op : {Op::scatter, Op::scatter_reduce, Op::gather}) {
        const Recipe recipe{.op = op, .shape = {2, 600}, .dim = 1, .count = count, .index_dtype = index_dtype};
        REQUIRE(faults_beside_guard_pages(make_call(recipe), &tuning) == "");
      }
    }
  }
}

TEST_CASE("so it does for rows, for a key per column, and for local keys, which look further") {
  int local = 0;
  for (std::int64_t count = 1200; count < 1208; ++count) {
    for (const Form form : {Form::broadcast, Form::elementwise}) {
      for (const std::int64_t width : {1, 3}) {
        for (const Pattern pattern : {Pattern::uniform, Pattern::nearly_sorted}) {
          Watched watched;
          const Tuning tuning = watched.through({.machine = {64, 64, 64, 2048}, .strategy = &direct, .tasks = 1});
          const Call call = make_call({.shape = {5000, width}, .count = count, .pattern = pattern, .form = form});
          // Runs of neighbours, with jumps between them that no hardware would follow.
          if (pattern != Pattern::uniform) set_keys(call, [](std::int64_t i) { return i / 8 * 997 % 4992 + i % 8; });
          REQUIRE(faults_beside_guard_pages(call, &tuning) == "");
          local += int{watched.decision.hints.prefetch_target && watched.decision.hints.local_keys};
        }
      }
    }
  }
  CHECK(local >= 16);
}

TEST_CASE("lists of rows that are nearly full, full, and one over") {
  for (const std::int64_t edge : {rows_per_filtered_list, rows_per_list, 2 * rows_per_list}) {
    for (const std::int64_t count : {edge - 1, edge, edge + 1}) {
      for (const Pattern pattern : {Pattern::uniform, Pattern::single}) {
        for (const bool include_self : {false, true}) {
          const Trial trial(
              make_call({.shape = {300, 33}, .count = count, .pattern = pattern, .include_self = include_self}));
          // Excluding `self` makes the last two reset each row as they first meet it.
          const Strategy* const listers[] = {&direct, &direct_by_key, &staged, &accumulated, &accumulated_by_key};
          for (const Strategy* strategy : std::span(listers, include_self ? 3 : 5))
            REQUIRE(faults_of_strategy(trial, *strategy, strategy == &direct ? 1 : 2, typical_machine,
                                       &loop_named("listed_rows")) == "");
        }
      }
    }
  }
}

TEST_CASE("a few strided rows are walked along, in stretches") {
  for (const std::int64_t count : {std::int64_t{1}, kernels::few_rows, kernels::few_rows + 1}) {
    constexpr std::int64_t stretch = kernels::columns_per_stretch;
    const Tuning tuning{.loop = &loop_named("listed_columns")};
    for (const std::int64_t rows : {stretch - 1, stretch, stretch + 1, 2 * stretch + 44}) {
      for (const Op op : {Op::index_reduce, Op::index_copy, Op::index_fill, Op::index_select})
        REQUIRE(faults_beside_guard_pages(make_call({.op = op, .shape = {rows, 3}, .dim = 1, .count = count}),
                                          &tuning) == "");
    }
  }
}

TEST_CASE("a run of one key is taken in a register, wherever it starts and ends") {
  for (std::int64_t length = 1; length <= 2 * kernels::keys_at_once + 1; ++length) {
    for (const Reduce reduce : all_reductions) {
      const Call call = make_call({.shape = {5}, .count = 60, .reduce = reduce});
      // The first and last keys that are taken at once may agree while the two between them do not.
      set_keys(call, [&](std::int64_t i) { return i % 13 == 12 ? 4 : i / length % 3; });
      for (const Strategy* strategy : {reduce == Reduce::mean ? &accumulated : &direct, &staged})
        REQUIRE(faults_of_strategy(Trial(call), *strategy, 1) == "");
    }
  }
}

TEST_CASE("long segments of one column go side by side, and each ends in its own time") {
  for (const std::int64_t segments : {3, 4, 7, 9}) {
    for (const Reduce reduce : {Reduce::sum, Reduce::prod, Reduce::mean}) {
      for (const bool include_self : {false, true}) {
        const Call call = make_call(
            {.shape = {2 * segments}, .count = 40 * segments, .reduce = reduce, .include_self = include_self});
        // Every third cedes a few updates to the next, so that the shortest of four is now this one and now that.
        set_keys(call, [](std::int64_t i) { return 2 * (i / 40 + int{i / 40 % 3 == 1 && i % 40 >= 31}); });
        REQUIRE(faults_of_strategy(Trial(call), presorted, 1) == "");
      }
    }
  }
}

TEST_CASE("reading the target ahead keeps to its elements") {
  Random random(1);
  int warmed = 0;
  for (int number = 0; number < 30; ++number) {
    const Recipe recipe{.op = random.pick({Op::scatter, Op::scatter_reduce, Op::gather}),
                        .shape = {4, 1100, random.pick({1, 3, 17})},
                        .dim = 1,
                        .count = 400,
                        .form = random.pick({Form::broadcast, Form::elementwise}),
                        .irregular = random.one_in(2)};
    // A plane is warmed if it fits well in the shared cache, and the whole call does not.
    const std::int64_t cache = 10 * recipe.shape[1] * recipe.shape[2] * std::int64_t{sizeof(float)};
    Watched watched;
    const Tuning tuning = watched.through({.machine = {256, 1024, cache, 1 << 20}, .strategy = &direct, .tasks = 1});
    REQUIRE(faults_beside_guard_pages(make_call(recipe, random), &tuning) == "");
    warmed += int{watched.decision.hints.warm_target};
  }
  CHECK(warmed >= 10);
}

TEST_CASE("a single update is listed once for each plane") {
  for (const Op op : {Op::index_fill, Op::index_reduce, Op::index_select}) {
    const Recipe recipe{.op = op, .shape = {9, 3, 5}, .dim = 1, .count = 1, .reduce = Reduce::mean};
    CHECK(Trial(make_call(recipe)).faults() == "");
  }
}

TEST_CASE("after a stray key the careful loop hands back to the fast one, however many keys are left") {
  for (std::int64_t left = kernels::careful_keys - 2; left <= kernels::careful_keys + 2 * kernels::keys_at_once;
       ++left) {
    for (const IndexPolicy policy : {IndexPolicy::wrap, IndexPolicy::drop}) {
      for (const std::int64_t width : {1, 2}) {
        const std::int64_t before = 4 + left % 3;
        const Call call = make_call({.shape = {7, width}, .count = before + left, .policy = policy});
        // Once it has met a negative key, the fast loop wraps the later ones itself.
        set_keys(call, [&](std::int64_t i) { return i == before || i == before + left - 2 ? -3 : i * 3 % 7; });
        const Trial trial(call);
        for (const Strategy* strategy : {&direct, &staged, &partitioned, &sorted})
          REQUIRE(faults_of_strategy(trial, *strategy, 1) == "");
      }
    }
  }
}

TEST_CASE("groups go to the kernel in batches, wherever the last one ends") {
  for (const std::int64_t length : {1, 3, 9}) {
    for (std::int64_t groups = groups_per_batch - run_leap - 2; groups <= 2 * groups_per_batch + 4;
         groups += groups == groups_per_batch + run_leap + 2 ? 40 : 1) {
      for (const Op op : {Op::index_reduce, Op::index_copy, Op::plan_reduce}) {
        const Call call = make_call({.op = op, .shape = {2 * groups}, .count = groups * length});
        set_keys(call, [&](std::int64_t i) { return i / length * 2 + 1; });
        REQUIRE(faults_of_strategy(Trial(call), op == Op::plan_reduce ? planned : presorted, 1) == "");
      }
    }
  }
}

TEST_CASE("a long segment keeps its NaN and its first zero, in whichever lane they lie") {
  for (const DType dtype : {f32, f64, f16}) {
    for (const std::int64_t count : {8, 16, 33, 75}) {
      for (const Reduce reduce : {Reduce::amax, Reduce::amin}) {
        const Call call =
            make_call({.dtype = dtype, .shape = {1}, .count = count, .reduce = reduce, .include_self = false});
        const double loser = reduce == Reduce::amax ? -1 : 1;
        for (std::int64_t first = 0; first < count; ++first) {
          for (const double odd : {not_a_number, 0.0, -0.0, -loser}) {
            // All that follows a zero is the other zero.
            for (std::int64_t i = 0; i < count; ++i)
              store_real(dtype, call.src.at({i}), i == first ? odd : i > first && odd == 0 ? -odd : loser);
            REQUIRE(faults_of_strategy(Trial(call), presorted, 1) == "");
          }
        }
      }
    }
  }
}

TEST_CASE("partitioned keeps the order, the counts and the accumulators from round to round") {
  // Each round forks once to deal, and once to apply.
  std::int64_t forks = 0;
  const Executor backwards{&forks, 3,
                           [](void* context, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
                             ++*static_cast<std::int64_t*>(context);
                             while (count-- > 0) task(arg, count);
                           }};
  const Tuning tuning{.machine = {256, 1024, 1024, 1 << 20}, .strategy = &partitioned, .tasks = 3};
  for (const DType dtype : {f32, f16}) {
    for (const std::int64_t width : {1, 3}) {
      for (const Reduce reduce : {Reduce::sum, Reduce::mean}) {
        for (const bool include_self : {false, true}) {
          const Trial trial(make_call({.dtype = dtype,
                                       .shape = {200, width},
                                       .count = 2501,
                                       .pattern = Pattern::skewed,
                                       .reduce = reduce,
                                       .include_self = include_self}));
          forks = 0;
          REQUIRE(trial.faults({.executor = &backwards, .tuning = &tuning}) == "");
          REQUIRE(forks >= 6);
        }
      }
    }
  }
}

TEST_CASE("one key out of order is noticed anywhere, and the call is planned anew") {
  constexpr std::int64_t count = 150;
  TestExecutor executor(TestExecutor::Kind::shuffled, 3);  // so that the survey has seams
  for (const DType index_dtype : {i32, i64}) {
    const Call call = make_call({.shape = {count + 1}, .count = count, .index_dtype = index_dtype});
    for (std::int64_t dip = 1; dip <= count; ++dip) {
      set_keys(call, [&](std::int64_t i) { return i == dip ? i - 1 : i + 1; });
      const Trial trial(call);
      for (const Strategy* strategy : {&presorted, &presorted_on_trial, &direct_by_key}) {
        Watched watched;
        const Tuning tuning = watched.through({.machine = {256, 256, 256, 64}, .strategy = strategy, .tasks = 3});
        REQUIRE(trial.faults({.executor = executor.get(), .tuning = &tuning}) == "");
        REQUIRE(watched.facts.sorted == (dip == count));
      }
    }
  }
}

TEST_CASE("the pass over a long index misses no position") {
  constexpr std::int32_t count = 4133;
  std::vector<std::int32_t> index(count);
  std::iota(index.begin(), index.end(), 0);
  std::vector<std::int8_t> self(count);
  std::int32_t refusals = 0;
  for (std::int32_t& key : index) {
    const std::int32_t valid = std::exchange(key, count);
    const Status status = index_fill({self.data(), {count}}, 0, {index.data(), {count}}, 1);
    refusals += status.code() == StatusCode::index_out_of_range ? 1 : 0;
    key = valid;
  }
  CHECK(refusals == count);
}

}  // namespace
}  // namespace tk::test::loops

// Sizes at which a kernel changes loops, looks ahead or carries, which random calls would meet only by luck.
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/tuning.hpp"

namespace tk::test {
namespace {

TEST_CASE("rows of every width up to two cache lines take each update once") {
  for (std::int64_t width = 1; width <= 33; ++width) {
    for (const Reduce reduce : all_reductions) {
      REQUIRE(faults_beside_guard_pages(make_call({.shape = {5, width}, .count = 14, .reduce = reduce})) == "");
    }
  }
}

TEST_CASE("lines along the last axis, on both sides of being short") {
  for (const std::int64_t count : {2, 3, 23, 24, 25}) {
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

TEST_CASE("one key out of order is noticed anywhere in a long run") {
  const Tuning tuning{.strategy = &strategies::presorted};
  for (const DType index_dtype : {i32, i64}) {
    for (std::int64_t position = 0; position < 40; ++position) {
      const Call call = make_call({.shape = {3}, .count = 600, .pattern = Pattern::sorted, .index_dtype = index_dtype});
      store(index_dtype, call.index.at({position + 41}), 2);
      REQUIRE(Trial(call).faults({.max_threads = 1, .tuning = &tuning}) == "");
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
}  // namespace tk::test

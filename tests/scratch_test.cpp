// Calls whose scratch could easily follow `self`, a broadcast or the threads, and must follow the updates.
#include <cstdint>
#include <vector>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"
#include "support/trial.hpp"

namespace tk::test {
namespace {

TEST_CASE("a plan that reads its own self copies only the slices that it names") {
  constexpr std::int64_t rows = 10000;
  std::vector<float> data(rows * 2);
  data[0] = 1;
  data[2 * rows - 1] = 5;
  const std::int64_t index[] = {0, rows - 1};
  const std::int64_t sources[] = {rows - 1, 0};
  Plan plan;
  REQUIRE(plan_create(plan, {index, {2}}, rows, ConstTensorView(sources, {2})).ok());

  TestAllocator allocator;
  const TensorView self(data.data(), {rows, 2});
  REQUIRE(plan_reduce(plan, self, 0, self, Reduce::sum, true, {.allocator = allocator.get()}).ok());
  CHECK(allocator.requests() == 0);
  CHECK(std::vector{data[0], data[1], data[2 * rows - 2], data[2 * rows - 1]} == std::vector<float>{1, 5, 1, 5});
}

TEST_CASE("scatter_nd checks a broadcast tuple once where there is nothing to write") {
  constexpr std::int64_t tuples = std::int64_t{1} << 40;
  const TensorView self(nullptr, DType::float32, {5, 0});
  const ConstTensorView updates(nullptr, DType::float32, {tuples, 0});
  std::int64_t coordinate = 4;
  const ConstTensorView indices(&coordinate, {tuples, 1}, {0, 1});
  CHECK(scatter_nd(self, indices, updates).ok());
  coordinate = 5;
  CHECK(scatter_nd(self, indices, updates).code() == StatusCode::index_out_of_range);
}

TEST_CASE("scatter_nd copies broadcast updates that lie in self once") {
  constexpr std::int64_t tuples = 100;
  constexpr std::int64_t width = 500;
  std::vector<float> data(2 * width, 1);
  const std::int64_t coordinate = 0;
  TestAllocator allocator;
  REQUIRE(scatter_nd_reduce({data.data(), {2, width}}, {&coordinate, {tuples, 1}, {0, 1}},
                            {data.data(), {tuples, width}, {0, 1}}, Reduce::sum, true,
                            {.max_threads = 1, .allocator = allocator.get()})
              .ok());
  CHECK(data[width - 1] == 101);
  CHECK(allocator.requests() == 0);
}

TEST_CASE("the wide accumulators of an integer mean stay within the limit when tiles are uneven") {
  constexpr std::int64_t count = 2000;
  constexpr std::int64_t width = 17;
  for (const std::int64_t size : {2 * count, 4 * count}) {
    const Trial trial(make_call({.dtype = DType::int32,
                                 .shape = {size, width},
                                 .count = count,
                                 .form = Form::elementwise,
                                 .index_dtype = DType::int32,
                                 .reduce = Reduce::mean}));
    TestExecutor executor(TestExecutor::Kind::shuffled, 2);
    TestAllocator allocator;
    CHECK(trial.faults({.executor = executor.get(), .allocator = allocator.get()}) == "");
    CHECK(allocator.peak_bytes() <= 128 * count * width);
  }
}

}  // namespace
}  // namespace tk::test

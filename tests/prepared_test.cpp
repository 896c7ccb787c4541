// What is particular to prepared calls. The random tests hold their results to the reference.
#include <cstdint>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <tk/c_api.h>
#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"

namespace tk::test::preparing {
namespace {

using Cells = std::vector<float>;

/// Adds two floats into four.
Status prepare_add(Prepared& prepared, Options options = {}) {
  options.prepare = &prepared;
  return index_reduce({nullptr, f32, {4}}, 0, {nullptr, i64, {2}}, {nullptr, f32, {2}}, Reduce::sum, true, options);
}

struct Fixture {
  Fixture() { REQUIRE(prepare_add(add).ok()); }

  Prepared add;
  Cells self = {1, 2, 3, 4};
  std::int64_t index[2] = {3, -4};
  float src[2] = {10, 20};
};

TEST_CASE_METHOD(Fixture, "a prepared call runs on any data, and moves like a value") {
  CHECK(add.run({self.data(), index, src}).ok());
  const Prepared moved = std::move(add);
  CHECK(moved.run({self.data(), index, self.data() + 2}).ok());
  CHECK(self == Cells{35, 2, 3, 17});
  // NOLINTNEXTLINE(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
  CHECK((add.empty() && add.run({self.data(), index, src}).code() == StatusCode::invalid_argument));
}

TEST_CASE_METHOD(Fixture, "a run gets the plain call's errors, with nothing written") {
  const auto same_error = [&](void* self_data, const void* index_data, const void* src_data) {
    const Status plain =
        index_reduce({self_data, f32, {4}}, 0, {index_data, i64, {2}}, {src_data, f32, {2}}, Reduce::sum, true);
    const Status status = add.run({self_data, index_data, src_data});
    return !status.ok() && status.code() == plain.code() && std::string(status.message()) == plain.message();
  };
  const std::int64_t stray[2] = {0, 4};
  CHECK(same_error(nullptr, index, src));
  CHECK(same_error(self.data(), nullptr, src));
  CHECK(same_error(self.data(), index, reinterpret_cast<const char*>(src) + 1));
  CHECK(same_error(self.data(), stray, src));
  CHECK(self == Cells{1, 2, 3, 4});
}

TEST_CASE_METHOD(Fixture, "a run refuses a wrong count, a const output and a pointer to another dtype") {
  CHECK(add.run({self.data(), index}).message() ==
        std::string("index_reduce: the call was prepared for 3 tensors, and is run on 2"));
  CHECK(add.run({std::as_const(self).data(), index, src}).code() == StatusCode::invalid_argument);
  CHECK(add.run({self.data(), src, index}).code() == StatusCode::dtype_mismatch);
  CHECK(add.run({self.data(), index, src}, {.max_threads = -1}).code() == StatusCode::invalid_argument);
  CHECK(tk_prepared_run(nullptr, nullptr, 0, nullptr) == TK_INVALID_ARGUMENT);
  CHECK(self == Cells{1, 2, 3, 4});
}

TEST_CASE_METHOD(Fixture, "the policy is fixed when a call is prepared") {
  REQUIRE(prepare_add(add, {.index_policy = IndexPolicy::drop}).ok());
  CHECK(add.run({self.data(), index, src}, {.index_policy = IndexPolicy::strict}).ok());
  CHECK(self == Cells{1, 2, 3, 14});
}

TEST_CASE("each run converts and checks its own value") {
  Prepared prepared;
  REQUIRE(fill({nullptr, DType::uint8, {2}}, 1000, {.prepare = &prepared}).ok());
  std::uint8_t bytes[2] = {};
  int value = 7;
  CHECK(prepared.run({bytes, &value}).ok());
  value = 256;
  CHECK(prepared.run({bytes, &value}).code() == StatusCode::value_out_of_range);
  CHECK(bytes[1] == 7);
}

TEST_CASE_METHOD(Fixture,
                 "it comes from its call's allocator, which the query covers, and a failure leaves the old one") {
  std::size_t bytes = 0;
  Prepared other;
  REQUIRE(prepare_add(other, {.scratch_query = &bytes}).ok());
  CHECK(other.empty());
  TestAllocator allocator;
  REQUIRE(prepare_add(other, {.allocator = allocator.get()}).ok());
  CHECK((allocator.live_bytes() > 0 && allocator.live_bytes() + 63 <= bytes));
  other = {};
  CHECK(allocator.faults() == "");

  TestAllocator failing(0, forever);
  CHECK(prepare_add(add, {.allocator = failing.get()}).code() == StatusCode::out_of_memory);
  CHECK(copy({nullptr, f32, {4}}, {nullptr, f32, {3}}, {.prepare = &add}).code() == StatusCode::shape_mismatch);
  CHECK(add.run({self.data(), index, src}, {.allocator = failing.get()}).ok());
}

TEST_CASE("a run's scratch query is the plain call's") {
  const Call call = make_call({.shape = {50'000}, .count = 20'000, .reduce = Reduce::mean});
  std::size_t plain = 0;
  std::size_t prepared = 0;
  CHECK(run(call, {.scratch_query = &plain}).ok());
  CHECK(run(call, {.scratch_query = &prepared, .prepared = true}).ok());
  CHECK((plain > 0 && prepared == plain));
}

TEST_CASE_METHOD(Fixture, "making a plan cannot be prepared") {
  Plan plan;
  CHECK(plan_create(plan, {index, {1}}, 4, {.prepare = &add}).code() == StatusCode::invalid_argument);
}

TEST_CASE_METHOD(Fixture, "one prepared call runs on several threads at once", "[threads]") {
  Cells other = self;
  const auto repeat = [&](Cells& cells) {
    for (int i = 0; i < 1000; ++i) static_cast<void>(add.run({cells.data(), index, src}));
  };
  std::thread thread(repeat, std::ref(other));
  repeat(self);
  thread.join();
  CHECK(self == Cells{20'001, 2, 3, 10'004});
  CHECK(other == self);
}

}  // namespace
}  // namespace tk::test::preparing

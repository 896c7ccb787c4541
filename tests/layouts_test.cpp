// The loops for transposed tensors, padded and narrow keys, batch axes and rows with an arg, at the sizes where they
// change their ways.
#include <cstdint>
#include <string>
#include <utility>

#include "passes/sieve.hpp"
#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/tuning.hpp"

namespace tk::test::layouts {
namespace {

using namespace strategies;

/// The same values, with the last two axes swapped in memory.
Tensor transposed(const Tensor& tensor) {
  const std::int64_t last = tensor.rank() - 1;
  Tensor result =
      allocate(tensor.dtype, tensor.shape, tensor.strides.with(last - 1, 1).with(last, tensor.shape[last - 1]));
  assign(result, tensor);
  return result;
}

/// Makes the call beside guard pages, and gives its faults, or else the name of the loop that ran.
std::string loop_of(const Call& call, Tuning tuning = {.machine = typical_machine}) {
  Watched watched;
  tuning = watched.through(tuning);
  const std::string faults = faults_beside_guard_pages(call, &tuning);
  return !faults.empty() ? faults : watched.decision.loop != nullptr ? watched.decision.loop->name : "none";
}

TEST_CASE("transposes on both sides of a square, a band and a strip") {
  for (const DType dtype : {u8, f16, f32, f64, DType::complex128}) {
    for (const auto& [rows, columns] : {std::pair(3, 30), {8, 8}, {9, 15}, {35, 7}, {67, 9}, {9, 259}}) {
      CAPTURE(dtype, rows, columns);
      for (const Op op : {Op::copy, Op::index_copy, Op::index_select, Op::masked_fill}) {
        Call call =
            make_call({.op = op, .dtype = dtype, .shape = {2, rows, columns}, .count = 2, .form = Form::elementwise});
        call.self = transposed(call.self);
        REQUIRE(loop_of(call, {.strategy = &direct}) == (takes_index(op) ? "blocked_slices" : "none"));
      }
    }
  }
}

TEST_CASE("a transposed mask of more than one patch") {
  Call call = make_call({.op = Op::masked_fill, .dtype = u8, .shape = {70, 131}, .form = Form::elementwise});
  call.self = transposed(call.self);
  CHECK(faults_beside_guard_pages(call) == "");
}

TEST_CASE("a mask whose self has short rows along another axis") {
  for (const Shape& shape : {Shape{3, 700, 9}, Shape{8, 5, 600}, Shape{63, 70, 70}}) {
    Call call = make_call({.op = Op::masked_fill, .dtype = f16, .shape = shape, .form = Form::elementwise});
    call.self = call.self.as_strided(shape, {1, shape[0], shape[0] * shape[1]}, 0);
    CHECK(faults_beside_guard_pages(call) == "");
  }
}

TEST_CASE("a sieve keeps the order of the updates, wherever its vectors and its rounds end") {
  Random random(1);
  for (const std::int64_t count : {keys_per_sieve + 1, keys_per_sieve + 8, 4 * keys_per_sieve - 1}) {
    for (const DType dtype : {f32, f64, f16, u8}) {
      for (const IndexPolicy policy : {IndexPolicy::wrap, IndexPolicy::drop, IndexPolicy::modulo}) {
        const std::int64_t width = random.pick({1, 1, 3});
        const Call call = make_call({.op = random.pick({Op::scatter, Op::scatter_value, Op::scatter_reduce}),
                                     .dtype = dtype,
                                     .shape = {9, width},
                                     .count = count,
                                     .form = Form::elementwise,
                                     .index_dtype = random.pick({i32, i64}),
                                     .policy = policy,
                                     .stray_indices = true},
                                    random);
        const Strategy* const strategy = dtype == f16 && reduces(call.op) ? &accumulated_by_key : &direct_by_key;
        REQUIRE(loop_of(call, {.strategy = strategy, .tasks = 2}) ==
                (runs_fallback() ? "listed_columns" : "sieved_lines"));
      }
    }
  }
}

TEST_CASE("padding is noticed, and its rows are listed") {
  const Call call = make_call({.op = Op::index_reduce, .shape = {50, 4}, .count = 700, .policy = IndexPolicy::drop});
  for (std::int64_t i = 0; i < 700; i += 3) store_integer(i64, call.index.at({i}), -1);
  CHECK(loop_of(call) == "listed_rows");
  CHECK(faults_beside_guard_pages(call) == "");  // as a small call
}

TEST_CASE("a lookup by uint8 skips its checks only in a table of 256 or more") {
  for (const DType dtype : {u8, f32, DType::complex128}) {
    for (const std::int64_t size : {255, 256}) {
      const Call call = make_call({.op = Op::index_select,
                                   .dtype = dtype,
                                   .shape = {size},
                                   .count = 203,
                                   .index_dtype = u8,
                                   .policy = IndexPolicy::drop});
      store_integer(u8, call.index.at({202}), 255);
      CHECK(loop_of(call) == (size == 256 && !runs_fallback() ? "byte_lookup" : "listed_columns"));
    }
  }
}

TEST_CASE("rows with an arg keep the first of equals and the first NaN, in short groups and in long ones") {
  Random random(1);
  for (const DType dtype : {f32, f64}) {
    for (const std::int64_t width : {2, 4, 7, 8, 21}) {
      for (const std::int64_t count : {20, 800}) {
        const Call call = make_call({.op = Op::scatter_arg_reduce,
                                     .dtype = dtype,
                                     .shape = {2, width},
                                     .count = count,
                                     .reduce = random.pick({Reduce::amax, Reduce::amin}),
                                     .include_self = random.one_in(2),
                                     .special_values = true},
                                    random);
        const std::string loop =
            loop_of(call, {.strategy = random.pick({&direct, &staged}), .loop = &loop_named("arg_rows"), .tasks = 1});
        REQUIRE(loop == (!runs_fallback() ? "arg_rows" : width <= 4 ? "strided_lines" : "across_columns"));
      }
    }
  }
}

TEST_CASE("converted rows are streamed, whatever their alignment") {
  Random random(1);
  for (const Op op : {Op::index_select, Op::index_copy}) {
    for (const DType dtype : {f32, f32, f64, f16}) {
      const Call call = make_call({.op = op, .dtype = dtype, .shape = {9, 75}, .count = 20, .converts = true}, random);
      CHECK(loop_of(call, {.machine = {64, 64, 64, 1 << 20}, .strategy = &direct}) == "listed_rows");
      CHECK(loop_of(call, {.machine = typical_machine, .strategy = &direct}) == "converted_rows");
    }
  }
}

TEST_CASE("an index that counts along an axis is a batch axis, and one that nearly does is not") {
  for (const std::int64_t counting : {0, 1}) {
    for (const std::int64_t last : {29, 3, 30}) {
      Random random(1);
      const Tensor numbers = tensor(i32, {30, 1}, {0});
      for (std::int64_t i = 0; i < 30; ++i) store_integer(i32, numbers.at({i, 0}), i == 29 ? last : i);
      const Tensor batch = numbers.broadcast_to({30, 20});
      const Tensor picks = tensor(i64, {30, 20}, {4, -1, 0, 29, 7, 7, 2});
      Call call{.op = Op::index_get,
                .self = tensor(f32, {2, 30, 20, 3}, {0}),
                .dim = 1,
                .index = counting == 0 ? batch : picks,
                .src = random_tensor(f32, {2, 30, 30, 3}, false, /*irregular=*/true, random)};
      call.more_indices = {counting == 0 ? picks : batch};
      CHECK(Trial(call).faults() == "");
      store_integer(i64, picks.at({29, 19}), 30);
      CHECK(outcome(call) == "index_out_of_range");
    }
  }
}

}  // namespace
}  // namespace tk::test::layouts

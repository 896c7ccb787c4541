// plan_from_offsets, plan_aggregate and plan_dot: worked examples, and what they refuse.
#include <string>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"

namespace tk::test {
namespace {

/// Three bags from a table of three rows: rows 2 and 0, none, and row 1.
Call bags(Reduce reduce) {
  return {.op = Op::plan_aggregate,
          .self = tensor(f32, {3, 2}, {not_a_number}),
          .index = tensor(i32, {0, 2, 2, 3}),
          .src = tensor(f32, {3, 2}, {1, 6, 3, 4, 5, 2}),
          .reduce = reduce,
          .arg = tensor(i64, {3, 2}, {7}),
          .sources = tensor(u8, {2, 0, 1}),
          .from_offsets = true};
}

/// The name of the error, and its message.
std::string refusal_of(const Call& call) { return outcome(call) + ", " + run(call, {.api = Api::c}).message(); }

TEST_CASE("plan_aggregate writes all of out, and never reads it") {
  CHECK(outcome(bags(Reduce::sum)) == "6 8 0 0 3 4");
  CHECK(outcome(bags(Reduce::mean)) == "3 4 0 0 3 4");
  CHECK(outcome(bags(Reduce::prod)) == "5 12 1 1 3 4");
  CHECK(outcome(bags(Reduce::amin)) == "1 2 0 0 3 4");

  Call call = bags(Reduce::amax);
  call.with_arg = true;
  CHECK(outcome(call) == "5 6 0 0 3 4 arg 2 0 -1 -1 1 1");
  call.sources.reset();
  CHECK(outcome(call) == "3 6 0 0 5 2 arg 1 0 -1 -1 2 2");
  call.index = tensor(i32, {0, 0, 0, 0});
  call.src = tensor(f32, {0, 2}, {0});
  CHECK(outcome(call) == "0 0 0 0 0 0 arg -1 -1 -1 -1 -1 -1");
}

TEST_CASE("weights follow the updates' own order, and a mean still divides by the count") {
  Call call = bags(Reduce::sum);
  call.weights = tensor(f32, {3, 1}, {10, 100, -1});
  CHECK(outcome(call) == "150 620 0 0 -3 -4");
  call.reduce = Reduce::mean;
  CHECK(outcome(call) == "75 310 0 0 -3 -4");

  call.from_offsets = false;
  call.plan_size = 3;
  call.index = tensor(i64, {2, -1, 0});
  call.policy = IndexPolicy::drop;
  call.weights = tensor(f32, {3, 2}, {10, 20, 30, 40, 50, 60});
  CHECK(outcome(call) == "150 240 0 0 50 40");
}

TEST_CASE("a weighted update is rounded in the accumulator's type before it is added") {
  const auto sum = [](DType dtype, double x, double minus_square) {
    return outcome({.op = Op::plan_aggregate,
                    .self = tensor(dtype, {9}),
                    .index = tensor(i32, {0, 2}),
                    .src = tensor(dtype, {minus_square, x}),
                    .from_offsets = true,
                    .weights = tensor(dtype, {1, x})});
  };
  CHECK(sum(f32, 1 + 0x1p-12, -1 - 0x1p-11) == "0");          // fused, it would be 2^-24
  CHECK(sum(bf16, 1 + 0x1p-4, -1 - 0x1p-3) == "0.00390625");  // rounded to bfloat16, it would be 0
}

TEST_CASE("under drop a negative source pads a bag, and weights and products keep their positions") {
  Call call{.op = Op::plan_aggregate,
            .self = tensor(f32, {7, 7, 7}),
            .index = tensor(i32, {0, 3, 4, 6}),
            .src = tensor(f32, {1, 10, 100}),
            .policy = IndexPolicy::drop,
            .plan_size = 3,
            .sources = tensor(i64, {0, -1, 2, -1, 1, INT64_MIN}),
            .from_offsets = true};
  for (const bool from_offsets : {true, false}) {
    if (!(call.from_offsets = from_offsets)) call.index = tensor(i32, {0, 0, 0, 1, 2, 2});
    CHECK(outcome(call) == "101 0 10");
    Call mean = call;
    mean.reduce = Reduce::mean;
    CHECK(outcome(mean) == "50.5 0 10");
    Call weighted = call;
    weighted.weights = tensor(f32, {2, not_a_number, 3, not_a_number, 4, not_a_number});
    CHECK(outcome(weighted) == "302 0 40");
    Call dot = call;
    dot.op = Op::plan_dot;
    dot.self = tensor(f32, {6}, {7});
    dot.src = dot.by_destination = tensor(f32, {3, 1}, {1, 10, 100});
    CHECK(outcome(dot) == "1 0 100 0 1000 0");
    for (const IndexPolicy policy : {IndexPolicy::wrap, IndexPolicy::strict, IndexPolicy::trusted}) {
      mean.policy = policy;
      CHECK(refusal_of(mean).ends_with("sources[1] = -1 is out of range for any src"));
    }
  }
}

TEST_CASE("the highest source, a negative one and a huge one are found at any position") {
  for (const DType dtype : {i32, i64}) {
    for (std::int64_t position = 0; position < 37; ++position) {
      const auto with = [&](Int128 source) {
        Call call = bags(Reduce::sum);
        call.index = tensor(i32, {0, 2, 2, 37});
        call.sources = tensor(dtype, {37}, {1});
        store_integer(dtype, call.sources->at({position}), source);
        return outcome(call);
      };
      CHECK(with(3) == "shape_mismatch");
      CHECK(with(-1) == "index_out_of_range");
      if (dtype == i64) CHECK(with(INT64_C(1) << 32) == "shape_mismatch");
    }
  }
}

TEST_CASE("the source of an update that its index drops is not checked, and an unsigned source is no padding") {
  Call call{.op = Op::plan_aggregate,
            .self = tensor(f32, {7, 7}),
            .index = tensor(i32, {1, -1, 2}),
            .src = tensor(f32, {1, 10}),
            .policy = IndexPolicy::drop,
            .plan_size = 2,
            .sources = tensor(u64, {1, 500, UINT64_MAX})};
  CHECK(outcome(call) == "0 10");
  call.index = tensor(i32, {1, -1, 0});
  CHECK(run(call).message() ==
        std::string("plan_create: sources[2] = 18446744073709551615 is out of range for any src"));
}

TEST_CASE("plan_dot is the gradient of the weights") {
  Call call = bags(Reduce::sum);
  call.op = Op::plan_dot;
  call.self = tensor(f32, {3}, {not_a_number});
  call.by_destination = tensor(f32, {3, 2}, {1, 10, 7, 7, 100, 1000});
  CHECK(outcome(call) == "25 61 4300");

  call.from_offsets = false;
  call.plan_size = 3;
  call.index = tensor(i64, {2, -1, 0});
  call.policy = IndexPolicy::drop;
  CHECK(outcome(call) == "2500 0 43");
}

TEST_CASE("offsets start at 0, never fall, and end at the length of sources") {
  const auto with = [](const Tensor& offsets) {
    Call call = bags(Reduce::sum);
    call.index = offsets;
    return refusal_of(call);
  };
  const std::string invalid = "invalid_argument, plan_from_offsets: ";
  CHECK(with(tensor(i32, {1, 2, 2, 3})) == invalid + "offsets[0] = 1 is not 0");
  CHECK(with(tensor(i8, {0, 2, 1, 3})) == invalid + "offsets[2] = 1 is below the 2 before it");
  CHECK(with(tensor(i64, {0, 2, 2, 4})) == invalid + "offsets[3] = 4 is not the length of sources, 3");
  CHECK(with(tensor(u64, {0, 2, UINT64_MAX, 3})) == invalid + "offsets[2] = 18446744073709551615 is beyond int64");
  CHECK(with(tensor(i32, {0}, {0})) == invalid + "offsets is empty, and must start at 0");
  CHECK(with(tensor(i32, {2, 2}, {0})).starts_with("shape_mismatch"));
  CHECK(with(tensor(f32, {0, 2, 2, 3})).starts_with("dtype_mismatch"));
}

TEST_CASE("a plan from offsets alone costs its size, however many updates it has") {
  constexpr std::int64_t updates = INT64_C(1) << 50;
  TestAllocator allocator;
  Plan plan;
  REQUIRE(plan_from_offsets(plan, tensor(i64, {0, 5, updates}).view(), {.allocator = allocator.get()}).ok());
  CHECK(allocator.peak_bytes() < 1000);
  const Status status = plan_aggregate(plan, tensor(f32, {0, 0}).view(), 0, tensor(f32, {1, 2}).view(), Reduce::sum);
  CHECK(status.message() ==
        std::string("plan_aggregate: src has 2 slices along dim 0, and the plan's updates need 1125899906842624"));
}

TEST_CASE("weights are for a floating-point sum or mean, with one slice per update") {
  const auto with = [](const Tensor& weights, Reduce reduce = Reduce::sum) {
    Call call = bags(reduce);
    call.self.dtype = call.src.dtype = weights.dtype;
    call.weights = weights;
    return refusal_of(call);
  };
  CHECK(with(tensor(f32, {2, 1}, {1})) ==
        "shape_mismatch, plan_aggregate: weights must have the shape [3, 2], or 1 on any axis but dim 0, not [2, 1]");
  CHECK(with(tensor(f32, {1, 2}, {1})).starts_with("shape_mismatch"));
  CHECK(with(tensor(f32, {3}, {1})).starts_with("shape_mismatch"));
  CHECK(with(tensor(i32, {3, 1}, {1})).starts_with("unsupported"));
  for (const Reduce reduce : {Reduce::prod, Reduce::amax})
    CHECK(with(tensor(f32, {3, 1}, {1}), reduce).starts_with("unsupported"));

  Call call = bags(Reduce::sum);
  call.weights = tensor(f64, {3, 1}, {1});
  CHECK(outcome(call) == "dtype_mismatch");
  call.weights = tensor(f32, {3, 1}, {1});
  call.with_arg = true;
  CHECK(outcome(call) == "unsupported");
}

TEST_CASE("plan_dot takes rows of floating point") {
  const auto of = [](DType dtype, const Shape& by_destination, const Shape& by_source) {
    Call call = bags(Reduce::sum);
    call.op = Op::plan_dot;
    call.self = tensor(dtype, {3}, {0});
    call.by_destination = tensor(dtype, by_destination, {1});
    call.src = tensor(dtype, by_source, {1});
    return outcome(call);
  };
  CHECK(of(f16, {3, 5}, {4, 5}) == "5 5 5");
  CHECK(of(f16, {3, 0}, {4, 0}) == "0 0 0");
  CHECK(of(i32, {3, 5}, {4, 5}) == "unsupported");
  CHECK(of(c64, {3, 5}, {4, 5}) == "unsupported");
  CHECK(of(f32, {3}, {4}) == "shape_mismatch");
  CHECK(of(f32, {3, 5}, {4, 6}) == "shape_mismatch");
  CHECK(of(f32, {4, 5}, {4, 5}) == "shape_mismatch");
  CHECK(of(f32, {3, 5}, {2, 5}) == "shape_mismatch");
}

TEST_CASE("inference describes a plan from offsets, and what is made with it") {
  const infer::Type sources{i32, {unknown_extent}};
  infer::PlanType plan{};
  REQUIRE(infer::plan_from_offsets(plan, {i64, {101}}, &sources).ok());
  const infer::Type features{bf16, {7, 4, 8}};
  const infer::Type weights{bf16, {unknown_extent, 4, 1}};
  CHECK(infer::plan_aggregate(plan, 0, features, &weights, Reduce::sum).shape == Dims{100, 4, 8});
  CHECK(infer::plan_dot(plan, {bf16, {100, 4, 8}}, features).shape == Dims{unknown_extent, 4});
  CHECK(infer::plan_aggregate(plan, 0, features, nullptr, Reduce::sum, true).status.code() == StatusCode::unsupported);
  CHECK(infer::plan_dot(plan, {bf16, {99, 4, 8}}, features).status.code() == StatusCode::shape_mismatch);
  CHECK(infer::plan_from_offsets(plan, {f32, {101}}, nullptr).code() == StatusCode::dtype_mismatch);
}

}  // namespace
}  // namespace tk::test

// Each operator on a few small inputs, with answers that can be checked by eye.
#include <array>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"

namespace tk::test {
namespace {

TEST_CASE("views deduce their dtype, and options are designated") {
  std::array<float, 6> nodes = {9, 9, 9, 9, 9, 9};
  const std::array<float, 6> messages = {1, 2, 3, 4, 5, 10};
  const std::array<long long, 3> targets = {2, -1, 2};
  const Status status =
      scatter_reduce({nodes.data(), {3, 2}}, 0, {targets.data(), {3, 2}, {1, 0}}, {messages.data(), {3, 2}},
                     Reduce::mean, /*include_self=*/false, {.index_policy = IndexPolicy::drop});
  CHECK(status.ok());
  CHECK(values_of({f32, {6}, {1}, reinterpret_cast<std::byte*>(nodes.data())}) == "9 9 9 9 3 6");
  STATIC_REQUIRE(dtype_of<long> == (sizeof(long) == 8 ? DType::int64 : DType::int32));
  STATIC_REQUIRE(dtype_of<const unsigned short> == DType::uint16);
}

TEST_CASE("fill") {
  CHECK(outcome({.op = Op::fill, .self = two_by_three(), .src = scalar(i32, 7)}) == "7 7 7 7 7 7");

  const Tensor whole = two_by_three();
  CHECK(fill(whole.as_strided({2}, {3}, 1).view(), -0.5).ok());
  CHECK(values_of(whole) == "1 -0.5 3 4 -0.5 6");
}

TEST_CASE("copy") {
  const Tensor whole = two_by_three();
  const Tensor blank = tensor(f32, {3, 2}, {0});
  CHECK(outcome({.op = Op::copy, .self = blank, .src = whole.as_strided({3, 2}, {1, 3})}) == "1 4 2 5 3 6");
  CHECK(outcome({.op = Op::copy, .self = blank, .src = whole.as_strided({3, 2}, {0, -1}, 5)}) == "6 5 6 5 6 5");

  const Tensor row = whole.as_strided({6}, {1});
  CHECK(outcome({.op = Op::copy, .self = row, .src = row}) == "1 2 3 4 5 6");
  CHECK(outcome({.op = Op::copy, .self = row, .src = row.as_strided({6}, {-1}, 5)}) == "6 5 4 3 2 1");
  CHECK(outcome({.op = Op::copy, .self = row.as_strided({4}, {1}, 2), .src = row.as_strided({4}, {1})}) == "1 2 3 4");
}

TEST_CASE("index_fill") {
  CHECK(outcome({Op::index_fill, two_by_three(), 0, tensor(i64, {1}), scalar(f32, 0)}) == "1 2 3 0 0 0");
  CHECK(outcome({Op::index_fill, two_by_three(), -1, tensor(i32, {2, 0, 2}), scalar(f32, 0)}) == "0 2 0 0 5 0");
  CHECK(outcome({Op::index_fill, two_by_three(), 1, scalar(i64, -2), scalar(f32, 0)}) == "1 0 3 4 0 6");
}

TEST_CASE("scatter") {
  const Tensor src = tensor(f32, {2, 3}, {10, 20, 30, 40, 50, 60});
  CHECK(outcome({Op::scatter, two_by_three(), 0, tensor(i64, {1, 3}, {1, 0, 1}), src}) == "1 20 3 10 5 30");
  CHECK(outcome({Op::scatter, two_by_three(), 1, tensor(i32, {2, 2}, {2, 1, 0, 2}), src}) == "1 20 10 40 5 50");
  CHECK(outcome({Op::scatter_value, two_by_three(), 1, tensor(i64, {2, 1}, {2, 0}), scalar(i8, -1)}) ==
        "1 2 -1 -1 5 6");
}

TEST_CASE("every reducing operator, with and without self") {
  struct Example {
    Reduce reduce;
    const char* with_self;
    const char* without_self;
  };
  for (const Example& example : {Example{Reduce::sum, "15 5 2", "6 5 8"}, Example{Reduce::prod, "72 5 -48", "8 5 8"},
                                 Example{Reduce::mean, "5 5 1", "3 5 8"}, Example{Reduce::amax, "9 5 8", "4 5 8"},
                                 Example{Reduce::amin, "2 5 -6", "2 5 8"}}) {
    for (const Op op : {Op::scatter_reduce, Op::index_reduce, Op::scatter_nd_reduce, Op::plan_reduce}) {
      for (const DType dtype : {i8, i64, f16, bf16, f32, f64}) {
        const Tensor index = tensor(i64, takes_tuples(op) ? Shape{3, 1} : Shape{3}, {0, 2, 0});
        Call call{op, tensor(dtype, {9, 5, -6}), 0, index, tensor(dtype, {4, 8, 2}), example.reduce};
        call.plan_size = 3;
        CHECK(outcome(call) == example.with_self);
        call.include_self = false;
        CHECK(outcome(call) == example.without_self);
      }
    }
  }
}

TEST_CASE("the index policies") {
  const auto under = [](IndexPolicy policy, Numbers index) {
    return outcome(
        {.self = tensor(i32, {0, 0, 0}), .index = tensor(i64, index), .src = tensor(i32, {7, 8}), .policy = policy});
  };
  CHECK(under(IndexPolicy::wrap, {-3, -1}) == "7 0 8");
  CHECK(under(IndexPolicy::wrap, {0, -4}) == "index_out_of_range");
  CHECK(under(IndexPolicy::wrap, {0, 3}) == "index_out_of_range");
  CHECK(under(IndexPolicy::strict, {2, 0}) == "8 0 7");
  CHECK(under(IndexPolicy::strict, {0, -1}) == "index_out_of_range");
  CHECK(under(IndexPolicy::drop, {-1, 1}) == "0 8 0");
  CHECK(under(IndexPolicy::drop, {1, 3}) == "0 7 0");
  CHECK(under(IndexPolicy::trusted, {1, 2}) == "0 7 8");
}

TEST_CASE("index_copy and index_reduce") {
  const Tensor columns = tensor(f32, {2, 2}, {10, 20, 30, 40});
  CHECK(outcome({Op::index_copy, two_by_three(), 1, tensor(i64, {2, 0}), columns}) == "20 2 10 40 5 30");
  CHECK(outcome({Op::index_copy, two_by_three(), 1, tensor(i64, {1, 1}), columns}) == "1 20 3 4 40 6");
  CHECK(outcome({Op::index_reduce, two_by_three(), 1, tensor(i32, {1, 1}), columns}) == "1 32 3 4 75 6");
}

TEST_CASE("gather and index_select") {
  const Tensor out = tensor(f32, {2, 2}, {-1});
  CHECK(outcome({Op::gather, out, 1, tensor(i64, {2, 2}, {2, 2, 0, -2}), two_by_three()}) == "3 3 4 5");
  CHECK(outcome({Op::gather, out, 0, tensor(i32, {2, 2}, {1, 0, 0, 1}), two_by_three()}) == "4 2 1 5");
  CHECK(outcome({Op::index_select, out, 1, tensor(i64, {2, 0}), two_by_three()}) == "3 1 6 4");
  CHECK(outcome({Op::index_select, tensor(f32, {1, 3}, {0}), 0, scalar(i64, 1), two_by_three()}) == "4 5 6");

  Call padded{Op::index_select, out, 1, tensor(i64, {-1, 1}), two_by_three()};
  padded.policy = IndexPolicy::drop;
  CHECK(outcome(padded) == "-1 2 -1 5");

  const Tensor in_place = tensor(f32, {1, 2, 3});
  CHECK(outcome({Op::gather, in_place, 0, tensor(i64, {2, 0, 1}), in_place}) == "3 1 2");
}

TEST_CASE("scatter_nd") {
  Call call{Op::scatter_nd, two_by_three(), 0, tensor(i64, {2, 2}, {1, -1, 0, 1}), tensor(f32, {10, 20})};
  CHECK(outcome(call) == "1 20 3 4 5 10");

  // Flattened, [0, 3] would pass for [1, 0].
  call.index = tensor(i64, {2, 2}, {0, 3, 1, 1});
  CHECK(outcome(call) == "index_out_of_range");
  call.policy = IndexPolicy::drop;
  CHECK(outcome(call) == "1 2 3 4 20 6");

  const Tensor rows = tensor(f32, {2, 3}, {10, 20, 30, 40, 50, 60});
  CHECK(outcome({Op::scatter_nd, two_by_three(), 0, tensor(i32, {2, 1}, {0, 0}), rows}) == "40 50 60 4 5 6");
  CHECK(outcome({Op::scatter_nd_reduce, two_by_three(), 0, tensor(i32, {2, 1}, {1, 1}), rows}) == "1 2 3 54 75 96");
  // Tuples of no coordinates name the whole of self.
  CHECK(outcome({Op::scatter_nd_reduce, tensor(f32, {1, 2, 3}), 0, tensor(i64, {2, 0}, {0}), rows}) == "51 72 93");
}

TEST_CASE("scatter_arg_reduce") {
  const auto winners = [](Reduce reduce, bool include_self, Numbers index, Numbers src) {
    Call call{
        Op::scatter_arg_reduce, tensor(f32, {5, 5, 5}), 0, tensor(i64, index), tensor(f32, src), reduce, include_self};
    call.arg = tensor(i64, {77, 77, 77});
    return outcome(call);
  };
  CHECK(winners(Reduce::amax, false, {0, 2, 0, 2}, {1, 9, 3, 9}) == "3 5 9 arg 2 -1 1");
  CHECK(winners(Reduce::amax, true, {0, 2, 1, 2}, {1, 6, 5, 9}) == "5 5 9 arg -1 -1 3");
  CHECK(winners(Reduce::amin, true, {0, 0, 0, 1}, {4, 2, 2, 6}) == "2 5 5 arg 1 -1 -1");
  CHECK(winners(Reduce::amin, false, {1, 1, 1, 1}, {0, not_a_number, -1, not_a_number}) == "5 nan 5 arg -1 1 -1");
  CHECK(winners(Reduce::amax, false, {2, 2}, {-infinity, -infinity}) == "5 5 -inf arg -1 -1 0");
  CHECK(winners(Reduce::amax, false, {}, {}) == "5 5 5 arg -1 -1 -1");
}

TEST_CASE("a plan with sources passes messages") {
  Call call{Op::plan_reduce, tensor(f32, {3, 3}, {0}), 0, tensor(i64, {2, 0, 2, 2}), two_by_three()};
  call.plan_size = 3;
  call.sources = tensor(i32, {1, 1, 0, 1});
  CHECK(outcome(call) == "4 5 6 0 0 0 9 12 15");
}

}  // namespace
}  // namespace tk::test

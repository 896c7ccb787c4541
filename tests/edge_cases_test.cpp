// Small inputs of the kinds that scatter kernels tend to get wrong.
#include <cstring>

#include "support/catch.hpp"
#include "support/checks.hpp"

namespace tk::test {
namespace {

using Complex = std::complex<double>;

/// `count` updates that repeat `values`, all into one element that starts as `start` and is left out.
Call into_one(Reduce reduce, DType dtype, Numbers values, std::int64_t count = 0, Number start = 1) {
  const Shape shape = {count == 0 ? std::ssize(values) : count};
  return {Op::scatter_reduce,
          tensor(dtype, {start}),
          0,
          tensor(i64, shape, {0}),
          tensor(dtype, shape, values),
          reduce,
          false};
}

Call with_self(Call call) {
  call.include_self = true;
  return call;
}

TEST_CASE("an excluded self leaves no trace, even a NaN or an infinity") {
  for (const Reduce reduce : all_reductions) {
    for (const double start : {not_a_number, infinity, -infinity, 0.0}) {
      CHECK(outcome(into_one(reduce, f32, {-7}, 1, start)) == "-7");
    }
  }
}

TEST_CASE("the identities are the true ones") {
  CHECK(outcome(into_one(Reduce::amax, f32, {-8, -3})) == "-3");
  CHECK(outcome(into_one(Reduce::amax, f16, {-infinity})) == "-inf");
  CHECK(outcome(into_one(Reduce::amin, f64, {infinity})) == "inf");
  CHECK(outcome(into_one(Reduce::amax, i64, {INT64_MIN})) == "-9223372036854775808");
  CHECK(outcome(into_one(Reduce::amin, u64, {UINT64_MAX})) == "18446744073709551615");
  CHECK(outcome(into_one(Reduce::sum, f32, {-0.0})) == "0");
  CHECK(outcome(with_self(into_one(Reduce::sum, f32, {-0.0}, 1, -0.0))) == "-0");
}

TEST_CASE("amax and amin propagate a NaN from any position") {
  for (const Reduce reduce : {Reduce::amax, Reduce::amin}) {
    for (std::int64_t position = 0; position < 19; ++position) {
      const Call call = into_one(reduce, f32, {3, -2, 6}, 19);
      store(f32, call.src.at({position}), not_a_number);
      CHECK(outcome(call) == "nan");
    }
    CHECK(outcome(with_self(into_one(reduce, bf16, {3, -2}, 2, not_a_number))) == "nan");
  }
}

TEST_CASE("of +0 and -0 the first stays, in every lane of a row") {
  for (const Reduce reduce : {Reduce::amax, Reduce::amin}) {
    for (const DType dtype : {f16, bf16, f32, f64}) {
      // An odd width, so that the second row has the opposite sign in each column.
      const Tensor zeros = tensor(dtype, {2, 41}, {-0.0, 0.0});
      const Tensor index = tensor(i32, {1, 1}, {0}).broadcast_to(zeros.shape);
      CHECK(outcome({Op::scatter_reduce, tensor(dtype, {1, 41}, {3}), 0, index, zeros, reduce, false}) ==
            values_of(tensor(dtype, {41}, {-0.0, 0.0})));
    }
  }
}

TEST_CASE("a float sum is taken in the order of the index") {
  CHECK(outcome(into_one(Reduce::sum, f32, {0x1p24, 1, 1, -0x1p24})) == "0");
  CHECK(outcome(into_one(Reduce::sum, f32, {1, 1, 0x1p24, -0x1p24})) == "2");
}

TEST_CASE("16-bit floats accumulate in float32 and round once, to even") {
  CHECK(outcome(into_one(Reduce::sum, bf16, {1}, 768)) == "768");
  CHECK(outcome(into_one(Reduce::sum, f16, {2048, 1})) == "2048");
  CHECK(outcome(into_one(Reduce::sum, f16, {2048, 1, 1, 1})) == "2052");
  CHECK(outcome(into_one(Reduce::sum, f16, {65504, 16})) == "inf");
  CHECK(outcome(into_one(Reduce::prod, f16, {1024, 1024, 0x1p-10})) == "1024");
  CHECK(outcome(into_one(Reduce::mean, bf16, {1, 5}, 2000)) == "3");
  CHECK(outcome(into_one(Reduce::mean, f16, {60000, 49984, 40000})) == "49984");
  CHECK(outcome(into_one(Reduce::mean, f16, {2}, 66000)) == "2");
}

TEST_CASE("a mean counts an included self, and divides truly") {
  CHECK(outcome(with_self(into_one(Reduce::mean, f32, {1, 2}, 2, 12))) == "5");
  CHECK(outcome(into_one(Reduce::mean, f64, {1}, 49)) == "1");  // 49 * (1.0 / 49) is less than 1
  // So is 41 * (1.0F / 41), here in the lanes of a vector.
  const Tensor ones = tensor(f32, {41, 16}, {1});
  CHECK(outcome({Op::index_reduce, tensor(f32, {1, 16}, {0}), 0, tensor(i64, {41}, {0}), ones, Reduce::mean, false}) ==
        values_of(tensor(f32, {16}, {1})));
  CHECK(outcome(into_one(Reduce::mean, c64, {Complex(infinity, 2), Complex(1, 4)})) == "(inf, 3)");
}

TEST_CASE("an integer mean is exact, and rounds as asked") {
  CHECK(outcome(into_one(Reduce::mean, i8, {120, 110, 127})) == "119");
  CHECK(outcome(into_one(Reduce::mean, u8, {3}, 512)) == "3");
  CHECK(outcome(into_one(Reduce::mean, i64, {INT64_MAX, INT64_MAX, INT64_MAX - 3})) == "9223372036854775806");
  CHECK(outcome(into_one(Reduce::mean, i64, {INT64_MIN, INT64_MIN + 1})) == "-9223372036854775808");
  CHECK(outcome(into_one(Reduce::mean, u64, {UINT64_MAX, UINT64_MAX - 2})) == "18446744073709551614");

  Call call = into_one(Reduce::mean, i32, {-1, -2, -5});
  CHECK(outcome(call) == "-3");
  call.rounding = MeanRounding::trunc;
  CHECK(outcome(call) == "-2");
}

TEST_CASE("integer sums and products wrap, and those of bools are OR and AND") {
  CHECK(outcome(into_one(Reduce::sum, i8, {127, 3})) == "-126");
  CHECK(outcome(into_one(Reduce::prod, DType::uint16, {65535, 65535})) == "1");
  CHECK(outcome(into_one(Reduce::prod, i64, {INT64_MAX, 2})) == "-2");
  CHECK(outcome(into_one(Reduce::sum, DType::boolean, {1}, 256)) == "1");
  CHECK(outcome(into_one(Reduce::amax, DType::boolean, {0, 0})) == "0");
  CHECK(outcome(into_one(Reduce::prod, DType::boolean, {1, 0, 1})) == "0");
  CHECK(outcome(into_one(Reduce::amin, DType::boolean, {1, 1}, 2, 0)) == "1");
}

TEST_CASE("a complex product is the plain formula, neither fused nor rescued from NaN") {
  CHECK(outcome(into_one(Reduce::prod, c64, {Complex(1, 2), Complex(3, 4)})) == "(-5, 10)");
  CHECK(outcome(with_self(into_one(Reduce::prod, c64, {2}, 1, Complex(-infinity, infinity)))) == "(nan, nan)");
  // 4097 * 4097 is odd and needs 25 bits, so a fused real part would be 1.
  CHECK(outcome(into_one(Reduce::prod, c64, {Complex(4097, 4097), Complex(4097, 4097)})) == "(0, 33570816)");
}

TEST_CASE("a signalling NaN keeps its bits where it is moved, or not named") {
  constexpr std::uint16_t signalling = 0xFC2A;
  const auto two_nans = [] {
    Tensor nans = tensor(DType::uint16, {signalling, signalling});
    nans.dtype = f16;
    return nans;
  };
  for (const Reduce reduce : all_reductions) {
    const Tensor self = two_nans();
    CHECK(run({Op::scatter_reduce, self, 0, tensor(i64, {0}), tensor(f16, {4}), reduce, false}).ok());
    CHECK(std::memcmp(self.at({1}), &signalling, 2) == 0);
  }
  for (const Op op : {Op::fill, Op::index_fill, Op::scatter, Op::gather, Op::copy}) {
    const Tensor self = tensor(f16, {0});
    CHECK(run({op, self, 0, tensor(i64, {0}), two_nans().as_strided({1}, {1})}).ok());
    CHECK(std::memcmp(self.data, &signalling, 2) == 0);
  }
}

TEST_CASE("the last duplicate wins, whatever the index's strides") {
  const Tensor index = tensor(i64, {2, 2, 0, 2, 0});
  const Tensor src = tensor(i32, {1, 2, 3, 4, 5});
  CHECK(outcome({Op::scatter, tensor(i32, {0, 0, 0}), 0, index, src}) == "5 0 4");
  CHECK(outcome({Op::scatter, tensor(i32, {0, 0, 0}), 0, index.as_strided({5}, {-1}, 4), src}) == "3 0 5");
  CHECK(outcome({Op::scatter, tensor(i32, {0, 0, 0}), 0, index.as_strided({5}, {0}), src}) == "0 0 5");
}

TEST_CASE("a negative index and its positive twin are one destination") {
  CHECK(outcome({Op::scatter_reduce, tensor(f32, {9, 9}), 0, tensor(i32, {1, -1, -2}), tensor(f32, {2, 6, 7}),
                 Reduce::mean, false}) == "7 4");
}

TEST_CASE("all 64 bits of an index count") {
  Call call{Op::scatter, tensor(f32, {1, 2}), 0, tensor(i64, {INT64_C(3) << 32, INT64_MIN}), tensor(f32, {8, 9})};
  CHECK(outcome(call) == "index_out_of_range");
  call.policy = IndexPolicy::drop;
  CHECK(outcome(call) == "1 2");
}

TEST_CASE("an index smaller than src and self reads and writes their corners") {
  CHECK(outcome({Op::scatter_reduce, tensor(i32, {2, 4}, {0}), 0, tensor(i64, {2, 2}, {1, 0, 1, 1}),
                 tensor(i32, {3, 3}, {1, 2, 3, 40, 50, 60, 700, 800, 900})}) == "0 2 0 0 41 50 0 0");
}

TEST_CASE("rank 0 acts as one element, and rank 16 works") {
  CHECK(outcome({Op::scatter_reduce, scalar(f32, 3), -1, tensor(i64, {0, -1}), tensor(f32, {2, 5}), Reduce::prod}) ==
        "30");
  CHECK(outcome({Op::scatter, tensor(f32, {1, 2}), 0, scalar(i32, 1), scalar(f32, 8)}) == "1 8");
  CHECK(outcome({Op::index_fill, scalar(i8, 1), 0, scalar(i64, 0), scalar(i8, 4)}) == "4");

  const Shape deep = Shape::filled(16, 1).with(0, 2).with(15, 2);
  CHECK(outcome({.op = Op::fill, .self = tensor(f32, deep, {0}), .src = scalar(f32, 6)}) == "6 6 6 6");
  CHECK(outcome({Op::scatter, tensor(f32, deep, {0}), 15, tensor(i64, deep, {1, 0}),
                 tensor(f32, deep, {1, 2, 3, 4})}) == "2 1 4 3");
}

TEST_CASE("an empty index is a no-op whatever its rank, and an empty self needs no data") {
  const Tensor self = tensor(f32, {2, 1}, {1, 2});
  CHECK(outcome({Op::scatter_reduce, self, 1, tensor(i64, {}), tensor(f32, {}), Reduce::amin, false}) == "1 2");
  CHECK(outcome({Op::scatter_value, self, 0, tensor(i64, {5, 0, 5}, {0}), scalar(f32, 9)}) == "1 2");
  CHECK(run({.op = Op::fill, .self = Tensor{f32, {3, 0}, {0, 0}}, .src = scalar(f32, 9)}).ok());
}

TEST_CASE("fill accepts a self that overlaps itself") {
  const Tensor whole = tensor(f32, {1, 2, 3, 4});
  CHECK(outcome({.op = Op::fill, .self = whole.as_strided({2, 2}, {0, 2}), .src = scalar(f32, 9)}) == "9 9 9 9");
  CHECK(outcome({.op = Op::fill, .self = whole.as_strided({2, 2}, {1, 1}), .src = scalar(f32, 9)}) == "9 9 9 9");
}

TEST_CASE("inputs in the memory of self are read before it is written") {
  const Tensor whole = tensor(i64, {2, 10, 0, 20, 1, 30});
  const Tensor evens = whole.as_strided({3}, {2});
  const Tensor odds = whole.as_strided({3}, {2}, 1);
  CHECK(outcome({Op::scatter, odds, 0, tensor(i32, {1, 2, 0}), odds}) == "30 10 20");
  CHECK(outcome({Op::scatter, evens, 0, evens, tensor(i64, {-50, 60, 70})}) == "60 70 -50");
  CHECK(outcome({Op::index_fill, evens, 0, evens, scalar(i64, 99)}) == "99 99 99");
  CHECK(outcome({Op::scatter_reduce, whole.as_strided({4}, {1}, 1), 0, tensor(i32, {0, 1, 2, 3}),
                 whole.as_strided({4}, {1})}) == "12 10 20 21");
}

}  // namespace
}  // namespace tk::test

// Reading one floating-point dtype and writing another. The random calls cover the operators and layouts; these cover
// the values.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <tk/c_api.h>
#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"

namespace tk::test::converting {
namespace {

constexpr Options converts{.convert = true};
constexpr std::int64_t every_value = 1 << 16;

/// From the format's definition. The exponent may be the highest, which then stands for one more binade.
double magnitude_of(DType dtype, unsigned bits) {
  const int fraction_bits = dtype == f16 ? 10 : 7;
  const int lowest_exponent = dtype == f16 ? -14 : -126;
  const auto exponent = static_cast<int>(bits >> fraction_bits);
  const unsigned fraction = bits & ((1U << fraction_bits) - 1);
  return std::ldexp(exponent == 0 ? fraction : fraction + (1U << fraction_bits),
                    lowest_exponent + std::max(exponent - 1, 0) - fraction_bits);
}

unsigned infinity_of(DType dtype) { return dtype == f16 ? 0x7c00 : 0x7f80; }

/// Forwards it goes in vectors, and backwards one by one.
template <class To, class From>
std::vector<To> converted(const std::vector<From>& from, DType from_dtype, DType to_dtype, bool backwards) {
  std::vector<To> to(from.size());
  const std::size_t first = backwards ? from.size() - 1 : 0;
  const Dims shape{from.size()};
  const Dims strides{backwards ? -1 : 1};
  REQUIRE(copy({&to[first], to_dtype, shape, strides}, {&from[first], from_dtype, shape, strides}, converts).ok());
  return to;
}

TEST_CASE("every 16-bit value widens exactly, and narrows back to itself") {
  std::vector<std::uint16_t> all(every_value);
  std::iota(all.begin(), all.end(), 0);
  for (const DType dtype : {f16, bf16}) {
    for (const bool backwards : {false, true}) {
      const auto wide = converted<float>(all, dtype, f32, backwards);
      const auto narrow = converted<std::uint16_t>(wide, f32, dtype, backwards);
      std::int64_t right = 0;
      for (const unsigned bits : all) {
        const unsigned size = bits & 0x7fff;
        const double magnitude = size == infinity_of(dtype) ? infinity : magnitude_of(dtype, size);
        right +=
            int{size > infinity_of(dtype) ? std::isnan(wide[bits]) && (narrow[bits] & 0x7fffU) > infinity_of(dtype)
                                          : std::fabs(wide[bits]) == magnitude &&
                                                std::signbit(wide[bits]) == (bits != size) && narrow[bits] == bits};
      }
      CHECK(right == every_value);
    }
  }
}

TEST_CASE("between any two 16-bit values the nearer wins, and at the tie the even one, up to infinity") {
  for (const DType dtype : {f16, bf16}) {
    std::vector<float> values;
    std::vector<std::uint16_t> expected;
    for (unsigned low = 0; low < infinity_of(dtype); ++low) {
      const auto tie = static_cast<float>((magnitude_of(dtype, low) + magnitude_of(dtype, low + 1)) / 2);
      const float sign = low % 3 == 0 ? -1 : 1;
      for (const float value : {std::nextafter(tie, 0.0F), tie, std::nextafter(tie, INFINITY)})
        values.push_back(sign * value);
      for (const unsigned bits : {low, low + low % 2, low + 1})
        expected.push_back(static_cast<std::uint16_t>(bits | (sign < 0 ? 0x8000 : 0)));
    }
    for (const bool backwards : {false, true})
      CHECK((converted<std::uint16_t>(values, f32, dtype, backwards) == expected));
  }
}

TEST_CASE("float64 narrows to the nearest even float32, and to infinity where it does not fit") {
  const std::vector<double> wide = {1 + 0x1p-24, 1 + 0x3p-24,    1 + 0x1p-24 + 0x1p-52, 0x1p-150,
                                    0x3p-150,    0x1.ffffffp127, 0x1.fffffeffffp127,    -1e300};
  const std::vector<float> narrow = {1, 1 + 0x1p-22F, 1 + 0x1p-23F, 0, 0x1p-148F, INFINITY, 0x1.fffffep127F, -INFINITY};
  for (const bool backwards : {false, true}) CHECK(converted<float>(wide, f64, f32, backwards) == narrow);
}

TEST_CASE("a pair of dtypes needs the option, one side of float32, and for a reduction the exact way") {
  const auto into = [](Op op, DType written, DType read, bool convert) {
    Call call{.op = op, .self = tensor(written, {1, 2}), .index = tensor(i64, {1}), .src = tensor(read, {5})};
    call.convert = convert;
    return outcome(call);
  };
  CHECK(into(Op::index_copy, f16, f32, false) == "dtype_mismatch");
  CHECK(into(Op::index_copy, f16, f32, true) == "1 5");
  CHECK(into(Op::index_copy, i32, i32, true) == "1 5");
  CHECK(into(Op::index_copy, f16, bf16, true) == "unsupported");
  CHECK(into(Op::index_copy, f64, f16, true) == "unsupported");
  CHECK(into(Op::index_copy, f32, i32, true) == "unsupported");
  CHECK(into(Op::index_reduce, f32, bf16, true) == "1 7");
  CHECK(into(Op::index_reduce, f64, f32, true) == "1 7");
  CHECK(into(Op::index_reduce, bf16, f32, true) == "unsupported");
  CHECK(into(Op::index_reduce, f32, f64, true) == "unsupported");
}

TEST_CASE("an unknown flag is refused, and named") {
  const Tensor self = tensor(f32, {1, 2});
  const Tensor src = tensor(f32, {3, 4});
  const DLTensor to = to_dlpack(self);
  const DLTensor from = to_dlpack(src);
  for (const std::uint64_t flags : {std::uint64_t{2}, std::uint64_t{3}, std::uint64_t{1} << 63}) {
    tk_options options = TK_OPTIONS_INIT;
    options.flags = flags;
    CHECK(tk_copy(&to, &from, &options) == TK_INVALID_ARGUMENT);
    CHECK(std::string(tk_last_error()).starts_with("copy: flags = 0x"));
  }
  CHECK(values_of(self) == "1 2");
}

TEST_CASE("a copy onto the same addresses and strides still converts") {
  const Tensor wide = tensor(f32, {1.5, -2, 3});
  Tensor narrow = wide.as_strided({3}, {2});
  narrow.dtype = bf16;
  Call call{.op = Op::copy, .self = narrow, .src = wide};
  call.convert = true;
  CHECK(outcome(call) == "1.5 -2 3");
}

TEST_CASE("a million float32 values get an accurate mean in float64") {
  constexpr std::int64_t count = 1'000'000;
  Random random(1);
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(290 + 0.1 * (random.unit() - 0.5));
  const std::int8_t group = 0;
  double mean = 0;
  REQUIRE(index_reduce({&mean, {1}}, 0, {&group, {count}, {0}}, {values.data(), {count}}, Reduce::mean, false, converts)
              .ok());
  CHECK(std::fabs(mean - 290) < 0.001);
}

TEST_CASE("rows that are wider than the stage, and groups that are longer, are converted in parts") {
  for (const Op op : {Op::index_reduce, Op::scatter_arg_reduce, Op::plan_reduce, Op::plan_aggregate}) {
    for (const DType dtype : {f32, f64}) {
      for (const Shape& shape : {Shape{2, 1030}, Shape{2, 70}, Shape{3}}) {
        Recipe recipe{.op = op, .dtype = dtype, .shape = shape, .count = 6000 / shape.product() + 5};
        recipe.reduce = dtype == f32 || op == Op::scatter_arg_reduce ? Reduce::amax : Reduce::mean;
        recipe.converts = recipe.with_sources = recipe.with_arg = recipe.with_weights = true;
        REQUIRE(faults_beside_guard_pages(make_call(recipe)) == "");
      }
    }
  }
}

}  // namespace
}  // namespace tk::test::converting

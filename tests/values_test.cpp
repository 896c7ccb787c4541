// How a value becomes an element of another dtype.
#include <cmath>
#include <vector>

#include "support/catch.hpp"
#include "support/checks.hpp"

namespace tk::test {
namespace {

using Complex = std::complex<double>;

Call filling(DType dtype, const Tensor& value) { return {.op = Op::fill, .self = tensor(dtype, {1}), .src = value}; }

std::string converted(DType from, Number value, DType to) { return outcome(filling(to, scalar(from, value))); }

TEST_CASE("a value becomes an integer by truncation, if it fits") {
  CHECK(converted(f64, -3.9, i8) == "-3");
  CHECK(converted(f64, 127.99, i8) == "127");
  CHECK(converted(f32, -0.75, u8) == "0");
  CHECK(converted(f64, -0x1p63, i64) == "-9223372036854775808");
  CHECK(converted(u64, (UINT64_C(1) << 60) + 1, i64) == "1152921504606846977");
  CHECK(converted(u64, UINT64_MAX - 6, u64) == "18446744073709551609");
  CHECK(converted(i32, -129, i8) == "value_out_of_range");
  CHECK(converted(i8, -1, u64) == "value_out_of_range");
  CHECK(converted(f64, 0x1p63, i64) == "value_out_of_range");
  CHECK(converted(u64, UINT64_MAX, i64) == "value_out_of_range");
  CHECK(converted(f16, not_a_number, i32) == "value_out_of_range");
  CHECK(converted(f32, -infinity, i64) == "value_out_of_range");
}

TEST_CASE("a value becomes floating point by rounding, unless it is finite and too large") {
  CHECK(converted(f64, -0.0, f32) == "-0");
  CHECK(converted(f64, infinity, f16) == "inf");
  CHECK(converted(f64, not_a_number, bf16) == "nan");
  CHECK(converted(i32, 259, bf16) == "260");
  CHECK(converted(DType::boolean, 1, f16) == "1");
  // Through float32 this is a tie, which goes to even; rounded directly it would be 2050.
  CHECK(converted(f64, 2049.00001, f16) == "2048");
  // Through float64 this would be a tie, and go down to 2^60.
  CHECK(converted(i64, (INT64_C(1) << 60) + (INT64_C(1) << 36) + 1, f32) == "1152921642045800448");
  CHECK(converted(i32, -65504, f16) == "-65504");
  CHECK(converted(i32, 65505, f16) == "value_out_of_range");
  CHECK(converted(f64, 4e38, f32) == "value_out_of_range");
  CHECK(converted(f32, 3.4e38, bf16) == "value_out_of_range");
}

TEST_CASE("a value becomes bool or complex, and a complex one becomes real if it is") {
  CHECK(converted(f32, not_a_number, DType::boolean) == "1");
  CHECK(converted(f64, -0.0, DType::boolean) == "0");
  CHECK(converted(i32, 256, DType::boolean) == "1");
  CHECK(converted(i8, -4, c64) == "-4");
  CHECK(converted(DType::complex128, Complex(1.5, -2), c64) == "(1.5, -2)");
  CHECK(converted(DType::complex128, Complex(0, 1e100), c64) == "value_out_of_range");
  CHECK(converted(c64, Complex(6.5, -0.0), i32) == "6");
  CHECK(converted(c64, Complex(6, 0.25), f64) == "value_out_of_range");
}

TEST_CASE("every dtype converts to every other as the reference does, around each one's limits") {
  std::vector<Number> numbers = {0, -0.0, 1, 0.1, -0.9, 3e-8, 1e-40, 1e-310, infinity, not_a_number, Complex(0, 2)};
  for (const DType dtype : all_dtypes) {
    if (is_complex(dtype)) continue;
    const long double top = is_integer(dtype) ? static_cast<long double>(highest_integer(dtype)) : largest_real(dtype);
    for (const long double near : {top, top + 0.5L, top + 1, top + 2, top * (1 + 0x1p-30L)}) {
      numbers.insert(numbers.end(), {near, -near});
    }
  }
  for (const DType from : all_dtypes) {
    std::string faults;
    for (const Number& number : numbers) {
      if (is_integer(from) && !(std::fabs(number.real) <= 0x1p64L)) continue;
      const Tensor value = scalar(from, from == DType::boolean ? Number(number.real != 0) : number);
      for (const DType to : all_dtypes) {
        const std::string fault = Trial(filling(to, value)).faults();
        if (!fault.empty()) faults += values_of(value) + ": " + fault + "\n";
      }
    }
    CHECK(faults == "");
  }
}

TEST_CASE("the kernels widen and round every 16-bit float as Eigen does") {
  for (const DType dtype : {f16, bf16}) {
    const Tensor every = allocate(dtype, {1, 65536}, {65536, 1});
    for_each_position(every.shape, [&](const Shape& at) { store_integer(DType::uint16, every.at(at), at[1]); });
    // Half of the products by 1.5 are ties.
    const Tensor factors = tensor(dtype, every.shape, {1.5});
    CHECK(Trial({Op::index_reduce, every, 0, tensor(i64, {0}), factors, Reduce::prod}).faults() == "");
  }
}

}  // namespace
}  // namespace tk::test

// What -ffast-math would break if it reached tk. This file is compiled with it, so numbers are given as their bits.
#include <cstdint>
#include <cstdio>

#include <tk/tk.hpp>

namespace {

constexpr std::uint32_t not_a_number = 0x7fc00000;
constexpr std::uint32_t minus_infinity = 0xff800000;
constexpr std::uint32_t one = 0x3f800000;
constexpr tk::DType float32 = tk::DType::float32;

int failures = 0;

void expect(bool holds, const char* what) {
  std::printf("under fast math, %s: %s\n", what, holds ? "yes" : "NO");
  failures += holds ? 0 : 1;
}

}  // namespace

int main() {
  tk::Float16 half{};
  expect(tk::fill({&half, {1}}, {&minus_infinity, float32}).ok() && half.bits == 0xfc00, "-inf fits float16");

  bool flag = false;
  expect(tk::fill({&flag, {1}}, {&not_a_number, float32}).ok() && flag, "NaN is true");

  std::int32_t integer = 0;
  expect(!tk::fill({&integer, {1}}, {&not_a_number, float32}).ok(), "NaN fits no integer");

  std::uint32_t largest = one;
  const std::uint32_t updates[3] = {one, not_a_number, one};
  const int zeros[3] = {};
  const tk::Status status =
      tk::scatter_reduce({&largest, float32, {1}}, 0, {zeros, {3}}, {updates, float32, {3}}, tk::Reduce::amax, true);
  expect(status.ok() && (largest & not_a_number) == not_a_number, "amax keeps a NaN");
  return failures;
}

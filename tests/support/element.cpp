#include "support/element.hpp"

#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>

#include <Eigen/Core>

namespace tk::test {
namespace {

static_assert(std::endian::native == std::endian::little);

bool is_signed(DType dtype) { return dtype >= DType::int8 && dtype <= DType::int64; }

template <class T>
T read(const std::byte* element) {
  T value;
  std::memcpy(static_cast<void*>(&value), element, sizeof value);
  return value;
}

template <class T>
void write(std::byte* element, T value) {
  std::memcpy(element, &value, sizeof value);
}

std::string digits(long double value) {
  // Emscripten prints a long double as a double, which would round these.
  if (std::fabs(value) >= 0x1p53L && std::fabs(value) < 0x1p64L) {
    return (value < 0 ? "-" : "") + std::to_string(static_cast<std::uint64_t>(std::fabs(value)));
  }
  if (std::isnan(value)) return "nan";
  std::array<char, 48> text{};
  return {text.data(), static_cast<std::size_t>(std::snprintf(text.data(), text.size(), "%.20Lg", value))};
}

}  // namespace

Int128 lowest_integer(DType dtype) { return is_signed(dtype) ? -highest_integer(dtype) - 1 : 0; }

Int128 highest_integer(DType dtype) {
  if (dtype == DType::boolean) return 1;
  return (Int128{1} << (8 * width_of(dtype) - (is_signed(dtype) ? 1 : 0))) - 1;
}

Int128 load_integer(DType dtype, const std::byte* element) {
  Int128 bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  const bool negative = is_signed(dtype) && bits > highest_integer(dtype);
  return negative ? bits + 2 * lowest_integer(dtype) : bits;
}

void store_integer(DType dtype, std::byte* element, Int128 value) { std::memcpy(element, &value, size_of(dtype)); }

double largest_real(DType dtype) {
  if (dtype == DType::float16) return 65504;
  if (dtype == DType::bfloat16) return 0x1.FEp127;
  return dtype == DType::float32 ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
}

double load_real(DType dtype, const std::byte* element) {
  if (dtype == DType::float16) return static_cast<float>(read<Eigen::half>(element));
  if (dtype == DType::bfloat16) return static_cast<float>(read<Eigen::bfloat16>(element));
  return dtype == DType::float32 ? read<float>(element) : read<double>(element);
}

void store_real(DType dtype, std::byte* element, double value) {
  if (dtype == DType::float16) write(element, Eigen::half(static_cast<float>(value)));
  if (dtype == DType::bfloat16) write(element, Eigen::bfloat16(static_cast<float>(value)));
  if (dtype == DType::float32) write(element, static_cast<float>(value));
  if (dtype == DType::float64) write(element, value);
}

Number load(DType dtype, const std::byte* element) {
  if (is_integer(dtype)) return static_cast<long double>(load_integer(dtype, element));
  const DType part = component_of(dtype);
  return std::complex(load_real(part, element), is_complex(dtype) ? load_real(part, element + size_of(part)) : 0);
}

void store(DType dtype, std::byte* element, const Number& value) {
  if (is_integer(dtype)) return store_integer(dtype, element, static_cast<Int128>(value.real));
  const DType part = component_of(dtype);
  // Straight to float: by way of double, a 64-bit integer would be rounded twice.
  const auto rounded = [&](long double x) {
    return part == DType::float64 ? static_cast<double>(x) : static_cast<float>(x);
  };
  store_real(part, element, rounded(value.real));
  if (is_complex(dtype)) store_real(part, element + size_of(part), rounded(value.imag));
}

std::string to_string(const Number& value) {
  if (value.imag == 0 && !std::signbit(value.imag)) return digits(value.real);
  return "(" + digits(value.real) + ", " + digits(value.imag) + ")";
}

}  // namespace tk::test

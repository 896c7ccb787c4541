#pragma once

#include <cstring>

#include <tk/scalar.hpp>

#include "ops/checks.hpp"

namespace tk::ops {

/// The bits of one element.
struct Value {
  alignas(16) std::byte bytes[16];
};

[[nodiscard]] bool convert_other(const Checks& check, const Scalar& value, DType dtype, Value& converted);

/// Gives `value` as an element of `dtype`, or fails if it does not fit. A value of that dtype keeps its bits.
[[nodiscard]] inline bool convert(const Checks& check, const Scalar& value, DType dtype, Value& converted) {
  if (value.dtype() != dtype) return convert_other(check, value, dtype, converted);
  std::memcpy(converted.bytes, value.data(), sizeof(converted.bytes));
  return true;
}

}  // namespace tk::ops

#pragma once

#include <tk/scalar.hpp>

#include "ops/checks.hpp"

namespace tk::ops {

/// The bits of one element.
struct Value {
  alignas(16) std::byte bytes[16];
};

/// Gives `value` as an element of `dtype`, or fails if it does not fit. A value of that dtype keeps its bits.
[[nodiscard]] bool convert(const Checks& check, const Scalar& value, DType dtype, Value& converted);

}  // namespace tk::ops

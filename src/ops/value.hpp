#pragma once

#include <cstddef>

#include <tk/scalar.hpp>

#include "ops/checks.hpp"

namespace tk::ops {

/// The bits of one element, over and over.
struct Value {
  alignas(double) std::byte bytes[16];
};

/// Fails for a pair of dtypes that no value could be converted between.
[[nodiscard]] inline bool is_convertible(const Checks& check, DType from, DType to) {
  return from == to || !(detail::is_float8(from) || detail::is_float8(to)) ||
         check.fail(StatusCode::unsupported, "value is %s, which tk does not convert to %s", name_of(from),
                    name_of(to));
}

/// Gives one element as another dtype, or fails if it does not fit. A value of that dtype keeps its bits.
[[nodiscard]] bool convert(const Checks& check, const void* element, DType from, DType to, Value& converted);

/// For inference: whether a call could take the value.
[[nodiscard]] bool check_value(const Checks& check, const Scalar& value, DType dtype);

}  // namespace tk::ops

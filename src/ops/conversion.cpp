// Which dtypes a call may convert between.
#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/call.hpp"

namespace tk {

const kernels::Conversion* ops::find_conversion(const Checks& check, const Argument& input, DType dtype, bool reduces) {
  const kernels::Conversion* const found = dispatch::conversion(input.dtype, dtype);
  if (found != nullptr && (!reduces || found->to_bytes > found->from_bytes)) return found;
  check.fail(StatusCode::unsupported, "%s cannot be converted from %s to %s: %s", input.name, name_of(input.dtype),
             name_of(dtype),
             found != nullptr ? "a reduction takes only an input that converts exactly"
                              : "one must be float32, and the other float16, bfloat16 or float64");
  return nullptr;
}

infer::Result infer::convert(const Type& input_type, DType output, bool for_reduction) noexcept {
  Result result;
  const ops::Checks check("convert", result.status);
  const ops::Argument input("input", input_type);
  if (check.type(input) && (input.dtype == output || find_conversion(check, input, output, for_reduction) != nullptr))
    describe_result(result, check, output, input.shape);
  return result;
}

}  // namespace tk

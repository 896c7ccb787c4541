// All that leads to the reductions' kernels. It has a file to itself so that other calls can be linked without them.
#include <array>

#include "ops/form.hpp"

namespace tk::ops {

const kernels::Kernel* find_reducer(const Checks& check, DType dtype, Reduce reduce, bool with_arg) {
  static constexpr std::array<const char*, kernels::reduction_count> names = {"sum", "prod", "mean", "amax", "amin"};
  const auto number = static_cast<std::uint32_t>(reduce);
  if (number >= names.size()) {
    check.fail(StatusCode::invalid_argument, "reduce = %d is unknown", static_cast<int>(reduce));
  } else if (const kernels::Kernel* const kernel = dispatch::reducer(dtype, reduce, with_arg); kernel != nullptr) {
    return kernel;
  } else if (dispatch::is_left_out(dtype)) {
    check.fail(StatusCode::unsupported,
               "this build has no reductions of %s: add it to the CMake option TK_REDUCTION_DTYPES", name_of(dtype));
  } else {
    check.fail(StatusCode::unsupported, "there is no %s%s of %s", names[number], with_arg ? " with an arg" : "",
               name_of(dtype));
  }
  return nullptr;
}

}  // namespace tk::ops

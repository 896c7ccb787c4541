// All that leads to the reductions' kernels. It has a file to itself so that other calls can be linked without them.
#include <array>

#include "dispatch/dispatch.hpp"
#include "ops/call.hpp"

namespace tk::ops {

bool Checks::reduction(const Argument& self, Reduce reduce, bool with_arg) const {
  static constexpr std::array<const char*, kernels::reduction_count> names = {"sum", "prod", "mean", "amax", "amin"};
  const auto number = static_cast<std::uint32_t>(reduce);
  if (number >= names.size())
    return fail(StatusCode::invalid_argument, "reduce = %d is unknown", static_cast<int>(reduce));
  if (dispatch::reducer(self.dtype, reduce, with_arg) != nullptr) return true;
  if (dispatch::is_left_out(self.dtype)) {
    return fail(StatusCode::unsupported,
                "this build has no reductions of %s: add it to the CMake option TK_REDUCTION_DTYPES",
                name_of(self.dtype));
  }
  return fail(StatusCode::unsupported, "there is no %s%s of %s", names[number], with_arg ? " with an arg" : "",
              name_of(self.dtype));
}

void Call::set_reduction(DType dtype, Reduce reduce, bool include_self) {
  problem_.kernel = dispatch::reducer(dtype, reduce, problem_.whole_arg != nullptr);
  problem_.rule = {include_self, options_.mean_rounding == MeanRounding::trunc};
}

}  // namespace tk::ops

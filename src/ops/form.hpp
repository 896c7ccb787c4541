#pragma once

#include <tk/reduce.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/call.hpp"

namespace tk::ops {

/// Fails with null if there is no such reduction.
const kernels::Kernel* find_reducer(const Checks& check, DType dtype, Reduce reduce, bool with_arg = false);

/// What sets apart operators that index in the same way: a `src` or a `value`, and a reduction or none.
struct Form {
  static constexpr Form moving() { return {}; }
  static constexpr Form filling() { return {.has_value = true}; }
  static constexpr Form reducing(Reduce reduce, bool include_self = true, bool with_arg = false) {
    return {find_reducer, reduce, include_self, with_arg};
  }

  /// Reads the last tensor of a call.
  [[nodiscard]] bool read_source(Call& call, Tensor& source, const char* name, Given given) const {
    return has_value ? call.value(source, given) : call.input(source, name, op::values, given);
  }

  /// Each checks the form against the dtypes, and fails with null.
  [[nodiscard, gnu::always_inline]] const kernels::Kernel* kernel(Call& call, const Tensor& self,
                                                                  const Tensor& source) const {
    return has_value || call.dtypes_agree(source, self, find != nullptr) ? kernel(call, self.dtype) : nullptr;
  }
  [[nodiscard]] const kernels::Kernel* kernel(const Checks& check, const Argument& self, const Argument& source) const {
    return has_value || check.same_dtype(source, self) ? kernel(check, self.dtype) : nullptr;
  }
  [[nodiscard, gnu::always_inline]] const kernels::Kernel* kernel(const Checks& check, DType dtype) const {
    if (find != nullptr) return find(check, dtype, reduce, with_arg);
    return &dispatch::mover(static_cast<int64_t>(size_of(dtype)));
  }

  [[nodiscard]] kernels::Rule rule(const Options& options) const {
    return {include_self, options.mean_rounding == MeanRounding::trunc};
  }

  /// The way to the reductions' kernels travels with the form, so that a program that makes no reduction links none.
  decltype(&find_reducer) find = nullptr;
  Reduce reduce = Reduce::sum;
  bool include_self = true;
  bool with_arg = false;
  bool has_value = false;
};

/// Inference for an operator with a `dim`, whose own checks are `fits`. Its source is `src`, or else `value`.
template <auto fits>
infer::Result infer_along_axis(const char* op, const Form& form, const infer::Type& self_type, int64_t dim,
                               const infer::Type& index_type, const infer::Type* src, const Scalar* value) {
  infer::Result result;
  const Checks check(op, result.status);
  const Argument self("self", self_type);
  const Argument index("index", index_type);
  const Argument source("src", src != nullptr ? *src : self_type);
  int axis = 0;
  if (check.type(self) && check.type(index) &&
      (src != nullptr ? check.type(source) : check_value(check, *value, self.dtype)) &&
      form.kernel(check, self, source) != nullptr && fits(check, form, self, dim, index, source, axis)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

}  // namespace tk::ops

#pragma once

#include <optional>

#include "dispatch/dispatch.hpp"
#include "ops/call.hpp"

namespace tk::ops {

/// It carries the way to the reductions' kernels, so that a program that makes none links none.
struct Reduction {
  Reduction(Reduce which) : reduce(which) {}  // NOLINT(google-explicit-constructor)

  Reduce reduce;
  decltype(&Checks::reduction) check = &Checks::reduction;
  decltype(&Call::set_reduction) set = &Call::set_reduction;
  decltype(&dispatch::reducer) kernel = &dispatch::reducer;
};

/// What sets apart operators that index in the same way: a `src` or a `value`, and a reduction or none.
/// `Source` is a Tensor for a call, and an Argument for inference.
template <class Source>
struct Form {
  const char* op;
  Source* src = nullptr;
  const Scalar* value = nullptr;
  std::optional<Reduction> reduce = std::nullopt;
  bool with_arg = false;

  /// The checks that every call starts with.
  [[nodiscard]] bool well_formed(const Checks& check, const Options& options, Tensor& self, Tensor& index) const {
    return check.options(options) && check.tensor(self) && check.tensor(index) &&
           (src == nullptr || check.tensor(*src));
  }

  /// The type of `self`, if all types are valid and `fits(check)` passes them.
  template <class Fits>
  [[nodiscard]] infer::Result result_of(const Argument& self, const Argument& index, Fits fits) const {
    infer::Result result;
    const Checks check(op, result.status);
    if (check.type(self) && check.type(index) && (src == nullptr || check.type(*src)) && fits(check)) {
      describe_result(result, check, self.dtype, self.shape);
    }
    return result;
  }

  /// Checks the form against the dtype of `self`, and converts the value.
  [[nodiscard]] bool suits(const Checks& check, const Argument& self, Value& converted) const {
    return (src != nullptr ? check.same_dtype(*src, self) : convert(check, *value, self.dtype, converted)) &&
           (!reduce || (check.*reduce->check)(self, reduce->reduce, with_arg));
  }

  /// Completes a call whose output and index are set, and runs it.
  void scatter(Call& call, const Value& converted, bool include_self) const {
    src != nullptr ? call.set_src(*src) : call.set_value(converted);
    if (reduce) (call.*reduce->set)(src->dtype, reduce->reduce, include_self);
    call.run();
  }
};

/// Inference for an operator with a `dim`, whose own checks are `fits`.
template <auto fits>
infer::Result infer_along_axis(const Form<const Argument>& form, const infer::Type& self_type, int64_t dim,
                               const infer::Type& index_type) {
  const Argument self("self", self_type);
  const Argument index("index", index_type);
  int axis = 0;
  Value value;
  return form.result_of(self, index,
                        [&](const Checks& check) { return fits(check, form, self, dim, index, axis, value); });
}

}  // namespace tk::ops

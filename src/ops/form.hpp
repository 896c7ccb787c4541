#pragma once

#include <optional>

#include "ops/describe.hpp"

namespace tk::ops {

/// What sets apart operators that index in the same way: a `src` or a `value`, and a reduction or none.
/// `Source` is a Tensor for a call, and an Argument for inference.
template <class Source>
struct Form {
  const char* op;
  Source* src = nullptr;
  const Scalar* value = nullptr;
  std::optional<Reduce> reduce = std::nullopt;
  bool with_arg = false;

  /// Checks all of that against the dtype of `self`, and converts the value.
  [[nodiscard]] bool suits(const Checks& check, const Argument& self, Value& converted) const {
    return (src != nullptr ? check.same_dtype(*src, self) : convert(check, *value, self.dtype, converted)) &&
           (!reduce || check.reduction(self, *reduce, with_arg));
  }

  /// Completes a call whose output and index are set, and runs it.
  void scatter(Call& call, const Value& converted, bool include_self) const {
    src != nullptr ? call.set_src(*src) : call.set_value(converted);
    if (reduce) call.set_reduction(src->dtype, *reduce, include_self);
    call.scatter();
  }
};

}  // namespace tk::ops

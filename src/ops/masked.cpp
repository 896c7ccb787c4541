// The operators that write where a mask says: masked_fill and masked_scatter.
#include <tk/infer.hpp>
#include <tk/masked_fill.hpp>
#include <tk/masked_scatter.hpp>

#include "ops/layout.hpp"
#include "ops/operands.hpp"
#include "ops/value.hpp"
#include "passes/masks.hpp"

namespace tk {

using namespace ops;

namespace {

bool check_mask(const Checks& check, const Argument& self, const Argument& mask) {
  return (mask.dtype == DType::boolean ||
          check.fail(StatusCode::dtype_mismatch, "mask must be bool, not %s", name_of(mask.dtype))) &&
         check.has_shape(mask, self.shape);
}

passes::Masked describe(const Tensor& self, const Layout& mask) {
  passes::Masked masked{address_of(self), mask.data, self.element_bytes, {}};
  for (int axis = self.shape.size() - 1; axis >= 0; --axis) {
    if (self.shape[axis] != 1) masked.axes.push_back({self.shape[axis], {self.stride(axis), mask.strides[axis]}});
  }
  return masked;
}

void fill(const Checks& check, const Tensor& self, Layout mask, const Value& value, const Options& options) {
  runtime::Context context(options);
  if (!mask.keep_apart(self, context)) {
    fail_for_memory(check, context.scratch.refused_bytes());
  } else if (!context.scratch.is_query()) {
    passes::Masked masked = describe(self, mask);
    passes::fill_marked(masked, value.bytes, context.threads);
  }
}

void scatter(const Checks& check, const Tensor& self, Layout mask, Layout src, const Options& options) {
  runtime::Context context(options);
  if (!(mask.keep_apart(self, context) && src.keep_apart(self, context))) {
    fail_for_memory(check, context.scratch.refused_bytes());
    return;
  }
  if (context.scratch.is_query()) return;
  passes::Masked masked = describe(self, mask);
  const Tensor& source = src.tensor;
  passes::Axes src_axes;
  for (int axis = source.shape.size() - 1; axis >= 0; --axis) {
    if (source.shape[axis] > 1) src_axes.push_back({source.shape[axis], {0, 0, src.strides[axis]}});
  }
  if (const int64_t marked = passes::scatter_marked(masked, src.data, src_axes, source.elements, context.threads);
      marked > source.elements) {
    check.fail(StatusCode::shape_mismatch, "mask marks %" PRId64 " elements, and src has %" PRId64, marked,
               source.elements);
  }
}

/// The type of `self`, if `fits(check)` passes what is written.
template <class Fits>
infer::Result infer_masked(const char* op, const infer::Type& self_type, const infer::Type& mask_type, Fits fits) {
  infer::Result result;
  const Checks check(op, result.status);
  const Argument self("self", self_type);
  const Argument mask("mask", mask_type);
  if (check.type(self) && check.type(mask) && check_mask(check, self, mask) && fits(check, self)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

}  // namespace

Status masked_fill(const TensorView& self_view, const ConstTensorView& mask_view, const Scalar& value,
                   const Options& options) noexcept {
  Status status;
  const Checks check("masked_fill", status);
  Tensor self("self", self_view);
  Tensor mask("mask", mask_view);
  Value converted;
  if (check.options(options) && check.tensor(self) && check.tensor(mask) && check_mask(check, self, mask) &&
      convert(check, value, self.dtype, converted) && check.no_overlap(self) && !self.empty()) {
    fill(check, self, Layout(mask), converted, options);
  }
  return status;
}

Status masked_scatter(const TensorView& self_view, const ConstTensorView& mask_view, const ConstTensorView& src_view,
                      const Options& options) noexcept {
  Status status;
  const Checks check("masked_scatter", status);
  Tensor self("self", self_view);
  Tensor mask("mask", mask_view);
  Tensor src("src", src_view);
  if (check.options(options) && check.tensor(self) && check.tensor(mask) && check.tensor(src) &&
      check_mask(check, self, mask) && check.same_dtype(src, self) && check.no_overlap(self) && !self.empty()) {
    scatter(check, self, Layout(mask), Layout(src), options);
  }
  return status;
}

infer::Result infer::masked_fill(const Type& self_type, const Type& mask, const Scalar& value) noexcept {
  return infer_masked("masked_fill", self_type, mask, [&](const Checks& check, const Argument& self) {
    Value converted;
    return convert(check, value, self.dtype, converted);
  });
}

infer::Result infer::masked_scatter(const Type& self_type, const Type& mask, const Type& src) noexcept {
  return infer_masked("masked_scatter", self_type, mask, [&](const Checks& check, const Argument& self) {
    return check.type({"src", src}) && check.same_dtype({"src", src}, self);
  });
}

}  // namespace tk

// The operators that write where a mask says: masked_fill and masked_scatter.
#include <tk/infer.hpp>
#include <tk/masked_fill.hpp>
#include <tk/masked_scatter.hpp>

#include "ops/call.hpp"
#include "passes/masks.hpp"

using namespace tk;
using namespace ops;

namespace {

bool check_mask(const Checks& check, const Argument& self, const Argument& mask) {
  return (mask.dtype == DType::boolean ||
          check.fail(StatusCode::dtype_mismatch, "mask must be bool, not %s", name_of(mask.dtype))) &&
         check.has_shape(mask, self.shape);
}

passes::Masked describe(const Run& run, const Tensor& self, const Tensor& mask) {
  passes::Masked masked{run.data[op::target], run.data[op::index], self.element_bytes, {}};
  for (int axis = self.shape.size() - 1; axis >= 0; --axis) {
    if (self.shape[axis] != 1)
      masked.axes.push_back(
          passes::make_axis(self.shape[axis], {.target = self.strides[axis], .index = mask.strides[axis]}));
  }
  return masked;
}

void run_fill(Run& run) {
  const Tensor& self = run.tensor(op::target);
  Tensor mask = run.tensor(op::index);
  if (self.empty() || !run.keep_apart(mask) || run.is_query()) return;
  passes::Masked masked = describe(run, self, mask);
  passes::fill_marked(masked, run.data[op::values], run.context.threads);
}

void run_scatter(Run& run, const kernels::Conversion* conversion) {
  const Tensor& self = run.tensor(op::target);
  Tensor mask = run.tensor(op::index);
  Tensor src = run.tensor(op::values);
  if (self.empty() || !(run.keep_apart(mask) && run.keep_apart(src)) || run.is_query()) return;
  passes::Masked masked = describe(run, self, mask);
  passes::Axes src_axes;
  for (int axis = src.shape.size() - 1; axis >= 0; --axis) {
    if (src.shape[axis] > 1) src_axes.push_back(passes::make_axis(src.shape[axis], {.values = src.strides[axis]}));
  }
  const runtime::DefaultFloatMode mode;
  run.context.threads.set_host_mode(mode.previous());
  const int64_t marked =
      passes::scatter_marked(masked, run.data[op::values], src_axes, src.elements, conversion, run.context.threads);
  if (marked > src.elements)
    run.fail(StatusCode::shape_mismatch, "mask marks %" PRId64 " elements, and src has %" PRId64, marked, src.elements);
}

enum class Source { value, src };

void write_masked(Call& call, Source kind, Given self_given, Given mask_given, Given source_given) {
  Tensor self;
  Tensor mask;
  Tensor source;
  if (call.output(self, "self", op::target, self_given) && call.input(mask, "mask", op::index, mask_given) &&
      (kind == Source::value
           ? call.value(source, source_given)
           : call.input(source, "src", op::values, source_given) && call.dtypes_agree(source, self)) &&
      check_mask(call, self, mask) && call.no_overlap(self)) {
    call.launch([kind, conversion = call.conversion()](Run& run) {
      kind == Source::value ? run_fill(run) : run_scatter(run, conversion);
    });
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

Status tk::masked_fill(const TensorView& self, const ConstTensorView& mask, const Scalar& value,
                       const Options& options) noexcept {
  return invoke("masked_fill", options, [&](Call& call) { write_masked(call, Source::value, self, mask, value); });
}

tk_status tk_masked_fill(const DLTensor* self, const DLTensor* mask, const DLTensor* value, const tk_options* options) {
  return invoke("masked_fill", options, [&](Call& call) { write_masked(call, Source::value, self, mask, value); });
}

Status tk::masked_scatter(const TensorView& self, const ConstTensorView& mask, const ConstTensorView& src,
                          const Options& options) noexcept {
  return invoke("masked_scatter", options, [&](Call& call) { write_masked(call, Source::src, self, mask, src); });
}

tk_status tk_masked_scatter(const DLTensor* self, const DLTensor* mask, const DLTensor* src,
                            const tk_options* options) {
  return invoke("masked_scatter", options, [&](Call& call) { write_masked(call, Source::src, self, mask, src); });
}

infer::Result infer::masked_fill(const Type& self_type, const Type& mask, const Scalar& value) noexcept {
  return infer_masked("masked_fill", self_type, mask,
                      [&](const Checks& check, const Argument& self) { return check_value(check, value, self.dtype); });
}

infer::Result infer::masked_scatter(const Type& self_type, const Type& mask, const Type& src) noexcept {
  return infer_masked("masked_scatter", self_type, mask, [&](const Checks& check, const Argument& self) {
    return check.type({"src", src}) && check.same_dtype({"src", src}, self);
  });
}

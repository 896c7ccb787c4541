#include "passes/copy.hpp"

#include <algorithm>

#include <tk/copy.hpp>
#include <tk/infer.hpp>

#include "ops/call.hpp"
#include "ops/operands.hpp"
#include "passes/convert.hpp"

using namespace tk;
using namespace ops;

namespace {

void run_copy(Run& run, const Tensor& dst, const Tensor& src, const kernels::Conversion* conversion) {
  if (run.is_query()) return;
  if (conversion == nullptr && dst.is_row_major() && src.is_row_major()) {
    return passes::copy_line(run.data[op::target], run.data[op::values], dst.element_bytes, dst.element_bytes,
                             dst.elements, run.context.threads, "copy");
  }
  passes::Axes axes = axes_of(dst, &src);
  if (conversion != nullptr)
    return passes::copy_converted(run.data[op::target], run.data[op::values], *conversion, axes, run.context.threads);
  passes::copy(run.data[op::target], run.data[op::values], dst.element_bytes, axes, run.context.threads, "copy");
}

void copy_tensor(Call& call, Given dst_given, Given src_given) {
  Tensor to;
  Tensor from;
  if (!(call.output(to, "dst", op::target, dst_given) && call.input(from, "src", op::values, src_given) &&
        call.dtypes_agree(from, to) && call.has_shape(from, to.shape) && call.no_overlap(to))) {
    return;
  }
  const bool same_layout = to.dtype == from.dtype && std::equal(to.strides, to.strides + to.rank(), from.strides);
  call.launch([same_layout, conversion = call.conversion()](Run& run) {
    const Tensor& dst = run.tensor(op::target);
    if (dst.empty() || (same_layout && run.data[op::target] == run.data[op::values])) return;
    if (!run.shares_memory()) return run_copy(run, dst, run.tensor(op::values), conversion);
    if (Tensor src = run.tensor(op::values); run.keep_apart(src)) run_copy(run, dst, src, conversion);
  });
}

}  // namespace

Status tk::copy(const TensorView& dst, const ConstTensorView& src, const Options& options) noexcept {
  return invoke("copy", options, [&](Call& call) { copy_tensor(call, dst, src); });
}

tk_status tk_copy(const DLTensor* dst, const DLTensor* src, const tk_options* options) {
  return invoke("copy", options, [&](Call& call) { copy_tensor(call, dst, src); });
}

infer::Result infer::copy(const Type& dst_type, const Type& src_type) noexcept {
  Result result;
  const Checks check("copy", result.status);
  const Argument dst("dst", dst_type);
  const Argument src("src", src_type);
  if (check.type(dst) && check.type(src) && check.same_dtype(src, dst) && check.has_shape(src, dst.shape)) {
    Dims shape = dst.shape;
    for (int axis = 0; axis < shape.size(); ++axis)
      shape[axis] = std::max(shape[axis], src.extent(axis));  // the known one
    describe_result(result, check, dst.dtype, shape);
  }
  return result;
}

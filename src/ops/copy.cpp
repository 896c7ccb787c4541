#include "passes/copy.hpp"

#include <algorithm>

#include <tk/copy.hpp>
#include <tk/infer.hpp>

#include "ops/call.hpp"
#include "ops/operands.hpp"

using namespace tk;
using namespace ops;

namespace {

bool check_copy(const Checks& check, const Argument& dst, const Argument& src) {
  return check.same_dtype(src, dst) && check.has_shape(src, dst.shape);
}

void run_copy(Run& run, const Tensor& dst, const Tensor& src) {
  if (run.is_query()) return;
  if (dst.is_row_major() && src.is_row_major()) {
    return passes::copy_line(run.data[op::target], run.data[op::values], dst.element_bytes, dst.element_bytes,
                             dst.elements, run.context.threads, "copy");
  }
  passes::Axes axes = axes_of(dst, &src);
  passes::copy(run.data[op::target], run.data[op::values], dst.element_bytes, axes, run.context.threads, "copy");
}

void copy_tensor(Call& call, Given dst_given, Given src_given) {
  Tensor to;
  Tensor from;
  if (!(call.output(to, "dst", op::target, dst_given) && call.input(from, "src", op::values, src_given) &&
        check_copy(call, to, from) && call.no_overlap(to))) {
    return;
  }
  const bool same_layout = std::equal(to.strides, to.strides + to.rank(), from.strides);
  call.launch([same_layout](Run& run) {
    const Tensor& dst = run.tensor(op::target);
    if (dst.empty() || (same_layout && run.data[op::target] == run.data[op::values])) return;
    if (!run.shares_memory()) return run_copy(run, dst, run.tensor(op::values));
    if (Tensor src = run.tensor(op::values); run.keep_apart(src)) run_copy(run, dst, src);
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
  if (check.type(dst) && check.type(src) && check_copy(check, dst, src)) {
    Dims shape = dst.shape;
    for (int axis = 0; axis < shape.size(); ++axis)
      shape[axis] = std::max(shape[axis], src.extent(axis));  // the known one
    describe_result(result, check, dst.dtype, shape);
  }
  return result;
}

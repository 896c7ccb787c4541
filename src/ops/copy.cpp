#include "passes/copy.hpp"

#include <algorithm>

#include <tk/copy.hpp>
#include <tk/infer.hpp>

#include "ops/operands.hpp"

namespace tk {

using namespace ops;

namespace {

bool check_copy(const Checks& check, const Argument& dst, const Argument& src) {
  return check.same_dtype(src, dst) && check.has_shape(src, dst.shape);
}

}  // namespace

Status copy(const TensorView& dst_view, const ConstTensorView& src_view, const Options& options) noexcept {
  Status status;
  const Checks check("copy", status);
  Tensor dst("dst", dst_view);
  Tensor src("src", src_view);
  if (!(check.options(options) && check.tensor(dst) && check.tensor(src) && check_copy(check, dst, src) &&
        check.no_overlap(dst)) ||
      dst.empty()) {
    return status;
  }

  runtime::Context context(options);
  passes::Axes axes = axes_of(dst, &src);
  const std::byte* from = src.data();
  if (from == dst.data() && std::all_of(axes.begin(), axes.end(),
                                        [](auto axis) { return axis.stride[op::target] == axis.stride[op::values]; }))
    return status;
  const bool shares_memory = src.span.meets(dst.span);
  if (shares_memory) from = snapshot(from, src.element_bytes, axes, op::values, context);
  if (shares_memory && from == nullptr) {
    fail_for_memory(check, context.scratch.refused_bytes());
  } else if (!context.scratch.is_query()) {
    passes::copy(address_of(dst), from, dst.element_bytes, axes, context.threads, "copy");
  }
  return status;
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

}  // namespace tk

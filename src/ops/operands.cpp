#include "ops/operands.hpp"

#include <cinttypes>

#include "passes/copy.hpp"

namespace tk::ops {

using passes::Axes;
using passes::Axis;

Axes axes_of(const Tensor& target, const Tensor* values) {
  Axes axes;
  for (int axis = 0; axis < target.shape.size(); ++axis)
    axes.push_back({target.shape[axis], {target.stride(axis), 0, values != nullptr ? values->stride(axis) : 0}});
  return axes;
}

std::byte* snapshot(const std::byte* data, int64_t element_bytes, Axes& axes, op::Operand operand,
                    runtime::Context& context) {
  Axes distinct;
  int64_t bytes = element_bytes;
  for (Axis* axis = axes.end(); axis != axes.begin();) {
    int64_t& stride = (--axis)->stride[operand];
    if (stride == 0) continue;
    distinct.push_back({axis->extent, {bytes, 0, stride}});
    stride = bytes;
    bytes *= axis->extent;
  }
  std::byte* const copy = context.scratch.take(bytes);
  if (copy != nullptr && !context.scratch.is_query())
    passes::copy(copy, data, element_bytes, distinct, context.threads);
  return copy;
}

bool fail_for_memory(const Checks& check, int64_t bytes) {
  return check.fail(StatusCode::out_of_memory, "%" PRId64 " bytes could not be allocated", bytes);
}

}  // namespace tk::ops

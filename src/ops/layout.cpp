#include "ops/layout.hpp"

#include "ops/operands.hpp"
#include "passes/copy.hpp"

namespace tk::ops {

Layout::Layout(const Tensor& input) : tensor(input), data(address_of(input)) {
  for (int axis = 0; axis < input.rank(); ++axis) strides.push_back(input.stride(axis));
}

bool Layout::copy(runtime::Context& context, runtime::Range dense) {
  passes::Axes axes;
  Dims packed = strides;
  int64_t bytes = tensor.element_bytes;
  for (int axis = strides.size() - 1; axis >= 0; --axis) {
    if (strides[axis] == 0 && (axis < dense.begin || axis >= dense.end)) continue;
    axes.push_back({tensor.extent(axis), {bytes, 0, strides[axis]}});
    packed[axis] = bytes;
    bytes *= tensor.extent(axis);
  }
  std::byte* const memory = context.scratch.take(bytes);
  if (memory == nullptr) return false;
  if (!context.scratch.is_query()) passes::copy(memory, data, tensor.element_bytes, axes, context.threads);
  data = memory;
  strides = packed;
  return true;
}

}  // namespace tk::ops

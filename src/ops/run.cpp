#include "ops/run.hpp"

#include <algorithm>
#include <cinttypes>

#include "passes/copy.hpp"

namespace tk::ops {
namespace {

constexpr std::byte stand_in{};

}  // namespace

bool Run::convert_value(const Tensor& value) {
  static constexpr Value zero{};
  const std::byte* const given = std::exchange(data[value.slot], value_.bytes);
  return convert(*this, given != &stand_in ? given : zero.bytes, value.dtype, signature_.tensors[0]->dtype, value_);
}

bool Run::examine_addresses() {
  for (int i = 0; i < signature_.count; ++i) {
    const Tensor& tensor = *signature_.tensors[i];
    std::byte*& address = data[tensor.slot];
    if (tensor.empty() || (address == nullptr && is_query())) {
      address = const_cast<std::byte*>(&stand_in);
    } else if (address == nullptr) {
      return fail(StatusCode::invalid_argument, "%s has null data and the shape %s", tensor.name,
                  Text(tensor.shape).c_str());
    } else if (is_misaligned(tensor, address)) {
      return fail(StatusCode::invalid_argument, "%s at %p is not aligned to %d bytes", tensor.name,
                  static_cast<void*>(address), tensor.misalignment + 1);
    } else if (Span(tensor, address).wraps()) {
      return fail(StatusCode::invalid_argument, "%s does not fit the address space: shape %s, strides %s", tensor.name,
                  Text(tensor.shape).c_str(), strides_of(tensor).c_str());
    }
    const Tensor& first = *signature_.tensors[0];
    if (i != 0 && tensor.role == Role::output && meet(tensor, first))
      return fail(StatusCode::overlap, "%s may overlap %s: their address ranges meet", tensor.name, first.name);
    shares_memory_ = shares_memory_ || (tensor.role == Role::input && meets_output(tensor));
  }
  return true;
}

bool Run::meet(const Tensor& a, const Tensor& b) const {
  return data[a.slot] != &stand_in && data[b.slot] != &stand_in && Span(a, data[a.slot]).meets(Span(b, data[b.slot]));
}

bool Run::meets_output(const Tensor& input) const {
  for (int i = 0; i < signature_.outputs; ++i) {
    if (meet(input, *signature_.tensors[i])) return true;
  }
  return false;
}

const Tensor* Run::find(int slot) const {
  for (int i = 0; i < signature_.count; ++i) {
    if (signature_.tensors[i]->slot == slot) return signature_.tensors[i];
  }
  return nullptr;
}

bool Run::snapshot(Tensor& input, runtime::Range dense) {
  passes::Axes axes;
  int64_t packed[max_rank] = {};
  int64_t bytes = input.element_bytes;
  for (int axis = input.shape.size() - 1; axis >= 0; --axis) {
    if (input.shape[axis] == 1 || (input.strides[axis] == 0 && (axis < dense.begin || axis >= dense.end))) continue;
    axes.push_back(passes::make_axis(input.shape[axis], {.target = bytes, .values = input.strides[axis]}));
    packed[axis] = bytes;
    bytes *= input.shape[axis];
  }
  std::byte* const copy = context.scratch.take(bytes);
  if (copy == nullptr) return false;
  if (!is_query()) passes::copy(copy, data[input.slot], input.element_bytes, axes, context.threads);
  data[input.slot] = copy;
  std::copy_n(packed, max_rank, input.strides);
  input.is_packed = true;
  input.is_nested = bytes == input.elements * input.element_bytes;
  input.lowest = 0;
  input.length = bytes;
  return true;
}

bool Run::fail_for_memory() const { return ops::fail_for_memory(*this, context.scratch.refused_bytes()); }

bool fail_for_memory(const Checks& check, int64_t bytes) {
  return check.fail(StatusCode::out_of_memory, "%" PRId64 " bytes could not be allocated", bytes);
}

}  // namespace tk::ops

#include "ops/out_of_range.hpp"

#include <cinttypes>

#include "ops/operands.hpp"

namespace tk::ops {
namespace {

struct Target {
  int axis;
  int64_t size;
};

/// `target_of(c)` is what the elements at c on the last axis index; it is the same for all of them unless `by_column`.
template <class TargetOf>
bool fail_for_first(const Checks& check, const Tensor& index, IndexPolicy policy, bool by_column, TargetOf target_of) {
  const int last = index.rank() - 1;
  // A broadcast element is first met at coordinate 0.
  const auto distinct = [&](int axis) { return index.stride(axis) == 0 ? 1 : index.extent(axis); };
  const int64_t columns = by_column ? index.extent(last) : distinct(last);
  Dims position;
  for (int axis = 0; axis <= last; ++axis) position.push_back(0);

  for (int carry = 0; carry >= 0;) {
    Keys line = keys_of(index);
    for (int axis = 0; axis < last; ++axis) line.data += position[axis] * index.stride(axis);
    for (int64_t c = 0; c < columns; ++c) {
      const int64_t value = key_at(line, c);
      const Target target = target_of(c);
      if (value < target.size && value >= -keys_of(index, target.size, policy).wrap) continue;
      position[last] = c;
      const bool negative = value < 0 && !is_unsigned(index.dtype);
      const auto bits = static_cast<std::uint64_t>(value);
      return check.fail(StatusCode::index_out_of_range,
                        "%s%s = %s%" PRIu64 " is out of range for dim %d of size %" PRId64, index.name,
                        index.shape.size() == 0 ? "" : Text(position).c_str(), negative ? "-" : "",
                        negative ? 0 - bits : bits, target.axis, target.size);
    }
    for (carry = last - 1; carry >= 0 && ++position[carry] == distinct(carry); --carry) position[carry] = 0;
  }
  return check.fail(StatusCode::index_out_of_range, "%s was out of range, and changed during the call", index.name);
}

}  // namespace

bool fail_for_index(const Checks& check, const Tensor& index, IndexPolicy policy, int axis, int64_t size) {
  return fail_for_first(check, index, policy, false, [&](int64_t) { return Target{axis, size}; });
}

bool fail_for_coordinate(const Checks& check, const Tensor& indices, IndexPolicy policy, const Argument& self) {
  return fail_for_first(check, indices, policy, true, [&](int64_t c) {
    return Target{static_cast<int>(c), self.extent(static_cast<int>(c))};
  });
}

}  // namespace tk::ops

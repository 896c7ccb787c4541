#include "ops/out_of_range.hpp"

#include <cinttypes>

#include "ops/operands.hpp"

namespace tk::ops {

bool check_index(const Run& run, const Tensor& index, IndexPolicy policy, int axis, int64_t size) {
  if (index.empty() || !is_checked(policy, size)) return true;
  const int last = index.rank() - 1;
  // A broadcast element is first met at coordinate 0.
  const auto distinct = [&](int other) { return index.strides[other] == 0 ? 1 : index.extent(other); };
  Dims position;
  for (int other = 0; other <= last; ++other) position.push_back(0);

  for (int carry = 0; carry >= 0;) {
    Keys line = keys_of(index, run.data[index.slot], size, policy);
    for (int other = 0; other < last; ++other) line.data += position[other] * index.strides[other];
    for (position[last] = 0; position[last] < distinct(last); ++position[last]) {
      const int64_t value = key_at(line, position[last]);
      if (value >= size || value < -line.wrap) return fail_for_element(run, index, position, value, axis, size);
    }
    for (carry = last - 1; carry >= 0 && ++position[carry] == distinct(carry); --carry) position[carry] = 0;
  }
  return true;
}

bool fail_for_changed_index(const Checks& check) {
  return check.fail(StatusCode::index_out_of_range, "an index was out of range, and changed during the call");
}

bool fail_for_element(const Checks& check, const Tensor& index, const Dims& position, int64_t value, int axis,
                      int64_t size) {
  const bool negative = value < 0 && !is_unsigned(index.dtype);
  const auto bits = static_cast<std::uint64_t>(value);
  return check.fail(StatusCode::index_out_of_range, "%s%s = %s%" PRIu64 " is out of range for dim %d of size %" PRId64,
                    index.name, index.shape.size() == 0 ? "" : Text(position).c_str(), negative ? "-" : "",
                    negative ? 0 - bits : bits, axis, size);
}

}  // namespace tk::ops

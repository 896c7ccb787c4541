#include "ops/checks.hpp"

#include <algorithm>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <utility>

#include "kernels/compiler.hpp"

namespace tk::ops {

using enum StatusCode;

Text::Text(const Dims& dims) {
  int length = std::snprintf(text_, sizeof(text_), "[");
  const auto append = [&](const char* format, auto... values) {
    const int room = static_cast<int>(sizeof(text_)) - length;
    length += std::min(std::snprintf(text_ + length, room, format, values...), room - 1);
  };
  const char* separator = "";
  for (const int64_t value : dims) {
    value == unknown_extent ? append("%s?", separator) : append("%s%" PRId64, separator, value);
    separator = ", ";
  }
  append("%s", "]");
}

bool Checks::fail(StatusCode code, const char* format, ...) const {
  char message[sizeof(Status)];
  const int prefix = std::snprintf(message, sizeof(message), "%s: ", op_);
  std::va_list values;
  va_start(values, format);
  static_cast<void>(std::vsnprintf(message + prefix, sizeof(message) - prefix, format, values));
  va_end(values);
  status_ = {code, message};
  return false;
}

bool Checks::type(const Argument& argument, bool has_data) const {
  const char* const name = argument.name;
  auto bytes = static_cast<int64_t>(size_of(argument.dtype));
  if (bytes == 0) return fail(unsupported, "%s has the unknown dtype %d", name, static_cast<int>(argument.dtype));
  if (argument.shape.size() > max_rank) {
    return fail(unsupported, "%s may have rank %d at most, not %d", name, max_rank, argument.shape.size());
  }
  bool overflow = false;
  for (const int64_t extent : argument.shape) {
    if (extent < 0 && (has_data || extent != unknown_extent)) {
      return fail(invalid_argument, "%s has the negative extent %" PRId64, name, extent);
    }
    overflow |= compiler::multiply_overflows(bytes, extent, bytes);
  }
  return !overflow || argument.empty() ||
         fail(invalid_argument, "the size of %s overflows 64 bits: %s of %s", name, Text(argument.shape).c_str(),
              name_of(argument.dtype));
}

Text strides_of(const Tensor& tensor) {
  Dims strides;
  for (int axis = 0; axis < tensor.shape.size(); ++axis) strides.push_back(tensor.strides[axis] / tensor.element_bytes);
  return Text(strides);
}

bool may_overlap_itself(const Tensor& tensor, bool ignoring_broadcast) {
  if (tensor.empty()) return false;
  // Each stride must exceed the reach of those that are shorter. Of two equal ones, the later counts as the longer.
  for (int axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] == 1) continue;
    const int64_t stride = std::abs(tensor.strides[axis]);
    int64_t reach = 0;
    for (int other = 0; other < tensor.shape.size(); ++other) {
      if (tensor.shape[other] == 1) continue;
      const int64_t shorter = std::abs(tensor.strides[other]);
      if (std::pair(shorter, other) < std::pair(stride, axis)) reach += shorter * (tensor.shape[other] - 1);
    }
    if (stride <= reach && !(ignoring_broadcast && stride == 0)) return true;
  }
  return false;
}

bool Checks::strides_keep_apart(const Tensor& tensor) const {
  return !may_overlap_itself(tensor) || fail(overlap, "%s may overlap itself: shape %s, strides %s", tensor.name,
                                             Text(tensor.shape).c_str(), strides_of(tensor).c_str());
}

bool Checks::arg(const Tensor& arg, const Tensor& self) const {
  return (arg.dtype == DType::int64 || fail(dtype_mismatch, "arg must be int64, not %s", name_of(arg.dtype))) &&
         has_shape(arg, self.shape) && no_overlap(arg);
}

bool Checks::index_count(const void* indices, int64_t count) const {
  if (count < 1) return fail(invalid_argument, "indices must hold at least 1 tensor, not %" PRId64, count);
  if (count > max_rank)
    return fail(shape_mismatch, "indices has %" PRId64 " tensors for %d axes at most", count, max_rank);
  return indices != nullptr || fail(invalid_argument, "indices is null");
}

bool Checks::fail_for_vector(const Argument& index) const {
  return fail(shape_mismatch, "%s must have rank 0 or 1, not the shape %s", index.name, Text(index.shape).c_str());
}

bool Checks::may_have_shape(const Argument& argument, const Dims& shape) const {
  bool equal = argument.rank() == std::max(shape.size(), 1);
  for (int axis = 0; equal && axis < argument.rank(); ++axis) {
    equal = may_equal(argument.extent(axis), shape.size() == 0 ? 1 : shape[axis]);
  }
  return equal || fail(shape_mismatch, "%s must have the shape %s, not %s", argument.name, Text(shape).c_str(),
                       Text(argument.shape).c_str());
}

bool Checks::may_fit_in(const Argument& index, const Argument& other, int except) const {
  if (index.rank() != other.rank()) {
    return fail(shape_mismatch, "%s %s and %s %s differ in rank", index.name, Text(index.shape).c_str(), other.name,
                Text(other.shape).c_str());
  }
  for (int axis = 0; axis < index.rank(); ++axis) {
    if (axis != except && other.extent(axis) != unknown_extent && index.extent(axis) > other.extent(axis)) {
      return fail(shape_mismatch, "%s %s is larger than %s %s on axis %d", index.name, Text(index.shape).c_str(),
                  other.name, Text(other.shape).c_str(), axis);
    }
  }
  return true;
}

Dims with_extent(const Argument& self, int axis, int64_t extent) {
  if (self.shape.size() == 0) return extent == 1 ? Dims{} : Dims{extent};
  Dims shape;
  for (const int64_t own : self.shape) shape.push_back(shape.size() == axis ? extent : own);
  return shape;
}

void describe_result(infer::Result& result, const Checks& check, DType dtype, const Dims& shape) {
  const infer::Type type{dtype, shape};
  if (!check.type({"the result", type})) return;
  const auto has = [&](int64_t extent) { return std::find(shape.begin(), shape.end(), extent) != shape.end(); };
  int64_t bytes = has(0) ? 0 : unknown_extent;
  if (!has(0) && !has(unknown_extent)) {
    bytes = std::reduce(shape.begin(), shape.end(), static_cast<int64_t>(size_of(dtype)), std::multiplies());
  }
  if (bytes > PTRDIFF_MAX) {
    check.fail(invalid_argument, "the result does not fit the address space: %s of %s", Text(shape).c_str(),
               name_of(dtype));
    return;
  }
  result.dtype = dtype;
  result.shape = shape;
  result.bytes = bytes;
}

}  // namespace tk::ops

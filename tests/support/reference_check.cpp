#include <algorithm>
#include <cmath>
#include <utility>

#include "support/reference.hpp"

namespace tk::test::reference {
namespace {

Int128 magnitude(Int128 value) { return value < 0 ? -value : value; }

/// Whether the count of bytes fits in 64 bits, and every offset in bytes fits the address space.
bool is_addressable(const Tensor& tensor) {
  Int128 bytes = width_of(tensor.dtype);
  Int128 reach = 1;
  for (std::int64_t axis = 0; axis < tensor.rank(); ++axis) {
    bytes *= tensor.shape[axis];
    reach += (tensor.shape[axis] - 1) * magnitude(tensor.strides[axis]);
    if (bytes > INT64_MAX || reach > PTRDIFF_MAX / width_of(tensor.dtype)) return false;
  }
  return true;
}

StatusCode check_view(const Tensor& tensor) {
  if (size_of(tensor.dtype) == 0 || tensor.rank() > 16) return StatusCode::unsupported;
  for (const std::int64_t extent : tensor.shape) {
    if (extent < 0) return StatusCode::invalid_argument;
  }
  if (tensor.empty()) return StatusCode::ok;
  const bool aligned = reinterpret_cast<std::uintptr_t>(tensor.data) % size_of(component_of(tensor.dtype)) == 0;
  return tensor.data != nullptr && aligned && is_addressable(tensor) ? StatusCode::ok : StatusCode::invalid_argument;
}

bool names_known_enums(const Call& call) {
  const auto within = [](auto value, auto last) { return static_cast<int>(value) >= 0 && value <= last; };
  return within(call.policy, IndexPolicy::wrap_or_drop) && within(call.rounding, MeanRounding::trunc) &&
         (!reduces(call.op) || within(call.reduce, Reduce::amin));
}

bool dtypes_match(const Call& call) {
  const auto is_index = [](const Tensor& index) { return std::ranges::count(index_dtypes, index.dtype) != 0; };
  const DType dtype = call.self.dtype;
  if (takes_index(call.op) && !std::ranges::all_of(indices_of(call), is_index)) return false;
  if (takes_mask(call.op) && call.mask.dtype != DType::boolean) return false;
  if (call.sources && !is_index(*call.sources)) return false;
  if (has_arg(call) && call.arg.dtype != DType::int64) return false;
  if (call.logsumexp && call.logsumexp->dtype != dtype) return false;
  if (call.weights && call.weights->dtype != dtype) return false;
  if (call.op == Op::plan_dot && call.by_destination.dtype != dtype) return false;
  return takes_value(call.op) || call.src.dtype == dtype || (call.convert && may_convert(call.op));
}

bool is_supported(const Call& call) {
  const DType dtype = call.self.dtype;
  if (call.weights && !(is_real(dtype) && (call.reduce == Reduce::sum || call.reduce == Reduce::mean))) return false;
  if (takes_value(call.op) && call.src.dtype != dtype && (is_float8(call.src.dtype) || is_float8(dtype))) return false;
  if (!takes_value(call.op) && call.src.dtype != dtype) {
    const bool is_pair = is_real(dtype) && is_real(call.src.dtype) && (dtype == f32 || call.src.dtype == f32);
    if (!is_pair || (reduces(call.op) && size_of(dtype) < size_of(call.src.dtype))) return false;
  }
  return supports(has_arg(call) ? Op::scatter_arg_reduce : call.op, dtype, call.reduce);
}

/// For offsets of rank 1.
bool offsets_are_valid(const Call& call) {
  Int128 previous = 0;
  for (std::int64_t i = 0; i <= call.plan_size; ++i) {
    const Int128 offset = load_integer(call.index.dtype, call.index.at({i}));
    if (offset < previous || offset > (i == 0 ? 0 : INT64_MAX)) return false;
    previous = offset;
  }
  return !call.sources || call.sources->rank() != 1 || call.sources->shape[0] == previous;
}

bool fits(const Number& value, DType dtype) {
  if (dtype == DType::boolean || is_float8(dtype)) return true;
  if (value.imag != 0 && !is_complex(dtype)) return false;
  if (is_integer(dtype)) {
    const long double whole = std::trunc(value.real);
    return whole >= static_cast<long double>(lowest_integer(dtype)) &&
           whole <= static_cast<long double>(highest_integer(dtype));
  }
  const auto in_range = [&](long double x) {
    return !std::isfinite(x) || std::fabs(x) <= largest_real(component_of(dtype));
  };
  return in_range(value.real) && in_range(value.imag);
}

/// Whether `inner` has the rank of `outer` and is no larger on any axis but `except`.
bool is_within(const Shape& inner, const Shape& outer, std::int64_t except = -1) {
  if (inner.rank() != outer.rank()) return false;
  for (std::int64_t axis = 0; axis < inner.rank(); ++axis) {
    if (axis != except && inner[axis] > outer[axis]) return false;
  }
  return true;
}

bool weights_match(const Shape& weights, const Shape& full, std::int64_t dim) {
  bool match = weights.rank() == full.rank();
  for (std::int64_t axis = 0; match && axis < full.rank(); ++axis) {
    match = weights[axis] == full[axis] || (axis != dim && weights[axis] == 1);
  }
  return match;
}

bool softmax_shapes_match(const Call& call) {
  const Shape& src = call.src.shape;
  if (call.index.rank() != 1 || src.rank() != call.self.rank()) return false;
  const std::int64_t updates = updates_in_plan(call);
  const Shape grouped = src.with(call.dim, call.plan_size);
  return src[call.dim] == updates && call.self.shape == (call.op == Op::plan_softmax ? src : grouped) &&
         (!call.logsumexp || call.logsumexp->shape == grouped) &&
         (!call.sources || call.sources->shape == Shape{updates});
}

bool plan_shapes_match(const Call& call) {
  const Shape& grouped = (call.op == Op::plan_dot ? call.by_destination : call.self).shape;
  const Shape& src = call.src.shape;
  if (call.index.rank() != 1 || grouped[call.dim] != call.plan_size || src.rank() != grouped.rank()) return false;
  const std::int64_t updates = updates_in_plan(call);
  const Shape moved = grouped.with(call.dim, updates);
  if (call.op == Op::plan_dot && (src.rank() < 2 || call.self.shape != moved.slice(0, moved.rank() - 1))) return false;
  if (has_arg(call) && call.arg.shape != grouped) return false;
  if (call.weights && !weights_match(call.weights->shape, moved, call.dim)) return false;
  if (!call.sources) return src == moved;
  bool match = call.sources->shape == Shape{updates} && src == grouped.with(call.dim, src[call.dim]);
  for_each_position(call.sources->shape, [&](const Shape& position) {
    match = match && (is_dropped(call, position[0]) ||
                      load_integer(call.sources->dtype, call.sources->at(position)) < src[call.dim]);
  });
  return match;
}

bool index_list_shapes_match(const Call& call) {
  const Shape& indexed = (gathers(call.op) ? call.src : call.self).shape;
  const std::int64_t end = call.dim + 1 + std::ssize(call.more_indices);
  return end <= indexed.rank() &&
         std::ranges::all_of(call.more_indices, [&](const Tensor& index) { return index.shape == call.index.shape; }) &&
         (gathers(call.op) ? call.self : call.src).shape ==
             indexed.slice(0, call.dim).followed_by(call.index.shape).followed_by(indexed.slice(end, indexed.rank()));
}

std::int64_t count_marks(const Tensor& mask) {
  std::int64_t marks = 0;
  for_each_position(mask.shape, [&](const Shape& position) { marks += *mask.at(position) != std::byte{0} ? 1 : 0; });
  return marks;
}

bool shapes_match(const Call& call) {
  const Shape& self = call.self.shape;
  const Shape& index = call.index.shape;
  const Shape& src = call.src.shape;
  switch (call.op) {
    case Op::fill:
      return true;
    case Op::copy:
      return self == src;
    case Op::index_fill:
      return call.index.empty() || index.rank() == 1;
    case Op::scatter_value:
      return call.index.empty() || is_within(index, self, call.dim);
    case Op::scatter_arg_reduce:
      if (call.arg.shape != self) return false;
      [[fallthrough]];
    case Op::scatter:
    case Op::scatter_reduce:
      return call.index.empty() || (is_within(index, self, call.dim) && is_within(index, src));
    case Op::index_copy:
    case Op::index_reduce:
      return index.rank() == 1 && src == self.with(call.dim, index[0]);
    case Op::scatter_nd:
    case Op::scatter_nd_reduce: {
      if (index.back() > self.rank()) return false;
      const Shape updates = index.slice(0, index.rank() - 1).followed_by(self.slice(index.back(), self.rank()));
      return src == (updates.empty() ? Shape{1} : updates);
    }
    case Op::gather:
      return self == index && (call.index.empty() || is_within(index, src, call.dim));
    case Op::index_select:
      return index.rank() == 1 && self == src.with(call.dim, index[0]);
    case Op::index_put:
    case Op::index_put_reduce:
    case Op::index_get:
      return index_list_shapes_match(call);
    case Op::masked_fill:
      return call.mask.shape == self;
    case Op::masked_scatter:
      return call.mask.shape == self && count_marks(call.mask) <= src.product();
    case Op::plan_reduce:
    case Op::plan_aggregate:
    case Op::plan_dot:
    case Op::plan_softmax:
    case Op::plan_logsumexp:
      break;
  }
  return is_softmax(call.op) ? softmax_shapes_match(call) : plan_shapes_match(call);
}

bool may_overlap_itself(const Tensor& tensor) {
  if (tensor.empty()) return false;
  for (std::int64_t axis = 0; axis < tensor.rank(); ++axis) {
    if (tensor.shape[axis] == 1) continue;
    Int128 reach = 0;
    for (std::int64_t other = 0; other < tensor.rank(); ++other) {
      const Int128 stride = magnitude(tensor.strides[other]);
      if (other != axis && stride <= magnitude(tensor.strides[axis])) reach += (tensor.shape[other] - 1) * stride;
    }
    if (magnitude(tensor.strides[axis]) <= reach) return true;
  }
  return false;
}

bool outputs_overlap(const Call& call) {
  if (call.op == Op::fill) return false;
  // Tuples of no coordinates take no room, so it is their number that counts.
  const Shape indices = call.index.shape.slice(0, call.index.rank() - (takes_tuples(call.op) ? 1 : 0));
  const bool is_no_op = takes_plan(call.op) ? call.op == Op::plan_reduce && updates_in_plan(call) == 0
                                            : takes_index(call.op) && indices.product() == 0;
  if (!is_no_op && may_overlap_itself(call.self)) return true;
  if (!has_arg(call) && !call.logsumexp) return false;
  const Tensor& second = call.logsumexp ? *call.logsumexp : call.arg;
  return may_overlap_itself(second) ||
         (!call.self.empty() && !second.empty() && second.lowest() < call.self.lowest() + call.self.footprint() &&
          call.self.lowest() < second.lowest() + second.footprint());
}

bool skips(IndexPolicy policy) { return policy == IndexPolicy::drop || policy == IndexPolicy::wrap_or_drop; }

bool indices_are_valid(const Call& call) {
  bool valid = true;
  if (takes_index(call.op) && !skips(call.policy) && !call.from_offsets) {
    const Shape& indexed = (gathers(call.op) ? call.src : call.self).shape;
    std::int64_t axis = takes_dim(call.op) ? call.dim : 0;
    for (const Tensor& index : indices_of(call)) {
      for_each_position(index.shape, [&](const Shape& position) {
        const std::int64_t size =
            takes_plan(call.op) ? call.plan_size : indexed[takes_tuples(call.op) ? position.back() : axis];
        valid = valid && resolve(index, position, size, call.policy) >= 0;
      });
      ++axis;
    }
  }
  if (call.sources) {
    for_each_position(call.sources->shape, [&](const Shape& position) {
      valid = valid &&
              (is_dropped(call, position[0]) || resolve(*call.sources, position, INT64_MAX, IndexPolicy::strict) >= 0);
    });
  }
  return valid;
}

std::int64_t indexed_rank(const Call& call) { return (gathers(call.op) ? call.src : call.self).rank(); }

}  // namespace

void normalise(Call& call) {
  // Tuples of no coordinates name a self of rank 0 as it is, and add no axis to the updates.
  const bool keeps_rank = takes_tuples(call.op) && call.index.rank() > 0 && call.index.shape.back() == 0;
  const bool are_scalars = takes_index_list(call.op) &&
                           std::ranges::all_of(indices_of(call), [](const Tensor& index) { return index.rank() == 0; });
  for (Tensor* tensor : tensors_of(call)) {
    if (tensor == &call.self && keeps_rank) continue;
    if (tensor->rank() == 0) tensor->shape = tensor->strides = {1};
  }
  if (call.dim < 0) call.dim += indexed_rank(call);
  if (call.op == Op::plan_dot) call.dim = 0;
  if (call.from_offsets) call.plan_size = call.index.shape[0] - 1;
  // Indices of rank 0 may leave out the axis that they stand for.
  Tensor& moved = gathers(call.op) ? call.self : call.src;
  const bool lacks_axis = are_scalars && moved.rank() == indexed_rank(call) - 1 - std::ssize(call.more_indices);
  if (lacks_axis && call.dim >= 0 && call.dim <= moved.rank()) {
    moved.shape.insert(moved.shape.begin() + call.dim, 1);
    moved.strides.insert(moved.strides.begin() + call.dim, 0);
  }
}

std::int64_t updates_in_plan(const Call& call) {
  if (!call.from_offsets) return call.index.shape[0];
  return static_cast<std::int64_t>(load_integer(call.index.dtype, call.index.at({call.plan_size})));
}

bool is_dropped(const Call& call, std::int64_t update) {
  return (skips(call.policy) && !call.from_offsets && resolve(call.index, {update}, call.plan_size, call.policy) < 0) ||
         (call.policy == IndexPolicy::drop && call.sources &&
          load_integer(call.sources->dtype, call.sources->at({update})) < 0);
}

StatusCode check(Call call) {
  for (const Tensor* tensor : tensors_of(call)) {
    if (const StatusCode code = check_view(*tensor); code != StatusCode::ok) return code;
  }
  normalise(call);
  if (!names_known_enums(call)) return StatusCode::invalid_argument;
  if (takes_dim(call.op) && (call.dim < 0 || call.dim >= indexed_rank(call))) return StatusCode::invalid_argument;
  if (takes_plan(call.op) && call.plan_size < 0) return StatusCode::invalid_argument;
  if (!dtypes_match(call)) return StatusCode::dtype_mismatch;
  if (!is_supported(call)) return StatusCode::unsupported;
  if (call.from_offsets && call.index.rank() == 1 && !offsets_are_valid(call)) return StatusCode::invalid_argument;
  if (takes_value(call.op)) {
    if (call.src.empty() || call.src.shape.product() != 1) return StatusCode::invalid_argument;
    if (!fits(load(call.src.dtype, call.src.data), call.self.dtype)) return StatusCode::value_out_of_range;
  }
  if (!shapes_match(call)) return StatusCode::shape_mismatch;
  if (outputs_overlap(call)) return StatusCode::overlap;
  return indices_are_valid(call) ? StatusCode::ok : StatusCode::index_out_of_range;
}

}  // namespace tk::test::reference

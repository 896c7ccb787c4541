// scatter_nd is index_copy or index_reduce on a view of `self` whose indexed axes have become one.
#include <cinttypes>
#include <cstdlib>
#include <functional>
#include <numeric>

#include <tk/infer.hpp>
#include <tk/scatter_nd.hpp>

#include "ops/form.hpp"
#include "ops/out_of_range.hpp"
#include "passes/copy.hpp"
#include "passes/linearize.hpp"

namespace tk {

using namespace ops;
using passes::Axes;
using passes::Axis;

namespace {

/// Whether `updates` has the shape that tuples of `depth` coordinates ask for.
bool check_depth(const Checks& check, const Argument& self, const Argument& indices, const Argument& updates,
                 int64_t depth) {
  if (depth > self.rank()) {
    return check.fail(StatusCode::shape_mismatch, "indices has tuples of %" PRId64 " for self of rank %d", depth,
                      self.shape.size());
  }
  Dims shape;
  for (int axis = 0; axis < indices.rank() - 1; ++axis) shape.push_back(indices.extent(axis));
  for (auto axis = static_cast<int>(depth); axis < self.shape.size(); ++axis) shape.push_back(self.extent(axis));
  return check.has_shape(updates, shape);
}

template <class Source>
bool check_tuples(const Checks& check, const Form<Source>& form, const Argument& self, const Argument& indices) {
  Value unused;
  if (!(check.index_dtype(indices) && form.suits(check, self, unused))) return false;
  const int64_t depth = indices.extent(indices.rank() - 1);
  if (depth != unknown_extent) return check_depth(check, self, indices, *form.src, depth);
  Status ignored;
  for (int64_t possible = 0; possible < self.rank(); ++possible) {
    if (check_depth(Checks(form.op, ignored), self, indices, *form.src, possible)) return true;
  }
  return check_depth(check, self, indices, *form.src, self.rank());
}

/// The first `count` axes of a tensor, innermost first, merged where that keeps their row-major order.
Axes leading_axes(const Tensor& tensor, int count, op::Operand operand) {
  Axes axes;
  for (int axis = count - 1; axis >= 0; --axis) {
    Axis next{tensor.extent(axis), {}};
    next.stride[operand] = tensor.stride(axis);
    if (next.extent != 1) axes.push_back(next);
  }
  axes.merge_neighbours();
  return axes;
}

/// The indexed axes of `self` as one, whose step is the largest that reaches all their elements.
struct Lattice {
  Lattice(const Tensor& self, int depth) {
    for (int axis = 0; axis < depth; ++axis) step = std::gcd(step, self.stride(axis));
    int64_t elements = 1;
    for (int axis = 0; axis < depth; ++axis) {
      const int64_t weight = step == 0 ? 0 : self.stride(axis) / step;
      coordinates[axis] = {self.extent(axis), weight};
      size += std::abs(weight) * (self.extent(axis) - 1);
      origin += weight < 0 ? -weight * (self.extent(axis) - 1) : 0;
      elements = passes::product(elements, self.extent(axis));
    }
    has_gaps = elements != size;
  }

  int64_t step = 0;    ///< in bytes
  int64_t size = 1;    ///< in steps
  int64_t origin = 0;  ///< where the element with all coordinates 0 lies
  bool has_gaps = false;
  passes::Coordinate coordinates[max_rank] = {};
};

void scatter_tuples(const Checks& check, const Form<Tensor>& form, const Tensor& self, const Tensor& indices,
                    bool include_self, const Options& options) {
  const Tensor& updates = *form.src;
  const int leading = indices.rank() - 1;
  const auto depth = static_cast<int>(indices.extent(leading));
  for (int axis = 0; axis < leading; ++axis) {
    if (indices.extent(axis) == 0) return;
  }
  if ((depth == 0 && self.empty()) || !check.no_overlap(self)) return;

  Axes tuples = leading_axes(indices, leading, op::index);
  if (self.empty()) {  // the tuples are only checked, so a broadcast one is needed once
    for (Axis& axis : tuples) axis.extent = axis.stride[op::index] == 0 ? 1 : axis.extent;
  }
  const Lattice lattice(self, depth);
  Call call(check, options, {tuples.positions()}, 0);
  passes::Problem& problem = call.problem();
  passes::Block& block = problem.block;
  const passes::Outcome outcome = passes::linearize_index(
      problem, call.context(), tuples, keys_of(indices, 1, options.index_policy), is_checked(options.index_policy),
      {lattice.coordinates, static_cast<std::size_t>(depth)}, lattice.origin);
  if (outcome == passes::Outcome::index_out_of_range) {
    fail_for_coordinate(check, indices, options.index_policy, self);
    return;
  }
  if (!call.report(outcome) || self.empty()) return;

  // The updates need one stride from each to the next. If they have none, or may be overwritten, they are copied.
  const Axes rows = leading_axes(updates, leading, op::values);
  const bool copied = rows.size() > 1 || updates.span.meets(self.span);
  Dims kept = updates.shape;
  for (int axis = rows.size() > 1 ? leading : 0; axis < kept.size(); ++axis) {
    if (updates.stride(axis) == 0) kept[axis] = 1;  // a broadcast stays one
  }
  const int64_t bytes = std::reduce(kept.begin(), kept.end(), updates.element_bytes, std::multiplies());
  std::byte* const memory = copied ? call.context().scratch.take(bytes) : nullptr;
  const ConstTensorView dense_view(memory, updates.dtype, kept);
  Tensor dense("updates", dense_view);
  if (copied) {
    if ((memory == nullptr && !call.report(runtime::Outcome::out_of_memory)) || !check.tensor(dense)) return;
    Axes axes = axes_of(dense, &updates);
    if (!call.context().scratch.is_query())
      passes::copy(memory, updates.data(), updates.element_bytes, axes, call.context().threads);
  }
  const Tensor& src = copied ? dense : updates;
  Axes src_rows = leading_axes(src, leading, op::values);

  problem.kernel = &dispatch::mover(self.element_bytes);
  problem.has_gaps = lattice.has_gaps;
  block.data[op::target] = self.data() != nullptr ? address_of(self) - lattice.origin * lattice.step : nullptr;
  block.data[op::values] = address_of(src);
  block.destinations = {lattice.size, {lattice.step}};
  block.updates.stride[op::values] = src_rows.take(src_rows.begin()).stride[op::values];
  for (int axis = depth; axis < self.shape.size(); ++axis)
    problem.outer.push_back({self.extent(axis), {self.stride(axis), 0, src.stride(leading + axis - depth)}});
  if (form.reduce) (call.*form.reduce->set)(self.dtype, form.reduce->reduce, include_self);
  call.run();
}

Status run(const Form<Tensor>& form, const TensorView& self_view, const ConstTensorView& indices_view,
           const Options& options, bool include_self = false) {
  Status status;
  const Checks check(form.op, status);
  Tensor self("self", self_view);
  Tensor indices("indices", indices_view);
  if (form.well_formed(check, options, self, indices) && check_tuples(check, form, self, indices)) {
    scatter_tuples(check, form, self, indices, include_self, options);
  }
  return status;
}

infer::Result infer_result(const Form<const Argument>& form, const infer::Type& self_type,
                           const infer::Type& indices_type) {
  const Argument self("self", self_type);
  const Argument indices("indices", indices_type);
  return form.result_of(self, indices, [&](const Checks& check) { return check_tuples(check, form, self, indices); });
}

}  // namespace

Status scatter_nd(const TensorView& self, const ConstTensorView& indices, const ConstTensorView& updates_view,
                  const Options& options) noexcept {
  Tensor updates("updates", updates_view);
  return run({.op = "scatter_nd", .src = &updates}, self, indices, options);
}

Status scatter_nd_reduce(const TensorView& self, const ConstTensorView& indices, const ConstTensorView& updates_view,
                         Reduce reduce, bool include_self, const Options& options) noexcept {
  Tensor updates("updates", updates_view);
  return run({.op = "scatter_nd_reduce", .src = &updates, .reduce = reduce}, self, indices, options, include_self);
}

infer::Result infer::scatter_nd(const Type& self, const Type& indices, const Type& updates_type) noexcept {
  const Argument updates("updates", updates_type);
  return infer_result({.op = "scatter_nd", .src = &updates}, self, indices);
}

infer::Result infer::scatter_nd_reduce(const Type& self, const Type& indices, const Type& updates_type,
                                       Reduce reduce) noexcept {
  const Argument updates("updates", updates_type);
  return infer_result({.op = "scatter_nd_reduce", .src = &updates, .reduce = reduce}, self, indices);
}

}  // namespace tk

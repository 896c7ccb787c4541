// scatter_nd is index_put whose index tensors are the slices along the last axis of `indices`.
#include <cinttypes>

#include <tk/infer.hpp>
#include <tk/scatter_nd.hpp>

#include "ops/tuple_call.hpp"

namespace tk {

using namespace ops;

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

void put(const Checks& check, const Form<Tensor>& form, const Tensor& self, const Tensor& indices, bool include_self,
         const Options& options) {
  Dims shape;
  for (int axis = 0; axis < indices.rank() - 1; ++axis) {
    if (indices.extent(axis) == 0) return;
    shape.push_back(indices.extent(axis));
  }
  if (!check.no_overlap(self)) return;
  TupleCall call(check, options, self, 0, shape);
  for (int64_t column = 0; column < indices.extent(shape.size()); ++column) call.add_coordinate(indices, column);
  call.put(form, include_self);
}

Status run(const Form<Tensor>& form, const TensorView& self_view, const ConstTensorView& indices_view,
           const Options& options, bool include_self = false) {
  Status status;
  const Checks check(form.op, status);
  Tensor self("self", self_view);
  Tensor indices("indices", indices_view);
  if (form.well_formed(check, options, self, indices) && check_tuples(check, form, self, indices)) {
    put(check, form, self, indices, include_self, options);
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

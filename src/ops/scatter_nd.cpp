// scatter_nd is index_put whose index tensors are the slices along the last axis of `indices`.
#include <algorithm>
#include <cinttypes>

#include <tk/infer.hpp>
#include <tk/scatter_nd.hpp>

#include "ops/form.hpp"
#include "ops/tupled.hpp"

using namespace tk;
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

bool check_tuples(const Checks& check, const Argument& self, const Argument& indices, const Argument& updates) {
  if (!check.index_dtype(indices)) return false;
  const int64_t depth = indices.extent(indices.rank() - 1);
  if (depth != unknown_extent) return check_depth(check, self, indices, updates, depth);
  Status ignored;
  for (int64_t possible = 0; possible < self.rank(); ++possible) {
    if (check_depth(Checks(check.op(), ignored), self, indices, updates, possible)) return true;
  }
  return check_depth(check, self, indices, updates, self.rank());
}

void put(Call& call, const Form& form, Given self_given, Given indices_given, Given updates_given) {
  Tensor self;
  Tensor indices;
  Tensor updates;
  if (!(call.output(self, "self", op::target, self_given) && call.input(indices, "indices", list_slot, indices_given) &&
        call.input(updates, "updates", op::values, updates_given))) {
    return;
  }
  const kernels::Kernel* const kernel = form.kernel(call, self, updates);
  if (kernel == nullptr || !check_tuples(call, self, indices, updates)) return;
  Dims shape;
  for (int axis = 0; axis < indices.rank() - 1; ++axis) shape.push_back(indices.shape[axis]);
  const bool no_tuples = std::find(shape.begin(), shape.end(), 0) != shape.end();
  if (!no_tuples && !call.no_overlap(self)) return;
  const Options& options = call.options();
  const auto depth = static_cast<int>(indices.extent(shape.size()));
  call.launch(Tupled(
      {kernel, call.conversion(), form.rule(options), options.index_policy, 0, depth, shape, /*in_columns=*/true}, self,
      updates, indices, options.tuning));
}

infer::Result infer_put(const char* op, const Form& form, const infer::Type& self_type, const infer::Type& indices_type,
                        const infer::Type& updates_type) {
  infer::Result result;
  const Checks check(op, result.status);
  const Argument self("self", self_type);
  const Argument indices("indices", indices_type);
  const Argument updates("updates", updates_type);
  if (check.type(self) && check.type(indices) && check.type(updates) && form.kernel(check, self, updates) != nullptr &&
      check_tuples(check, self, indices, updates)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

}  // namespace

Status tk::scatter_nd(const TensorView& self, const ConstTensorView& indices, const ConstTensorView& updates,
                      const Options& options) noexcept {
  return invoke("scatter_nd", options, [&](Call& call) { put(call, Form::moving(), self, indices, updates); });
}

tk_status tk_scatter_nd(const DLTensor* self, const DLTensor* indices, const DLTensor* updates,
                        const tk_options* options) {
  return invoke("scatter_nd", options, [&](Call& call) { put(call, Form::moving(), self, indices, updates); });
}

Status tk::scatter_nd_reduce(const TensorView& self, const ConstTensorView& indices, const ConstTensorView& updates,
                             Reduce reduce, bool include_self, const Options& options) noexcept {
  return invoke("scatter_nd_reduce", options,
                [&](Call& call) { put(call, Form::reducing(reduce, include_self), self, indices, updates); });
}

tk_status tk_scatter_nd_reduce(const DLTensor* self, const DLTensor* indices, const DLTensor* updates, int32_t reduce,
                               bool include_self, const tk_options* options) {
  return invoke("scatter_nd_reduce", options,
                [&](Call& call) { put(call, Form::reducing(Reduce{reduce}, include_self), self, indices, updates); });
}

infer::Result infer::scatter_nd(const Type& self, const Type& indices, const Type& updates) noexcept {
  return infer_put("scatter_nd", Form::moving(), self, indices, updates);
}

infer::Result infer::scatter_nd_reduce(const Type& self, const Type& indices, const Type& updates,
                                       Reduce reduce) noexcept {
  return infer_put("scatter_nd_reduce", Form::reducing(reduce), self, indices, updates);
}

// plan_aggregate: a plan's reduction into a fresh output, with weights or with the positions of the winners.
#include <algorithm>

#include <tk/fill.hpp>
#include <tk/infer.hpp>

#include "ops/call.hpp"
#include "ops/plan.hpp"

namespace tk {

using namespace ops;
using detail::PlanAccess;

namespace {

bool check_weights(const Checks& check, const PlanShape& plan, const Argument& weights, const Argument& src, int axis,
                   Reduce reduce) {
  if (!is_floating_point(src.dtype) || (reduce != Reduce::sum && reduce != Reduce::mean)) {
    return check.fail(StatusCode::unsupported, "weights need a sum or mean of floating point, not reduce = %d of %s",
                      static_cast<int>(reduce), name_of(src.dtype));
  }
  const Dims full = with_extent(src, axis, plan.has_sources ? plan.updates : std::max(plan.updates, src.extent(axis)));
  bool fits = weights.rank() == src.rank();
  for (int other = 0; fits && other < weights.rank(); ++other) {
    fits = may_equal(weights.extent(other), full.size() == 0 ? 1 : full[other]) ||
           (other != axis && weights.extent(other) == 1);
  }
  return check.same_dtype(weights, src) &&
         (fits ||
          check.fail(StatusCode::shape_mismatch, "weights must have the shape %s, or 1 on any axis but dim %d, not %s",
                     Text(full).c_str(), axis, Text(weights.shape).c_str()));
}

bool check_aggregate(const Checks& check, const PlanShape& plan, int64_t dim, const Argument& src,
                     const Argument* weights, Reduce reduce, bool with_arg, int& axis) {
  return check.dim(src, dim, axis) && check.reduction(src, reduce, with_arg) && plan.is_fed_by(check, src, axis) &&
         (weights == nullptr || check_weights(check, plan, *weights, src, axis, reduce));
}

}  // namespace

Status detail::plan_aggregate(const PlanState* plan, const TensorView& out_view, const TensorView* arg_view,
                              int64_t dim, const ConstTensorView& src_view, const ConstTensorView* weights_view,
                              Reduce reduce, const Options& options) noexcept {
  Status status;
  const Checks check("plan_aggregate", status);
  const bool with_arg = arg_view != nullptr;
  const bool weighted = weights_view != nullptr;
  Tensor out("out", out_view);
  Tensor arg("arg", with_arg ? *arg_view : out_view);
  Tensor src("src", src_view);
  Tensor weights("weights", weighted ? *weights_view : src_view);
  PlanShape shape{};
  int axis = 0;
  if (!(shape.read(check, plan) && check.options(options) && check.tensor(out) && check.tensor(src) &&
        (!weighted || check.tensor(weights)) &&
        check_aggregate(check, shape, dim, src, weighted ? &weights : nullptr, reduce, with_arg, axis) &&
        check.same_dtype(out, src) && check.has_shape(out, with_extent(src, axis, shape.size)) &&
        (!with_arg || check.arg(arg, out)) && check.no_overlap(out) && !out.empty())) {
    return status;
  }
  const Scalar no_update = reduce == Reduce::prod ? 1 : 0;
  if (plan->groups.updates == 0) {
    if (with_arg) status = fill(*arg_view, int64_t{-1}, options);
    return status.ok() ? fill(out_view, no_update, options) : status;
  }
  const infer::Type updates{out.dtype, with_extent(out, axis, plan->groups.updates)};
  Value empty_value;
  if (!(check.type({"the updates", updates}) && convert(check, no_update, out.dtype, empty_value))) return status;

  Call call(check, options, updates.shape, axis);
  call.set_self(out);
  if (with_arg) call.set_arg(arg);
  call.set_input(op::values, src, plan->slices);
  if (weighted) call.set_input(op::weights, weights, plan->updates);
  call.set_reduction(out.dtype, reduce, /*include_self=*/false);
  call.problem().groups = &plan->groups;
  call.problem().empty_value = empty_value.bytes;
  call.run();
  return status;
}

Status plan_aggregate(const Plan& plan, const TensorView& out, int64_t dim, const ConstTensorView& src, Reduce reduce,
                      const Options& options) noexcept {
  return detail::plan_aggregate(PlanAccess::state(plan), out, nullptr, dim, src, nullptr, reduce, options);
}

Status plan_aggregate(const Plan& plan, const TensorView& out, int64_t dim, const ConstTensorView& src,
                      const ConstTensorView& weights, Reduce reduce, const Options& options) noexcept {
  return detail::plan_aggregate(PlanAccess::state(plan), out, nullptr, dim, src, &weights, reduce, options);
}

Status plan_aggregate(const Plan& plan, const TensorView& out, const TensorView& arg, int64_t dim,
                      const ConstTensorView& src, Reduce reduce, const Options& options) noexcept {
  return detail::plan_aggregate(PlanAccess::state(plan), out, &arg, dim, src, nullptr, reduce, options);
}

infer::Result infer::plan_aggregate(const PlanType& plan, int64_t dim, const Type& src_type, const Type* weights_type,
                                    Reduce reduce, bool with_arg) noexcept {
  Result result;
  const Checks check("plan_aggregate", result.status);
  const bool weighted = weights_type != nullptr;
  const Argument src("src", src_type);
  const Argument weights("weights", weighted ? *weights_type : src_type);
  PlanShape shape{};
  int axis = 0;
  if (shape.read(check, plan) && check.type(src) && check.type(weights) &&
      check_aggregate(check, shape, dim, src, weighted ? &weights : nullptr, reduce, with_arg, axis)) {
    describe_result(result, check, src.dtype, with_extent(src, axis, shape.size));
  }
  return result;
}

}  // namespace tk

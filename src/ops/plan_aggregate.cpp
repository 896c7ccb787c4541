// plan_aggregate: a plan's reduction into a fresh output, with weights or with the positions of the winners.
#include <algorithm>

#include <tk/infer.hpp>

#include "ops/form.hpp"
#include "ops/plan_walk.hpp"

using namespace tk;
using namespace ops;
using detail::PlanState;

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
  return check.same_dtype(weights, {"out", {src.dtype, {}}}) &&
         (fits ||
          check.fail(StatusCode::shape_mismatch, "weights must have the shape %s, or 1 on any axis but dim %d, not %s",
                     Text(full).c_str(), axis, Text(weights.shape).c_str()));
}

bool check_aggregate(const Checks& check, const PlanShape& plan, int64_t dim, const Argument& src,
                     const Argument* weights, Reduce reduce, bool with_arg, int& axis) {
  return check.dim(src, dim, axis) && find_reducer(check, src.dtype, reduce, with_arg) != nullptr &&
         plan.is_fed_by(check, src, axis) &&
         (weights == nullptr || check_weights(check, plan, *weights, src, axis, reduce));
}

void run_aggregate(Run& run, const PlanState& plan, int axis, const kernels::Kernel& kernel, kernels::Rule rule,
                   const kernels::Conversion* conversion, const Value& of_no_update) {
  const Tensor& out = run.tensor(role::by_destination);
  const Tensor* const arg = run.find(role::arg);
  const bool weighted = run.find(role::by_update) != nullptr;
  Tensor src = run.tensor(role::by_source);
  Tensor weights = weighted ? run.tensor(role::by_update) : src;
  src.shape = with_extent(src, axis, plan.slices);
  if (out.empty() || (plan.groups.updates != 0 && !(run.keep_apart(src) && (!weighted || run.keep_apart(weights)))) ||
      run.is_query())
    return;

  PlanWalk aggregate(
      run, plan.groups,
      {.by_destination = &out, .by_source = &src, .by_update = weighted ? &weights : nullptr, .arg = arg}, axis);
  if (!has_every_destination(plan)) {
    constexpr int64_t no_winner = -1;
    aggregate.fill(out, of_no_update.bytes);
    if (arg != nullptr) aggregate.fill(*arg, &no_winner);
  }
  passes::Walk& walk = aggregate.walk();
  walk.conversion = conversion;
  walk.writes_empty_groups = true;
  walk.operands.rule = rule;
  walk.operands.finishes = kernel.finishes;
  walk.operands.extreme_of_none = std::to_integer<int>(of_no_update.bytes[0]);
  aggregate.run(kernel.name, kernel.group_loops);
}

void aggregate(Call& call, const PlanState* plan, Given out_given, Given arg_given, int64_t dim, Given src_given,
               Given weights_given, Reduce reduce) {
  const bool with_arg = !arg_given.is_none();
  const bool weighted = !weights_given.is_none();
  Tensor out;
  Tensor arg;
  Tensor src;
  Tensor weights;
  PlanShape shape{};
  int axis = 0;
  const std::int32_t no_update = reduce == Reduce::prod ? 1 : 0;
  Value of_no_update;
  if (shape.read(call, plan) && call.output(out, "out", role::by_destination, out_given) &&
      (!with_arg || call.output(arg, "arg", role::arg, arg_given)) &&
      call.input(src, "src", role::by_source, src_given) &&
      (!weighted || call.input(weights, "weights", role::by_update, weights_given)) &&
      call.dtypes_agree(out, src, /*reduces=*/true) &&
      check_aggregate(call, shape, dim, {src.name, {out.dtype, src.shape}}, weighted ? &weights : nullptr, reduce,
                      with_arg, axis) &&
      call.has_shape(out, with_extent(src, axis, shape.size)) && (!with_arg || call.arg(arg, out)) &&
      call.no_overlap(out) &&
      (out.empty() || call.type({"the updates", {out.dtype, with_extent(out, axis, plan->groups.updates)}})) &&
      convert(call, &no_update, DType::int32, out.dtype, of_no_update)) {
    const Form form = Form::reducing(reduce, /*include_self=*/false, with_arg);
    call.launch([=, kernel = form.kernel(call, out.dtype), rule = form.rule(call.options()),
                 conversion = call.conversion()](Run& run) {
      run_aggregate(run, *plan, axis, *kernel, rule, conversion, of_no_update);
    });
  }
}

}  // namespace

Status tk::plan_aggregate(const Plan& plan, const TensorView& out, int64_t dim, const ConstTensorView& src,
                          Reduce reduce, const Options& options) noexcept {
  return invoke("plan_aggregate", options, [&](Call& call) {
    aggregate(call, state_of(plan), out, Given::none(), dim, src, Given::none(), reduce);
  });
}

Status tk::plan_aggregate(const Plan& plan, const TensorView& out, int64_t dim, const ConstTensorView& src,
                          const ConstTensorView& weights, Reduce reduce, const Options& options) noexcept {
  return invoke("plan_aggregate", options,
                [&](Call& call) { aggregate(call, state_of(plan), out, Given::none(), dim, src, weights, reduce); });
}

Status tk::plan_aggregate(const Plan& plan, const TensorView& out, const TensorView& arg, int64_t dim,
                          const ConstTensorView& src, Reduce reduce, const Options& options) noexcept {
  return invoke("plan_aggregate", options,
                [&](Call& call) { aggregate(call, state_of(plan), out, arg, dim, src, Given::none(), reduce); });
}

tk_status tk_plan_aggregate(const tk_plan* plan, const DLTensor* out, const DLTensor* arg, int64_t dim,
                            const DLTensor* src, const DLTensor* weights, int32_t reduce, const tk_options* options) {
  return invoke("plan_aggregate", options,
                [&](Call& call) { aggregate(call, state_of(plan), out, arg, dim, src, weights, Reduce{reduce}); });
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

// plan_aggregate: a plan's reduction into a fresh output, with weights or with the positions of the winners.
#include <algorithm>

#include <tk/infer.hpp>

#include "ops/form.hpp"
#include "ops/indexed.hpp"
#include "ops/operands.hpp"
#include "ops/plan.hpp"
#include "passes/copy.hpp"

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
  return check.same_dtype(weights, src) &&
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
                   const Value& empty_value) {
  const Tensor& out = run.tensor(op::target);
  if (out.empty()) return;
  planner::Program program;
  passes::Problem& problem = program.problem;
  if (plan.groups.updates == 0) {
    if (run.is_query()) return;
    passes::Axes axes = axes_of(out);
    passes::copy(run.data[op::target], empty_value.bytes, out.element_bytes, axes, run.context.threads);
    if (kernel.has_arg)
      strategies::clear_arg({problem, run.data, &(axes = axes_of(run.tensor(op::arg)))}, run.context.threads);
    return;
  }
  Tensor src = run.tensor(op::values);
  src.shape = with_extent(src, axis, plan.slices);
  const bool weighted = run.find(op::weights) != nullptr;
  Tensor weights = weighted ? run.tensor(op::weights) : src;
  if (!(run.keep_apart(src) && (!weighted || run.keep_apart(weights)))) return;
  problem.kernel = &kernel;
  problem.rule = rule;
  problem.groups = &plan.groups;
  problem.goes_by_index = false;
  problem.empty_value = empty_value.bytes;
  describe_axes(problem, {&out, nullptr, &src, run.find(op::arg), weighted ? &weights : nullptr}, axis,
                plan.groups.updates);
  planner::prepare(program, run.context.scratch.stack_left(), run.context.tuning);
  if (planner::run(run.op(), program, run.data, nullptr, run.context) != runtime::Outcome::done) run.fail_for_memory();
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
  Value empty_value;
  if (shape.read(call, plan) && call.output(out, "out", op::target, out_given) &&
      (!with_arg || call.output(arg, "arg", op::arg, arg_given)) && call.input(src, "src", op::values, src_given) &&
      (!weighted || call.input(weights, "weights", op::weights, weights_given)) &&
      check_aggregate(call, shape, dim, src, weighted ? &weights : nullptr, reduce, with_arg, axis) &&
      call.same_dtype(out, src) && call.has_shape(out, with_extent(src, axis, shape.size)) &&
      (!with_arg || call.arg(arg, out)) && call.no_overlap(out) &&
      (out.empty() || call.type({"the updates", {out.dtype, with_extent(out, axis, plan->groups.updates)}})) &&
      convert(call, &no_update, DType::int32, out.dtype, empty_value)) {
    const Form form = Form::reducing(reduce, /*include_self=*/false, with_arg);
    call.launch([=, kernel = form.kernel(call, out, src), rule = form.rule(call.options())](Run& run) {
      run_aggregate(run, *plan, axis, *kernel, rule, empty_value);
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

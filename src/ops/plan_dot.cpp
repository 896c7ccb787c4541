// plan_dot: for each update of a plan, the product of its destination's row and its source's.
#include <algorithm>

#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/plan_walk.hpp"

using namespace tk;
using namespace ops;

namespace {

/// Gives the shape of `out`.
bool check_dot(const Checks& check, const PlanShape& plan, const Argument& by_destination, const Argument& by_source,
               Dims& shape) {
  if (!is_floating_point(by_destination.dtype)) {
    return check.fail(StatusCode::unsupported, "there is no dot product of %s", name_of(by_destination.dtype));
  }
  if (by_destination.rank() < 2) {
    return check.fail(StatusCode::shape_mismatch, "by_destination must have rank 2 or more, not the shape %s",
                      Text(by_destination.shape).c_str());
  }
  if (!(check.same_dtype(by_source, by_destination) &&
        check.has_shape(by_destination, with_extent(by_destination, 0, plan.size)) &&
        check.has_shape(by_source, with_extent(by_destination, 0, by_source.extent(0))) &&
        plan.is_fed_by(check, by_source, 0))) {
    return false;
  }
  // Of two extents that must be equal, the larger is the known one.
  shape.push_back(plan.has_sources ? plan.updates : std::max(plan.updates, by_source.extent(0)));
  for (int axis = 1; axis + 1 < by_destination.rank(); ++axis) {
    shape.push_back(std::max(by_destination.extent(axis), by_source.extent(axis)));
  }
  return true;
}

void run_dot(Run& run, const detail::PlanState& plan) {
  const Tensor& out = run.tensor(role::by_update);
  Tensor by_destination = run.tensor(role::by_destination);
  Tensor by_source = run.tensor(role::by_source);
  if (out.empty() || !(run.keep_apart(by_destination) && run.keep_apart(by_source)) || run.is_query()) return;
  PlanWalk dot(run, plan.groups, {&by_destination, &by_source, &out}, 0, /*adds_up_last_axis=*/true);
  if (plan.groups.updates != plan.updates || by_source.empty()) dot.fill(out, Value{}.bytes);
  dot.run("products", dispatch::dot_loops(out.dtype));
}

void dot(Call& call, const detail::PlanState* plan, Given out_given, Given by_destination_given,
         Given by_source_given) {
  Tensor out;
  Tensor by_destination;
  Tensor by_source;
  PlanShape plan_shape{};
  Dims shape;
  if (plan_shape.read(call, plan) && call.output(out, "out", role::by_update, out_given) &&
      call.input(by_destination, "by_destination", role::by_destination, by_destination_given) &&
      call.input(by_source, "by_source", role::by_source, by_source_given) &&
      check_dot(call, plan_shape, by_destination, by_source, shape) && call.same_dtype(out, by_destination) &&
      call.has_shape(out, shape) && call.no_overlap(out)) {
    call.launch([plan](Run& run) { run_dot(run, *plan); });
  }
}

}  // namespace

Status tk::plan_dot(const Plan& plan, const TensorView& out, const ConstTensorView& by_destination,
                    const ConstTensorView& by_source, const Options& options) noexcept {
  return invoke("plan_dot", options, [&](Call& call) { dot(call, state_of(plan), out, by_destination, by_source); });
}

tk_status tk_plan_dot(const tk_plan* plan, const DLTensor* out, const DLTensor* by_destination,
                      const DLTensor* by_source, const tk_options* options) {
  return invoke("plan_dot", options, [&](Call& call) { dot(call, state_of(plan), out, by_destination, by_source); });
}

infer::Result infer::plan_dot(const PlanType& plan, const Type& by_destination_type,
                              const Type& by_source_type) noexcept {
  Result result;
  const Checks check("plan_dot", result.status);
  const Argument by_destination("by_destination", by_destination_type);
  const Argument by_source("by_source", by_source_type);
  PlanShape plan_shape{};
  Dims shape;
  if (plan_shape.read(check, plan) && check.type(by_destination) && check.type(by_source) &&
      check_dot(check, plan_shape, by_destination, by_source, shape)) {
    describe_result(result, check, by_destination.dtype, shape);
  }
  return result;
}

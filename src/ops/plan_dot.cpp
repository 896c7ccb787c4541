// plan_dot: for each update of a plan, the product of its destination's row and its source's.
#include <algorithm>

#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/operands.hpp"
#include "ops/plan.hpp"
#include "passes/copy.hpp"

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

/// The products are independent, and a row is never cut, so there is nothing to plan but the number of tasks.
void multiply(const passes::Groups& groups, const Tensor& out, const Tensor& by_destination, const Tensor& source,
              Run& run) {
  runtime::Threads& threads = run.context.threads;
  const int last = source.rank() - 1;
  passes::Problem problem;
  problem.kernel = &dispatch::dot_kernel(out.dtype);
  passes::Nest& nest = problem.nest;
  nest.destinations = {by_destination.extent(0), {by_destination.strides[0]}};
  nest.updates = {groups.updates, {0, 0, source.strides[0], 0, 0, out.strides[0]}};
  nest.columns = {source.extent(last), {by_destination.strides[last], 0, source.strides[last]}};
  for (int axis = 1; axis < last; ++axis) {
    problem.outer.push_back(
        {source.extent(axis), {by_destination.strides[axis], 0, source.strides[axis], 0, 0, out.strides[axis]}});
  }
  problem.outer.simplify();
  nest.planes = problem.outer.take(problem.outer.begin());

  const bool is_far = source.elements * source.element_bytes > threads.machine().core_cache;
  const int64_t traffic = runtime::product(problem.planes(), groups.updates, problem.row_bytes() + kernels::cache_line);
  const runtime::DefaultFloatMode mode;
  threads.set_host_mode(mode.previous());
  const kernels::Hints hints{.prefetch_values = is_far && groups.sources.data != nullptr};
  passes::share_groups(passes::Tiling(problem, {nest.planes.extent, nest.columns.extent}, run.data), groups,
                       threads.tasks_for(traffic), threads, [&](const passes::Block& tile, runtime::Range part) {
                         passes::reduce_groups(problem, tile, groups, part, hints);
                       });
}

void run_dot(Run& run, const detail::PlanState& plan) {
  const Tensor& out = run.tensor(op::weights);
  Tensor by_destination = run.tensor(op::target);
  Tensor by_source = run.tensor(op::values);
  if (out.empty() || !(run.keep_apart(by_destination) && run.keep_apart(by_source)) || run.is_query()) return;
  if (plan.groups.updates != plan.updates || by_source.empty()) {
    const Value zero{};
    passes::Axes axes = axes_of(out);
    passes::copy(run.data[op::weights], zero.bytes, out.element_bytes, axes, run.context.threads);
  }
  if (!by_source.empty()) multiply(plan.groups, out, by_destination, by_source, run);
}

void dot(Call& call, const detail::PlanState* plan, Given out_given, Given by_destination_given,
         Given by_source_given) {
  Tensor out;
  Tensor by_destination;
  Tensor by_source;
  PlanShape plan_shape{};
  Dims shape;
  if (plan_shape.read(call, plan) && call.output(out, "out", op::weights, out_given) &&
      call.input(by_destination, "by_destination", op::target, by_destination_given) &&
      call.input(by_source, "by_source", op::values, by_source_given) &&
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

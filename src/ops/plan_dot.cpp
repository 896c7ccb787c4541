// plan_dot: for each update of a plan, the product of its destination's row and its source's.
#include <algorithm>

#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/layout.hpp"
#include "ops/operands.hpp"
#include "ops/plan.hpp"
#include "ops/value.hpp"
#include "passes/copy.hpp"

namespace tk {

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
void multiply(const passes::Groups& groups, const Tensor& out, const Layout& by_destination, const Layout& by_source,
              runtime::Threads& threads) {
  const Tensor& source = by_source.tensor;
  const int last = source.rank() - 1;
  passes::Problem problem;
  problem.kernel = &dispatch::dot_kernel(out.dtype);
  passes::Block& block = problem.block;
  block.data[op::target] = by_destination.data;
  block.data[op::values] = by_source.data;
  block.data[op::weights] = address_of(out);
  block.destinations = {by_destination.tensor.extent(0), {by_destination.strides[0]}};
  block.updates = {groups.updates, {0, 0, by_source.strides[0], 0, 0, out.stride(0)}};
  block.columns = {source.extent(last), {by_destination.strides[last], 0, by_source.strides[last]}};
  for (int axis = 1; axis < last; ++axis) {
    problem.outer.push_back(
        {source.extent(axis), {by_destination.strides[axis], 0, by_source.strides[axis], 0, 0, out.stride(axis)}});
  }
  problem.outer.simplify();
  block.planes = problem.outer.take(problem.outer.begin());

  const bool is_far = source.elements * source.element_bytes > threads.machine().core_cache;
  const int64_t traffic = runtime::product(problem.planes(), groups.updates, problem.row_bytes() + kernels::cache_line);
  const runtime::DefaultFloatMode mode;
  threads.set_host_mode(mode.previous());
  passes::reduce_groups(problem, groups, {block.planes.extent, block.columns.extent},
                        {.prefetch_values = is_far && groups.sources.data != nullptr}, threads.tasks_for(traffic),
                        threads);
}

}  // namespace

Status detail::plan_dot(const PlanState* plan, const TensorView& out_view, const ConstTensorView& by_destination_view,
                        const ConstTensorView& by_source_view, const Options& options) noexcept {
  Status status;
  const Checks check("plan_dot", status);
  Tensor out("out", out_view);
  Tensor by_destination("by_destination", by_destination_view);
  Tensor by_source("by_source", by_source_view);
  PlanShape plan_shape{};
  Dims shape;
  if (!(plan_shape.read(check, plan) && check.options(options) && check.tensor(out) && check.tensor(by_destination) &&
        check.tensor(by_source) && check_dot(check, plan_shape, by_destination, by_source, shape) &&
        check.same_dtype(out, by_destination) && check.has_shape(out, shape) && check.no_overlap(out) &&
        !out.empty())) {
    return status;
  }
  runtime::Context context(options);
  Layout destinations(by_destination);
  Layout sources(by_source);
  if (!(destinations.keep_apart(out, context) && sources.keep_apart(out, context))) {
    fail_for_memory(check, context.scratch.refused_bytes());
  } else if (!context.scratch.is_query()) {
    if (plan->groups.updates != plan->updates || by_source.empty()) {
      const Value zero{};
      passes::Axes axes = axes_of(out);
      passes::copy(address_of(out), zero.bytes, out.element_bytes, axes, context.threads);
    }
    if (!by_source.empty()) multiply(plan->groups, out, destinations, sources, context.threads);
  }
  return status;
}

Status plan_dot(const Plan& plan, const TensorView& out, const ConstTensorView& by_destination,
                const ConstTensorView& by_source, const Options& options) noexcept {
  return detail::plan_dot(detail::PlanAccess::state(plan), out, by_destination, by_source, options);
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

}  // namespace tk

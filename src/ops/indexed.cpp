#include "ops/indexed.hpp"

#include "dispatch/dispatch.hpp"
#include "ops/operands.hpp"
#include "ops/out_of_range.hpp"

namespace tk::ops {

using passes::Axes;
using runtime::Outcome;

void describe_axes(passes::Problem& problem, const Operands& operands, int axis, int64_t count) {
  static constexpr int64_t zeros[max_rank] = {};
  const auto strides_of = [](const Tensor* tensor) { return tensor != nullptr ? tensor->strides : zeros; };
  problem.has_constant = operands.values->role == Role::value;
  const int64_t* const target = operands.target->strides;
  const int64_t* const index = strides_of(operands.index);
  const int64_t* const values = problem.has_constant ? zeros : operands.values->strides;
  const int64_t* const arg = strides_of(operands.arg);

  kernels::Nest& nest = problem.nest;
  nest.destinations.extent = operands.target->extent(axis);
  nest.destinations.stride[op::target] = target[axis];
  nest.destinations.stride[op::arg] = arg[axis];
  nest.updates.extent = count;
  if (operands.index != nullptr) nest.updates.stride[op::index] = index[axis];
  nest.updates.stride[op::values] = values[axis];

  const Dims& shape = (operands.index != nullptr ? operands.index : operands.target)->shape;
  for (int other = shape.size() - 1; other >= 0; --other) {
    if (other == axis || shape[other] == 1) continue;
    passes::Axis& each = problem.outer.append();
    each.extent = shape[other];
    each.stride[op::target] = target[other];
    each.stride[op::index] = index[other];
    each.stride[op::values] = values[other];
    each.stride[op::counts] = 0;
    each.stride[op::arg] = arg[other];
  }
  if (!problem.outer.empty()) passes::arrange(problem);
}

// The settings are copied field by field: one wide load of what was just stored in pieces would stall.
[[gnu::flatten]] Indexed::Indexed(const Settings& settings, const Operands& operands, const runtime::Tuning* tuning,
                                  int64_t stack_left)
    : settings_{settings.kernel, settings.conversion, {settings.rule.include_self, settings.rule.truncate},
                settings.policy, settings.axis,       settings.by_slices},
      has_updates_(!operands.index->empty() && !operands.target->empty()),
      has_arg_(operands.arg != nullptr) {
  if (!has_updates_) return;
  const Tensor& index = *operands.index;
  passes::Problem& problem = program_.problem;
  problem.kernel = settings.kernel;
  problem.rule = settings_.rule;
  problem.nest.conversion = settings.conversion;
  describe_keys(problem, index, operands.target->extent(settings.axis), settings.policy);
  if (settings.by_slices) {
    problem.nest.updates.stride[op::index] = index.strides[index.rank() - 1];
    describe_axes(problem, {operands.target, nullptr, operands.values, operands.arg}, settings.axis, index.elements);
  } else {
    describe_axes(problem, operands, settings.axis, index.extent(settings.axis));
  }
  planner::prepare(program_, stack_left, tuning);
}

void Indexed::operator()(Run& run) const {
  if (!has_updates_ || has_arg_ || run.shares_memory()) return run_unusual(run);
  const Outcome outcome = planner::run(run.op(), program_, run.data, nullptr, run.context);
  if (outcome != Outcome::done) report(run, run.tensor(op::index), outcome);
}

void Indexed::run_on(Run& run, const Tensor& index, const Axes* whole_arg) const {
  report(run, index, planner::run(run.op(), program_, run.data, whole_arg, run.context));
}

void Indexed::run_unusual(Run& run) const {
  const Tensor* const arg = run.find(op::arg);
  const Axes arg_axes = arg != nullptr ? axes_of(*arg) : Axes{};
  const Axes* const whole_arg = arg != nullptr && !arg->empty() ? &arg_axes : nullptr;
  const Tensor& index = run.tensor(op::index);
  if (has_updates_) return run.shares_memory() ? run_on_snapshots(run, whole_arg) : run_on(run, index, whole_arg);
  // Indices are checked as passed, even if they would write nothing.
  if (!run.is_query() &&
      check_index(run, index, settings_.policy, settings_.axis, run.tensor(op::target).extent(settings_.axis)))
    strategies::clear_arg({program_.problem, run.data, whole_arg}, run.context.threads);
}

void Indexed::run_on_snapshots(Run& run, const Axes* whole_arg) const {
  const bool gathers = settings_.kernel->gathers;
  Tensor index = run.tensor(op::index);
  Tensor input = run.tensor(gathers ? op::target : op::values);
  // Of a `src` that is larger than the index, only a corner is read.
  if (!gathers && !settings_.by_slices && input.role != Role::value) input.shape = index.shape;
  if (!(run.keep_apart(index) && run.keep_apart(input))) return;
  const Operands operands{gathers ? &input : run.find(op::target), &index, gathers ? run.find(op::values) : &input,
                          run.find(op::arg)};
  Indexed(settings_, operands, run.context.tuning, run.context.scratch.stack_left()).run_on(run, index, whole_arg);
}

void Indexed::report(Run& run, const Tensor& index, Outcome outcome) const {
  if (outcome == Outcome::out_of_memory) run.fail_for_memory();
  if (outcome == Outcome::index_out_of_range &&
      check_index(run, index, settings_.policy, settings_.axis, program_.problem.size()))
    fail_for_changed_index(run);
}

}  // namespace tk::ops

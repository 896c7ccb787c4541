// What plan_aggregate, plan_dot and plan_softmax share. Each has only one way to go, the walk over the plan's groups,
// so they need no planner.
#pragma once

#include "ops/plan.hpp"
#include "passes/share.hpp"

namespace tk::ops {

namespace role = passes::role;

/// One run of such an operator. Its tensors have the slots of their roles.
class PlanWalk {
 public:
  /// The tensors are as `kernels::GroupOperands` names them, and null where the call has none.
  struct Tensors {
    const Tensor* by_destination;
    const Tensor* by_source;
    const Tensor* by_update;
    const Tensor* arg = nullptr;
  };

  /// The rows lie along `axis`. With `adds_up_last_axis`, that one is the depth of a dot product.
  PlanWalk(Run& run, const passes::Groups& groups, const Tensors& tensors, int axis, bool adds_up_last_axis = false);

  /// Sets every element of an output, for where the walk would leave some out.
  void fill(const Tensor& output, const void* element) const;

  /// `what` is for the trace. An element takes about as long as moving `effort` of them would.
  void run(const char* what, kernels::ChooseLoop choose_loop, int64_t effort = 1);

  [[nodiscard]] passes::Walk& walk() { return shared_.walk; }

 private:
  [[gnu::cold, gnu::noinline]] void trace(const char* what, int64_t tasks) const;

  Run& run_;
  const passes::Groups& groups_;
  const Tensors tensors_;
  passes::SharedWalk shared_;
  runtime::Threads threads_;
};

/// Whether each destination has a group, be it empty.
inline bool has_every_destination(const detail::PlanState& plan) { return plan.groups.count == plan.size; }

}  // namespace tk::ops

#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <tk/plan.hpp>

#include "ops/call.hpp"
#include "ops/operands.hpp"
#include "passes/groups.hpp"

/// Heads the one block of memory that a plan owns; the arrays of its groups follow.
struct tk::detail::PlanState {
  Allocator allocator;
  std::size_t block_bytes;
  std::int64_t size = 0;
  std::int64_t updates = 0;  ///< with those that were dropped
  passes::Groups groups = {};
  /// Null, or the index in its own order, with -1 for a dropped key: narrow rows are faster that way.
  kernels::Keys index = {};
  std::int64_t slices = 0;  ///< what `src` must have along the axis: exactly, or with sources at least
  bool has_sources = false;
};

/// Lets the C ABI hold a plan by its state.
struct tk::detail::PlanAccess {
  static PlanState*& state(Plan& plan) { return plan.state_; }
  static const PlanState* state(const Plan& plan) { return plan.state_; }
};

namespace tk::ops {

inline constexpr int64_t plan_header_bytes = runtime::round_up(sizeof(detail::PlanState), kernels::cache_line);

/// Makes `plan` a blank one, with `bytes` after its header. Gives its state, or fails with null and leaves it as it
/// was.
detail::PlanState* allocate_plan(const Checks& check, Plan& plan, const Options& options, int64_t bytes);

/// What that could use up of a bump allocator.
inline int64_t most_plan_bytes(int64_t bytes) { return plan_header_bytes + bytes + kernels::cache_line; }

inline std::byte* arrays_of(detail::PlanState& plan) { return reinterpret_cast<std::byte*>(&plan) + plan_header_bytes; }

/// Whether a negative source drops its update.
inline bool may_pad(const Tensor* sources, IndexPolicy policy) {
  return sources != nullptr && policy == IndexPolicy::drop && !is_unsigned(sources->dtype);
}

/// It passes over the sources of the updates that `index` drops, unless that is null.
bool check_sources(const Run& run, const Tensor& sources, IndexPolicy policy, const Keys* index,
                   kernels::SourceSurvey& found);

/// Prints a line about a new plan, if the trace is on.
void trace_plan(const char* op, const detail::PlanState& plan);

/// What a plan asks of the tensors that it is used with.
struct PlanShape : infer::PlanType {
  int64_t least_slices = 0;  ///< one more than the highest source

  /// Fails for an empty plan.
  [[nodiscard]] bool read(const Checks& check, const detail::PlanState* plan);
  /// Fails for a negative number.
  [[nodiscard]] bool read(const Checks& check, const infer::PlanType& plan);
  /// Whether `src` has one slice per update along `axis`, or with sources enough to hold them all.
  [[nodiscard]] bool is_fed_by(const Checks& check, const Argument& src, int axis) const;
};

/// Runs a program that makes a plan, which cannot be prepared.
template <class Program>
void launch_making(Call& call, const Program& program) {
  if (call.options().prepare == nullptr) return call.launch(program);
  call.fail(StatusCode::invalid_argument, "a call that makes a plan cannot be prepared");
}

/// The C form of an operator that makes a plan: calls make(call, plan), and hands the plan over if that succeeds.
template <class Make>
tk_status invoke_making(const char* op, tk_plan** plan, const tk_options* options, Make make) {
  Plan made;
  const tk_status status = invoke(op, options, [&](Call& call) {
    if (plan != nullptr) return make(call, made);
    call.fail(StatusCode::invalid_argument, "plan is null");
  });
  if (status == TK_OK) *plan = reinterpret_cast<tk_plan*>(std::exchange(detail::PlanAccess::state(made), nullptr));
  return status;
}

inline const detail::PlanState* state_of(const Plan& plan) { return detail::PlanAccess::state(plan); }
inline const detail::PlanState* state_of(const tk_plan* plan) {
  return reinterpret_cast<const detail::PlanState*>(plan);
}

inline bool is_floating_point(DType dtype) { return dtype >= DType::float16 && dtype <= DType::float64; }

}  // namespace tk::ops

#pragma once

#include <cstddef>
#include <cstdint>

#include <tk/plan.hpp>

#include "passes/groups.hpp"

namespace tk::detail {

/// Heads the one block of memory that a plan owns; the arrays of its groups follow.
struct PlanState {
  Allocator allocator;
  std::size_t block_bytes;
  std::int64_t size;
  passes::Groups groups;
  /// Without sources, the index in its own order, with -1 for a dropped key: narrow rows are faster that way.
  kernels::Keys index;
  std::int64_t slices;  ///< what `src` must have along the axis: exactly, or with sources at least
  bool has_sources;
};

/// Lets the C ABI hold a plan by its state.
struct PlanAccess {
  static PlanState*& state(Plan& plan) { return plan.state_; }
  static const PlanState* state(const Plan& plan) { return plan.state_; }
};

/// `plan_reduce`; `plan` may be null.
Status plan_reduce(const PlanState* plan, const TensorView& self, std::int64_t dim, const ConstTensorView& src,
                   Reduce reduce, bool include_self, const Options& options) noexcept;

}  // namespace tk::detail

#pragma once

#include <cstddef>
#include <cstdint>

#include <tk/plan.hpp>

#include "ops/checks.hpp"
#include "passes/groups.hpp"

namespace tk::detail {

/// Heads the one block of memory that a plan owns; the arrays of its groups follow.
struct PlanState {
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
struct PlanAccess {
  static PlanState*& state(Plan& plan) { return plan.state_; }
  static const PlanState* state(const Plan& plan) { return plan.state_; }
};

/// `plan_reduce`; `plan` may be null.
Status plan_reduce(const PlanState* plan, const TensorView& self, std::int64_t dim, const ConstTensorView& src,
                   Reduce reduce, bool include_self, const Options& options) noexcept;

/// `plan_aggregate`; `plan`, `arg` and `weights` may be null.
Status plan_aggregate(const PlanState* plan, const TensorView& out, const TensorView* arg, std::int64_t dim,
                      const ConstTensorView& src, const ConstTensorView* weights, Reduce reduce,
                      const Options& options) noexcept;

/// `plan_dot`; `plan` may be null.
Status plan_dot(const PlanState* plan, const TensorView& out, const ConstTensorView& by_destination,
                const ConstTensorView& by_source, const Options& options) noexcept;

}  // namespace tk::detail

namespace tk::ops {

inline constexpr int64_t plan_header_bytes = runtime::round_up(sizeof(detail::PlanState), kernels::cache_line);

/// Makes `plan` a blank one, with `bytes` after its header. Gives its state, or fails with null and leaves it as it
/// was.
detail::PlanState* allocate_plan(const Checks& check, Plan& plan, const Options& options, int64_t bytes);

/// What that could use up of a bump allocator.
inline int64_t most_plan_bytes(int64_t bytes) { return plan_header_bytes + bytes + kernels::cache_line; }

inline std::byte* arrays_of(detail::PlanState& plan) { return reinterpret_cast<std::byte*>(&plan) + plan_header_bytes; }

/// Gives one more than the highest source.
bool check_sources(const Checks& check, const Tensor& sources, int64_t& slices);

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

inline bool is_floating_point(DType dtype) { return dtype >= DType::float16 && dtype <= DType::float64; }

}  // namespace tk::ops

#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {

namespace detail {
struct PlanState;
struct PlanAccess;
}  // namespace detail

/// A 1-D index, checked and grouped by destination once, for any number of `plan_reduce` calls from any threads.
/// It owns all it needs. A new or moved-from plan is empty, and `plan_reduce` refuses it.
class Plan {
 public:
  Plan() noexcept = default;
  Plan(Plan&& other) noexcept { swap(other); }
  Plan& operator=(Plan&& other) noexcept {
    Plan(static_cast<Plan&&>(other)).swap(*this);
    return *this;
  }
  TK_API ~Plan();

 private:
  friend detail::PlanAccess;

  void swap(Plan& other) noexcept {
    detail::PlanState* const mine = state_;
    state_ = other.state_;
    other.state_ = mine;
  }

  detail::PlanState* state_ = nullptr;
};

/// Makes `plan` the plan of `index` for an axis of `size`, under the index policy of `options`. The plan's memory
/// comes from the allocator of `options`, whose context must outlive it. On error `plan` stays as it was.
TK_API Status plan_create(Plan& plan, const ConstTensorView& index, std::int64_t size,
                          const Options& options = {}) noexcept;

/// The same, where update e reads slice `sources[e]` of `src`. `sources` is as long as `index`, and always strict.
TK_API Status plan_create(Plan& plan, const ConstTensorView& index, std::int64_t size, const ConstTensorView& sources,
                          const Options& options = {}) noexcept;

/// `index_reduce` with the plan's index, bit for bit. `self` has the plan's size along `dim`. There, `src` has one
/// slice per index or, if the plan has sources, any number that holds them all.
TK_API Status plan_reduce(const Plan& plan, const TensorView& self, std::int64_t dim, const ConstTensorView& src,
                          Reduce reduce, bool include_self, const Options& options = {}) noexcept;

}  // namespace tk

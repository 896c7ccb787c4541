#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

namespace detail {
struct PlanState;
struct PlanAccess;
}  // namespace detail

/// A 1-D index, checked and grouped by destination once, for any number of calls from any threads.
/// It owns all it needs. A new or moved-from plan is empty, and every operator refuses it.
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

/// The same, where update e reads slice `sources[e]` of `src`. `sources` is as long as `index`. A negative source
/// drops its update under IndexPolicy::drop, and is an error under any other policy.
TK_API Status plan_create(Plan& plan, const ConstTensorView& index, std::int64_t size, const ConstTensorView& sources,
                          const Options& options = {}) noexcept;

/// Makes `plan` from CSR offsets, without a sort: destination i has the updates from `offsets[i]` to before
/// `offsets[i + 1]`. The offsets start at 0 and never fall. Memory and errors are as for `plan_create`.
TK_API Status plan_from_offsets(Plan& plan, const ConstTensorView& offsets, const Options& options = {}) noexcept;

/// The same, where update e reads slice `sources[e]` of `src`. The last offset is the length of `sources`.
/// Under IndexPolicy::drop a negative source drops its update, which is how bags are padded.
TK_API Status plan_from_offsets(Plan& plan, const ConstTensorView& offsets, const ConstTensorView& sources,
                                const Options& options = {}) noexcept;

/// `index_reduce` with the plan's index, bit for bit. `self` has the plan's size along `dim`. There, `src` has one
/// slice per index or, if the plan has sources, any number that holds them all.
TK_API Status plan_reduce(const Plan& plan, const TensorView& self, std::int64_t dim, const ConstTensorView& src,
                          Reduce reduce, bool include_self, const Options& options = {}) noexcept;

/// `plan_reduce` without a `self`: it never reads `out` and writes all of it, with 0 for a destination that has no
/// update, or 1 for a product.
TK_API Status plan_aggregate(const Plan& plan, const TensorView& out, std::int64_t dim, const ConstTensorView& src,
                             Reduce reduce, const Options& options = {}) noexcept;

/// A floating-point sum or mean of updates times `weights`. These have the dtype and rank of `src`, one slice per
/// update along `dim`, and on every other axis the extent of `src` or 1.
TK_API Status plan_aggregate(const Plan& plan, const TensorView& out, std::int64_t dim, const ConstTensorView& src,
                             const ConstTensorView& weights, Reduce reduce, const Options& options = {}) noexcept;

/// An amax or amin that also writes each winner's position along `dim` of `src` into `arg`, as `scatter_arg_reduce`
/// does.
TK_API Status plan_aggregate(const Plan& plan, const TensorView& out, const TensorView& arg, std::int64_t dim,
                             const ConstTensorView& src, Reduce reduce, const Options& options = {}) noexcept;

/// The gradient of the weights: out[e][h] = the sum over c of by_destination[index[e]][h][c] *
/// by_source[sources[e]][h][c], shown for rank 3. It is 0 for an update that the plan has dropped.
TK_API Status plan_dot(const Plan& plan, const TensorView& out, const ConstTensorView& by_destination,
                       const ConstTensorView& by_source, const Options& options = {}) noexcept;

/// The softmax of each destination's updates. `src` and `out` are floating point, have one slice per update along
/// `dim`, and may be the same tensor. The plan's sources play no part, and an update that it has dropped gets 0.
TK_API Status plan_softmax(const Plan& plan, const TensorView& out, std::int64_t dim, const ConstTensorView& src,
                           const Options& options = {}) noexcept;

/// The same, which also writes the logarithm of each destination's sum of exponentials, or -inf if it has no update.
TK_API Status plan_softmax(const Plan& plan, const TensorView& out, const TensorView& logsumexp, std::int64_t dim,
                           const ConstTensorView& src, const Options& options = {}) noexcept;

/// `plan_softmax` without an `out`.
TK_API Status plan_logsumexp(const Plan& plan, const TensorView& logsumexp, std::int64_t dim,
                             const ConstTensorView& src, const Options& options = {}) noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

// For graph compilers: each operator's result or error from dtypes and shapes alone, by the checks that it runs itself.
#pragma once

#include <cstdint>

#include <tk/export.h>
#include <tk/version.h>
#include <tk/dims.hpp>
#include <tk/dtype.hpp>
#include <tk/list.hpp>
#include <tk/reduce.hpp>
#include <tk/scalar.hpp>
#include <tk/status.hpp>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// An extent that is not known yet. Inference fails only if it would for every extent in this one's place.
inline constexpr std::int64_t unknown_extent = INT64_MIN;

namespace infer {

/// A tensor without data.
struct Type {
  DType dtype;
  Dims shape;
};

/// The other members hold only if `status` is ok.
struct [[nodiscard]] Result {
  Status status;
  DType dtype = DType::boolean;
  Dims shape;
  std::int64_t bytes = 0;  ///< of the dense result; `unknown_extent` if it depends on one
};

/// For a call with `Options::convert`: the input as if it had been converted to the output's dtype, to pass to the
/// operator's own inference. `for_reduction` says whether the operator reduces.
TK_API Result convert(const Type& input, DType output, bool for_reduction = false) noexcept;

TK_API Result fill(DType dtype, const Dims& shape, const Scalar& value) noexcept;
TK_API Result copy(const Type& dst, const Type& src) noexcept;
TK_API Result index_fill(const Type& self, std::int64_t dim, const Type& index, const Scalar& value) noexcept;
TK_API Result scatter(const Type& self, std::int64_t dim, const Type& index, const Type& src) noexcept;
TK_API Result scatter(const Type& self, std::int64_t dim, const Type& index, const Scalar& value) noexcept;
TK_API Result scatter_reduce(const Type& self, std::int64_t dim, const Type& index, const Type& src,
                             Reduce reduce) noexcept;
TK_API Result index_copy(const Type& self, std::int64_t dim, const Type& index, const Type& src) noexcept;
TK_API Result index_reduce(const Type& self, std::int64_t dim, const Type& index, const Type& src,
                           Reduce reduce) noexcept;
TK_API Result scatter_nd(const Type& self, const Type& indices, const Type& updates) noexcept;
TK_API Result scatter_nd_reduce(const Type& self, const Type& indices, const Type& updates, Reduce reduce) noexcept;
TK_API Result index_put(const Type& self, std::int64_t dim, List<Type> indices, const Type& values) noexcept;
TK_API Result index_put_reduce(const Type& self, std::int64_t dim, List<Type> indices, const Type& values,
                               Reduce reduce) noexcept;
TK_API Result masked_fill(const Type& self, const Type& mask, const Scalar& value) noexcept;
TK_API Result masked_scatter(const Type& self, const Type& mask, const Type& src) noexcept;

/// Gives `self`; `arg` is int64 of the same shape.
TK_API Result scatter_arg_reduce(const Type& self, std::int64_t dim, const Type& index, const Type& src,
                                 Reduce reduce) noexcept;

/// Each gives the `out` that the operator needs.
TK_API Result gather(const Type& input, std::int64_t dim, const Type& index) noexcept;
TK_API Result index_select(const Type& input, std::int64_t dim, const Type& index) noexcept;
TK_API Result index_get(const Type& input, std::int64_t dim, List<Type> indices) noexcept;

/// `plan_create(index, size, sources)` and then `plan_reduce`. `sources` may be null, and `size` unknown.
TK_API Result plan_reduce(const Type& index, std::int64_t size, const Type* sources, const Type& self, std::int64_t dim,
                          const Type& src, Reduce reduce) noexcept;

/// A plan without its data, however it was made. `size` and `updates` may be unknown.
struct PlanType {
  std::int64_t size;
  std::int64_t updates;
  bool has_sources;
};

/// Each gives the `out` that the operator needs. `weights` may be null; an `arg` is int64 of the same shape as `out`.
TK_API Result plan_aggregate(const PlanType& plan, std::int64_t dim, const Type& src, const Type* weights,
                             Reduce reduce, bool with_arg = false) noexcept;
TK_API Result plan_dot(const PlanType& plan, const Type& by_destination, const Type& by_source) noexcept;
TK_API Result plan_softmax(const PlanType& plan, std::int64_t dim, const Type& src) noexcept;
/// Gives the `logsumexp` of `plan_softmax` or `plan_logsumexp`.
TK_API Result plan_logsumexp(const PlanType& plan, std::int64_t dim, const Type& src) noexcept;

/// Checks the arguments of `plan_from_offsets`, and describes the plan. `sources` may be null.
TK_API Status plan_from_offsets(PlanType& plan, const Type& offsets, const Type* sources) noexcept;

}  // namespace infer
}  // namespace TK_KERNELS_ABI
}  // namespace tk

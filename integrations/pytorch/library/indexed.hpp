// The operators that follow an index along one axis, without a plan.
//
// The index has the rank of the other tensors, and off that axis it may have an extent of 1 in place of theirs. With
// `skips`, an entry that is out of range names nothing; without, it is an error.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <tuple>
#include <utility>

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/WrapDimMinimal.h>

#include <tk/copy.hpp>
#include <tk/fill.hpp>
#include <tk/gather.hpp>
#include <tk/scatter_arg_reduce.hpp>
#include <tk/scatter_reduce.hpp>

#include "host.hpp"
#include "operands.hpp"

namespace tk_pytorch {

inline tk::IndexPolicy policy_for(bool skips) { return skips ? tk::IndexPolicy::drop : tk::IndexPolicy::strict; }

inline std::int64_t checked_axis(const Tensor& x, const Tensor& index, std::int64_t dim) {
  TORCH_CHECK(index.dim() == x.dim(), "an index of shape ", index.sizes(), " does not fit ", x.sizes());
  return c10::maybe_wrap_dim(dim, x.dim(), /*wrap_scalar=*/false);
}

/// A scatter that adds `values` into zeros, which have `size` slices along `dim`.
inline Tensor add_at(const Tensor& values, const Tensor& index, std::int64_t dim, std::int64_t size, bool skips) {
  const std::int64_t axis = checked_axis(values, index, dim);
  const Tensor src = flushed(values);
  const tk::ConstTensorView src_view = checked_view(src, "src");
  const Tensor out = new_resized(src, axis, size, src.scalar_type());
  check(tk::fill(mutable_view(out), 0, Host().options()), "scatter");
  check(tk::scatter_reduce(mutable_view(out), axis, checked_view(index.expand_as(src), "index"), src_view,
                           tk::Reduce::sum, /*include_self=*/true, Host().options(policy_for(skips))),
        "scatter");
  return flushed(out);
}

/// A gather, which gives 0 for an entry that it skips. It is the transpose of add_at.
inline Tensor take_at(const Tensor& x, const Tensor& index, std::int64_t dim, bool skips) {
  const std::int64_t axis = checked_axis(x, index, dim);
  const tk::ConstTensorView input = checked_view(x, "src");
  Tensor out = new_resized(x, axis, index.size(axis), x.scalar_type());
  if (skips) check(tk::fill(mutable_view(out), 0, Host().options()), "gather");
  check(tk::gather(mutable_view(out), input, axis, checked_view(index.expand_as(out), "index"),
                   Host().options(policy_for(skips))),
        "gather");
  return out;
}

/// A scatter that keeps the maximum or minimum of `start` and `values`, and the winner's position in `values`. Where
/// none beats `start`, that is their length. A NaN among them beats nothing.
inline std::tuple<Tensor, Tensor> best_at(const Tensor& start, const Tensor& values, const Tensor& index,
                                          std::int64_t dim, bool largest, bool skips) {
  const std::int64_t axis = checked_axis(values, index, dim);
  const tk::ConstTensorView start_view = checked_view(start, "out");
  Tensor out = new_result(start.sizes(), start.scalar_type());
  Tensor winners = new_result(start.sizes(), at::kLong);
  const auto compete = [&](const Tensor& src) {
    check(tk::copy(mutable_view(out), start_view, Host().options()), "scatter");
    check(tk::scatter_arg_reduce(mutable_view(out), mutable_view(winners), axis,
                                 checked_view(index.expand_as(src), "index"), checked_view(src, "src"),
                                 largest ? tk::Reduce::amax : tk::Reduce::amin, /*include_self=*/true,
                                 Host().options(policy_for(skips))),
          "scatter");
  };
  compete(values);
  // In tk a NaN wins, so the smaller result shows whether there was one.
  if (out.is_floating_point() && out.numel() > 0 && out.max().isnan().item<bool>()) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    compete(values.masked_fill(values.isnan(), largest ? -infinity : infinity));
  }
  auto* const winner = winners.mutable_data_ptr<std::int64_t>();
  const std::int64_t length = values.size(axis);
  at::parallel_for(0, winners.numel(), elements_per_task, [=](std::int64_t begin, std::int64_t end) {
    std::transform(winner + begin, winner + end, winner + begin, [=](std::int64_t at) { return at < 0 ? length : at; });
  });
  return {std::move(out), std::move(winners)};
}

/// The index that CSR offsets along the last axis stand for. It is -1 at the positions, of `length`, in no group.
inline Tensor index_of_offsets(const Tensor& offsets, std::int64_t length) {
  TORCH_CHECK(offsets.dim() > 0 && at::isIntegralType(offsets.scalar_type(), /*includeBool=*/false),
              "indptr must have an axis of integers, and is ", offsets.scalar_type(), " of shape ", offsets.sizes());
  const Tensor bounds = offsets.to(at::kLong).contiguous();
  Tensor index = new_resized(bounds, bounds.dim() - 1, length, at::kLong);
  check(tk::fill(mutable_view(index), -1, Host().options()), "indptr");
  const auto* const bound = bounds.const_data_ptr<std::int64_t>();
  const std::int64_t count = bounds.size(-1);
  for (std::int64_t line = 0; line * count < bounds.numel(); ++line) {
    auto* const group_of = index.mutable_data_ptr<std::int64_t>() + line * length;
    for (std::int64_t group = 0; group + 1 < count; ++group) {
      const std::int64_t begin = bound[line * count + group];
      const std::int64_t end = bound[line * count + group + 1];
      TORCH_CHECK_VALUE(begin <= end, "indptr must not fall, and goes from ", begin, " to ", end);
      TORCH_CHECK_INDEX(begin >= 0 && end <= length, "indptr: the group from ", begin, " to ", end,
                        " is out of range for an axis of size ", length);
      std::fill(group_of + begin, group_of + end, group);
    }
  }
  return index;
}

}  // namespace tk_pytorch

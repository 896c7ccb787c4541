// The operators that walk a graph's plans.
#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include <ATen/core/Tensor.h>

#include <tk/plan.hpp>

#include "graph.hpp"
#include "host.hpp"
#include "operands.hpp"

namespace tk_pytorch {

/// Each row is read once for each of its edges, so a copy that brings its elements together soon pays.
inline Tensor with_dense_rows(const Tensor& x, const char* context) {
  TORCH_CHECK_VALUE(x.dim() > 0, context, ": a tensor of rank 0 has no rows");
  TORCH_CHECK_NOT_IMPLEMENTED(x.is_floating_point(), context, ": expected floating point, not ", x.scalar_type());
  return x.stride(-1) == 1 || x.size(-1) == 1 ? x : x.contiguous();
}

inline Tensor add_neighbours(const Tensor& features, const std::optional<Tensor>& weight, const Tensor& edges,
                             bool transposed, std::int64_t size, bool mean) {
  const Tensor x = flushed(with_dense_rows(features, "aggregate"));
  const tk::ConstTensorView src = checked_view(x, "x");
  const Groups groups(edges, transposed, size);
  const tk::Plan& plan = groups.plan();
  const tk::Reduce reduce = mean ? tk::Reduce::mean : tk::Reduce::sum;
  const Tensor out = new_resized(x, 0, size, x.scalar_type());
  check(weight ? tk::plan_aggregate(plan, mutable_view(out), 0, src,
                                    checked_view(flushed(*weight).unsqueeze(-1), "weight"), reduce, Host().options())
               : tk::plan_aggregate(plan, mutable_view(out), 0, src, reduce, Host().options()),
        "aggregate");
  return flushed(out);
}

inline Tensor dot_neighbours(const Tensor& by_target, const Tensor& by_source, const Tensor& edges, bool transposed) {
  const Tensor left = flushed(with_dense_rows(by_target, "edge_dot"));
  const Tensor right = flushed(with_dense_rows(by_source, "edge_dot"));
  const tk::ConstTensorView left_view = checked_view(left, "x");
  const Groups groups(edges, transposed, left.size(0));
  const tk::Plan& plan = groups.plan();
  at::DimVector sizes(left.sizes());
  sizes[0] = edges.size(1);
  sizes.pop_back();
  const Tensor out = new_result(sizes, left.scalar_type());
  check(tk::plan_dot(plan, mutable_view(out), left_view, checked_view(right, "x"), Host().options()), "edge_dot");
  return flushed(out);
}

inline Tensor softmax_edges(const Tensor& scores, const Tensor& edges, std::int64_t size) {
  const Tensor rows = with_dense_rows(scores, "edge_softmax");
  const tk::ConstTensorView src = checked_view(rows, "scores");
  const Groups groups(edges, /*transposed=*/false, size);
  const Tensor out = new_result(rows.sizes(), rows.scalar_type());
  check(tk::plan_softmax(groups.plan(), mutable_view(out), 0, src, Host().options()), "edge_softmax");
  return flushed(out);
}

/// Also returns the source of each winner, or without `with_winners` an empty tensor.
inline std::tuple<Tensor, Tensor> best_neighbour(const Tensor& features, const Tensor& edges, std::int64_t size,
                                                 bool largest, bool with_winners) {
  const Tensor x = with_dense_rows(features, "aggregate");
  const tk::ConstTensorView src = checked_view(x, "x");
  const Groups groups(edges, /*transposed=*/false, size);
  const tk::Plan& plan = groups.plan();
  const tk::Reduce reduce = largest ? tk::Reduce::amax : tk::Reduce::amin;
  Tensor out = new_resized(x, 0, size, x.scalar_type());
  Tensor winners = new_resized(x, 0, with_winners ? size : 0, at::kLong);
  check(with_winners
            ? tk::plan_aggregate(plan, mutable_view(out), mutable_view(winners), 0, src, reduce, Host().options())
            : tk::plan_aggregate(plan, mutable_view(out), 0, src, reduce, Host().options()),
        "aggregate");
  return {std::move(out), std::move(winners)};
}

/// The values of best_neighbour, under a name whose gradient is shared among the edges that tie.
inline Tensor best_shared(const Tensor& features, const Tensor& edges, std::int64_t size, bool largest) {
  return std::get<0>(best_neighbour(features, edges, size, largest, /*with_winners=*/false));
}

}  // namespace tk_pytorch

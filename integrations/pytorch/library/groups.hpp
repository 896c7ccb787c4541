// Reductions by group: segment_reduce, and the dense gradients of embedding tables.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <utility>

#include <ATen/core/Tensor.h>

#include <tk/fill.hpp>
#include <tk/index_put.hpp>
#include <tk/plan.hpp>
#include <tk/scatter_reduce.hpp>

#include "agreement.hpp"
#include "attempt.hpp"

namespace tk_pytorch {

struct SegmentReduction {
  tk::Reduce reduce;
  double of_nothing;  ///< what PyTorch gives an empty segment, unless told otherwise
};

inline std::optional<SegmentReduction> parse_segment_reduction(std::string_view name) {
  using Limits = std::numeric_limits<double>;
  if (name == "sum") return {{tk::Reduce::sum, 0}};
  if (name == "prod") return {{tk::Reduce::prod, 1}};
  if (name == "mean") return {{tk::Reduce::mean, Limits::quiet_NaN()}};
  if (name == "max" || name == "amax") return {{tk::Reduce::amax, -Limits::infinity()}};
  if (name == "min" || name == "amin") return {{tk::Reduce::amin, Limits::infinity()}};
  return std::nullopt;
}

inline Tensor offsets_of(const Tensor& lengths) {
  Tensor offsets = lengths.new_zeros({lengths.numel() + 1}, at::kLong);
  offsets.slice(0, 1).copy_(lengths);
  return offsets.cumsum_(0);
}

inline bool segment_reduce(Attempt& attempt, Tensor& out, const Tensor& data, std::string_view name,
                           const std::optional<Tensor>& lengths, const std::optional<Tensor>& indices,
                           const std::optional<Tensor>& offsets, std::int64_t axis, bool /*unsafe*/,
                           const std::optional<Scalar>& initial) {
  const std::optional<SegmentReduction> reduction = parse_segment_reduction(name);
  const Tensor bounds = offsets.value_or(lengths.value_or(Tensor()));
  const bool along_rows = bounds.defined() && bounds.dim() == 1 && data.dim() > 0 && (axis == 0 || axis == -data.dim());
  if (!attempt.require(reduction && along_rows && !indices, Outcome::argument) || !attempt.takes(data, bounds) ||
      !attempt.require(data.is_floating_point() && is_index(bounds), Outcome::dtype) ||
      !attempt.require(slice_reduction_agrees(data, reduction->reduce, data.size(0)), Outcome::rounding))
    return false;

  // PyTorch adds `initial` to the sum of a mean and does not count it, so only +0 can be left out.
  const Scalar start = initial.value_or(reduction->of_nothing);
  const bool mean = reduction->reduce == tk::Reduce::mean;
  const auto is_plus_zero = [&] { return start.toDouble() == 0 && !std::signbit(start.toDouble()); };
  if (!attempt.require(conversion_agrees(data, start) && (!mean || !initial || is_plus_zero()), Outcome::value))
    return false;

  const Tensor starts = offsets ? bounds : offsets_of(bounds);
  at::DimVector sizes(data.sizes());
  sizes[0] = starts.numel() - 1;
  tk::Plan plan;
  return attempt.ran(tk::plan_from_offsets(plan, view(starts), attempt.options())) &&
         attempt.prepare_output(out, sizes, data) &&
         attempt.ran(tk::fill(mutable_view(out), scalar(start), attempt.options())) &&
         attempt.ran(tk::plan_reduce(plan, mutable_view(out), 0, view(data), reduction->reduce, /*include_self=*/!mean,
                                     attempt.options()));
}

/// The checks that both gradients share. Makes `out` a table of `rows`, as wide as `gradient`.
inline bool prepare_table(Attempt& attempt, Tensor& out, const Tensor& gradient, const Tensor& indices,
                          std::int64_t rows, std::int64_t padding_row) {
  return attempt.require(gradient.dim() > 1 && rows > 0 && padding_row < rows, Outcome::argument) &&
         attempt.require(gradient.is_floating_point() && is_index(indices), Outcome::dtype) &&
         attempt.require(slice_reduction_agrees(gradient, tk::Reduce::sum, indices.numel()), Outcome::rounding) &&
         attempt.prepare_output(out, {rows, gradient.size(-1)}, gradient, indices);
}

/// Summing into the padding row and clearing it afterwards is quicker than filtering the index.
inline bool clear_padding(Attempt& attempt, const Tensor& table, std::int64_t padding_row) {
  return padding_row < 0 || attempt.ran(tk::fill(mutable_view(table.select(0, padding_row)), 0, attempt.options()));
}

/// The gradient is often a broadcast, as after `.sum(1)`. PyTorch copies it out in full, and tk reads it where it lies.
inline bool embedding_backward(Attempt& attempt, Tensor& out, const Tensor& gradient, const Tensor& indices,
                               std::int64_t rows, std::int64_t padding_row, bool scale_by_frequency) {
  return attempt.require(!scale_by_frequency, Outcome::rounding) &&
         prepare_table(attempt, out, gradient, indices, rows, padding_row) &&
         attempt.ran(tk::fill(mutable_view(out), 0, attempt.options())) &&
         attempt.ran(tk::index_put_reduce(mutable_view(out), 0, {view(indices)}, view(gradient), tk::Reduce::sum,
                                          /*include_self=*/true, attempt.options())) &&
         clear_padding(attempt, out, padding_row);
}

/// Only plain sums and maxima: PyTorch scales the gradient of a mean, and of weighted samples, in a fused multiply-add.
inline bool embedding_bag_backward(Attempt& attempt, Tensor& out, const Tensor& gradient, const Tensor& indices,
                                   const Tensor& bags, const Tensor& bag_sizes, const Tensor& winners,
                                   std::int64_t rows, bool scale_by_frequency, std::int64_t mode,
                                   const std::optional<Tensor>& weights, std::int64_t padding_row) {
  constexpr std::int64_t sum_mode = 0;
  constexpr std::int64_t max_mode = 2;
  const bool scales = scale_by_frequency || (weights && weights->defined()) || (mode != sum_mode && mode != max_mode);
  if (!attempt.require(!scales, Outcome::rounding) ||
      !prepare_table(attempt, out, gradient, indices, rows, padding_row))
    return false;

  if (mode == max_mode) {
    const bool fits =
        bag_sizes.dim() == 1 && winners.sizes() == gradient.sizes() && bag_sizes.size(0) == winners.size(0);
    if (!attempt.require(fits, Outcome::argument) || !attempt.takes(winners)) return false;
    const Tensor winners_of_filled_bags = winners.where(bag_sizes.ne(0).unsqueeze(1), -1);
    return attempt.ran(tk::fill(mutable_view(out), 0, attempt.options())) &&
           attempt.ran(tk::scatter_reduce(mutable_view(out), 0, view(winners_of_filled_bags), view(gradient),
                                          tk::Reduce::sum, /*include_self=*/true,
                                          attempt.options(tk::IndexPolicy::drop)));
  }
  if (!attempt.takes(bags) ||
      !attempt.require(indices.dim() == 1 && bags.sizes() == indices.sizes(), Outcome::argument))
    return false;
  // PyTorch adds up a row's samples in the order of its sort.
  Tensor sample_rows = indices;
  Tensor sample_bags = bags;
  if (!sort_is_stable(indices.numel())) {
    auto [sorted, order] = indices.sort();
    sample_rows = std::move(sorted);
    sample_bags = bags.index_select(0, order);
  }
  tk::Plan plan;
  return attempt.ran(tk::plan_create(plan, view(sample_rows), rows, view(sample_bags), attempt.options())) &&
         attempt.ran(
             tk::plan_aggregate(plan, mutable_view(out), 0, view(gradient), tk::Reduce::sum, attempt.options())) &&
         clear_padding(attempt, out, padding_row);
}

}  // namespace tk_pytorch

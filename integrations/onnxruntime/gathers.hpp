// GatherElements, Gather and GatherND.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <iterator>
#include <numeric>
#include <vector>

#include <tk/tk.hpp>

#include "host.hpp"
#include "indexing_kernel.hpp"

namespace tk_onnxruntime {

inline std::vector<std::int64_t> joined(std::initializer_list<Shape> parts) {
  std::vector<std::int64_t> shape;
  shape.reserve(tk::max_rank);
  for (const Shape part : parts) shape.insert(shape.end(), part.begin(), part.end());
  return shape;
}

/// The extent of one axis that stands for the axes from `first` up to `last`.
inline std::int64_t merged(const tk::Dims& shape, std::int64_t first, std::int64_t last) {
  return std::accumulate(shape.begin() + first, shape.begin() + last, std::int64_t{1}, std::multiplies<>());
}

struct GatherElements : IndexingOperator {
  static constexpr const char* name = "GatherElements";

  static Shape output_shape(Shape, Shape indices, const Attributes&) { return indices; }

  static bool run(const tk::TensorView& out, const tk::ConstTensorView& data, const tk::ConstTensorView& indices,
                  const Attributes& node, const tk::Options& options) {
    return tk::gather(out, data, node.axis, indices, options).ok();
  }
};

struct Gather : IndexingOperator {
  static constexpr const char* name = "Gather";
  static constexpr int first_version = 1;
  static constexpr bool takes_scalar_index = true;

  static std::int64_t axis_of(const Attributes& node, std::int64_t rank) {
    require(node.axis >= -rank && node.axis < rank, "the axis of Gather must be one of its data's");
    return node.axis < 0 ? node.axis + rank : node.axis;
  }

  static std::vector<std::int64_t> output_shape(Shape data, Shape indices, const Attributes& node) {
    const std::int64_t axis = axis_of(node, std::ssize(data));
    return joined({data.first(axis), indices, data.subspan(axis + 1)});
  }

  /// The host's tensors are dense, so every call is one of rank 3 with a flat index.
  static bool run(const tk::TensorView& out, const tk::ConstTensorView& data, const tk::ConstTensorView& indices,
                  const Attributes& node, const tk::Options& options) {
    const std::int64_t axis = axis_of(node, data.rank());
    const std::int64_t outer = merged(data.shape(), 0, axis);
    const std::int64_t inner = merged(data.shape(), axis + 1, data.rank());
    const std::int64_t count = merged(indices.shape(), 0, indices.rank());
    const tk::TensorView slices(out.data(), out.dtype(), {outer, count, inner});
    const tk::ConstTensorView table(data.data(), data.dtype(), {outer, merged(data.shape(), axis, axis + 1), inner});
    return tk::index_select(slices, table, 1, {indices.data(), indices.dtype(), {count}}, options).ok();
  }
};

struct GatherND : IndexingOperator {
  static constexpr const char* name = "GatherND";
  static constexpr std::array type_constraints{"T", "indices"};

  static std::vector<std::int64_t> output_shape(Shape data, Shape indices, const Attributes& node) {
    require(node.batch_dims >= 0 && node.batch_dims < std::ssize(indices),
            "the indices of GatherND must have more axes than batch_dims, which must not be negative");
    require(indices.back() <= std::ssize(data) - node.batch_dims,
            "the index tuples of GatherND must not be longer than its data has axes after batch_dims");
    return joined({indices.first(indices.size() - 1), data.subspan(node.batch_dims + indices.back())});
  }

  /// Each coordinate of the tuples is a view of `indices`. The batch axes become one, with an index that counts it.
  static bool run(const tk::TensorView& out, const tk::ConstTensorView& data, const tk::ConstTensorView& indices,
                  const Attributes& node, const tk::Options& options) {
    const auto first = static_cast<int>(node.batch_dims);
    if (!std::equal(data.shape().begin(), data.shape().begin() + first, indices.shape().begin())) return false;
    const auto depth = static_cast<int>(indices.shape()[indices.rank() - 1]);
    const std::int64_t batches = merged(data.shape(), 0, first);
    const std::int64_t tuples = merged(indices.shape(), first, indices.rank() - 1);
    const std::int64_t inner = merged(data.shape(), first + depth, data.rank());
    const tk::Dims positions{batches, tuples};

    tk::Dims table;
    std::vector<tk::ConstTensorView> coordinates;
    coordinates.reserve(depth + 1);
    const std::vector<std::int64_t> batch_numbers = numbers_of(batches);
    if (!batch_numbers.empty()) {
      table.push_back(batches);
      coordinates.emplace_back(batch_numbers.data(), positions, tk::Dims{1, 0});
    }
    for (int n = 0; n < depth; ++n) {
      table.push_back(data.shape()[first + n]);
      coordinates.emplace_back(static_cast<const std::int64_t*>(indices.data()) + n, positions,
                               tk::Dims{tuples * depth, depth});
    }
    table.push_back(inner);
    const tk::TensorView slices(out.data(), out.dtype(), {batches, tuples, inner});
    return tk::index_get(slices, {data.data(), data.dtype(), table}, 0, coordinates, options).ok();
  }

  static bool run_prepared(const tk::Prepared& call, void* out, const Tensor& data, const Tensor& indices,
                           const Attributes& node, const tk::Options& options) {
    const std::vector<std::int64_t> batch_numbers = numbers_of(merged(data.shape, 0, node.batch_dims));
    std::vector<tk::Address> tensors;
    tensors.reserve(indices.shape.back() + 3);
    tensors.insert(tensors.end(), {out, data.data()});
    if (!batch_numbers.empty()) tensors.emplace_back(batch_numbers.data());
    for (int n = 0; n < indices.shape.back(); ++n)
      tensors.emplace_back(static_cast<const std::int64_t*>(indices.data()) + n);
    return call.run(tensors, options).ok();
  }

  /// A single batch needs no index.
  static std::vector<std::int64_t> numbers_of(std::int64_t batches) {
    std::vector<std::int64_t> numbers(batches > 1 ? batches : 0);
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }
};

}  // namespace tk_onnxruntime

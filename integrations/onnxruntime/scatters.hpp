// ScatterElements and ScatterND.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <tk/tk.hpp>

#include "host.hpp"
#include "indexing_kernel.hpp"

namespace tk_onnxruntime {

struct Scatter : IndexingOperator {
  static constexpr int last_version = 18;
  static constexpr std::size_t inputs = 3;
  static constexpr bool starts_from_data = true;

  static Shape output_shape(Shape data, Shape, const Attributes&) { return data; }

  static bool run_prepared(const tk::Prepared& call, void* out, const Tensor&, const Tensor& indices,
                           const Tensor& updates, const Attributes&, const tk::Options& options) {
    return call.run({out, indices.data(), updates.data()}, options).ok();
  }
};

struct ScatterElements : Scatter {
  static constexpr const char* name = "ScatterElements";

  /// tk accepts more updates than indices, and ONNX does not.
  static bool run(const tk::TensorView& out, const tk::ConstTensorView&, const tk::ConstTensorView& indices,
                  const tk::ConstTensorView& updates, const Attributes& node, const tk::Options& options) {
    if (indices.shape() != updates.shape()) return false;
    if (!node.reduce) return tk::scatter(out, node.axis, indices, updates, options).ok();
    return tk::scatter_reduce(out, node.axis, indices, updates, *node.reduce, /*include_self=*/true, options).ok();
  }
};

struct ScatterND : Scatter {
  static constexpr const char* name = "ScatterND";
  static constexpr std::array type_constraints{"T"};
  static constexpr bool built_in_crashes_on_empty_tuples = true;  // it divides by their length

  static bool run(const tk::TensorView& out, const tk::ConstTensorView& data, const tk::ConstTensorView& indices,
                  const tk::ConstTensorView& updates, const Attributes& node, const tk::Options& options) {
    // To tk, updates of rank 0 and of shape [1] are alike.
    const std::int64_t depth = indices.shape()[indices.rank() - 1];
    if (updates.rank() != indices.rank() - 1 + data.rank() - depth) return false;
    if (!node.reduce) return tk::scatter_nd(out, indices, updates, options).ok();
    return tk::scatter_nd_reduce(out, indices, updates, *node.reduce, /*include_self=*/true, options).ok();
  }
};

}  // namespace tk_onnxruntime

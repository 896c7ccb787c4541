// Views of Eigen's matrices, arrays, maps, blocks and tensors, without a copy. Works with Eigen 3.4 and 5.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <Eigen/Core>

#include <tk/tensor_view.hpp>

namespace tk {

template <>
struct DTypeOf<Eigen::half> : DTypeOf<Float16> {};
template <>
struct DTypeOf<Eigen::bfloat16> : DTypeOf<BFloat16> {};

namespace detail {

template <class Object>
using EigenElement = std::remove_pointer_t<decltype(std::declval<Object&>().data())>;

/// For a dense expression whose elements lie in memory, which those of a sum or a product do not.
template <class Object>
using IfEigenMatrix = decltype(void(std::declval<Object&>().rowStride()), IfElement<EigenElement<Object>>{});

/// Recognised by its members, so that only those who use Eigen's Tensor module pay for including it.
template <class Object>
using IfEigenTensor = decltype(void(std::remove_reference_t<Object>::NumIndices), IfElement<EigenElement<Object>>{});

/// A const TensorMap hands out a writable pointer, so the object is asked as well as its elements.
template <class Object>
using EigenView =
    std::conditional_t<std::is_const_v<std::remove_reference_t<Object>> || std::is_const_v<EigenElement<Object>>,
                       ConstTensorView, TensorView>;

}  // namespace detail

/// Rank 1 for what is a vector at compile time (`VectorXf`, `matrix.row(i)`), and {rows, columns} for the rest, in
/// either storage order. A const or read-only expression gives a ConstTensorView.
template <class Matrix, detail::IfEigenMatrix<Matrix> = 0>
detail::EigenView<Matrix> view(Matrix&& matrix) noexcept {
  if constexpr (std::remove_reference_t<Matrix>::IsVectorAtCompileTime) {
    return {matrix.data(), {matrix.size()}, {matrix.innerStride()}};
  } else {
    return {matrix.data(), {matrix.rows(), matrix.cols()}, {matrix.rowStride(), matrix.colStride()}};
  }
}

/// A `Tensor`, `TensorFixedSize` or `TensorMap`. Axis i of the view is its dimension i, in either storage order.
template <class Tensor, detail::IfEigenTensor<Tensor> = 0>
detail::EigenView<Tensor> view(Tensor&& tensor) noexcept {
  using Traits = std::remove_reference_t<Tensor>;
  Dims shape;
  Dims column_major_strides;
  std::int64_t stride = 1;
  for (int axis = 0; axis < static_cast<int>(Traits::NumIndices); ++axis) {
    // The subscript is signed for some tensors and unsigned for others. A narrow type converts to both quietly.
    const std::int64_t extent = tensor.dimensions()[static_cast<std::uint16_t>(axis)];
    shape.push_back(extent);
    column_major_strides.push_back(stride);
    stride *= extent;
  }
  if (static_cast<int>(Traits::Layout) == Eigen::RowMajor) return {tensor.data(), shape};
  return {tensor.data(), shape, column_major_strides};
}

}  // namespace tk

// Views of Eigen's matrices, arrays, maps, blocks and tensors, without a copy. Works with Eigen 3.4 and 5.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include <Eigen/Core>

#include <tk/version.h>
#include <tk/tensor_view.hpp>

namespace Eigen {
template <class>
class RealView;  // which Eigen 3.4 lacks
}  // namespace Eigen

namespace tk {
inline namespace TK_KERNELS_ABI {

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

struct EigenStrides {
  std::int64_t row;
  std::int64_t column;
};

// The strides at which an expression's elements lie, provided that its operand reports its own truly. Eigen's answer is
// wrong for some diagonals, reshapes and slices, so theirs are worked out here.

template <class Matrix>
EigenStrides true_strides(const Matrix& matrix) noexcept {
  return {matrix.rowStride(), matrix.colStride()};
}

template <class Operand, int offset>
EigenStrides true_strides(const Eigen::Diagonal<Operand, offset>& diagonal) noexcept {
  return {diagonal.nestedExpression().rowStride() + diagonal.nestedExpression().colStride(), 0};
}

/// A reshape has data only if its operand's elements are evenly spaced in the order of the reshape.
template <class Operand, int rows, int columns, int order>
EigenStrides true_strides(const Eigen::Reshaped<Operand, rows, columns, order>& reshaped) noexcept {
  const std::int64_t step = reshaped.nestedExpression().innerStride();
  if (order == Eigen::RowMajor) return {step * reshaped.cols(), step};
  return {step, step * reshaped.rows()};
}

template <class Operand, class Rows, class Columns>
EigenStrides true_strides(const Eigen::IndexedView<Operand, Rows, Columns>& slice) noexcept {
  return {slice.rowIncrement() * slice.nestedExpression().rowStride(),
          slice.colIncrement() * slice.nestedExpression().colStride()};
}

template <class Matrix, class = void>
inline constexpr bool has_eigen_operand = false;
template <class Matrix>
inline constexpr bool has_eigen_operand<Matrix, decltype(void(std::declval<const Matrix&>().nestedExpression()))> =
    true;

/// Eigen finds an expression's address and strides from those of its operand, so a wrong answer spoils all above it.
template <class Matrix>
bool has_sound_operands(const Matrix& matrix) noexcept {
  if constexpr (has_eigen_operand<Matrix>) {
    const auto& operand = matrix.nestedExpression();
    const EigenStrides strides = true_strides(operand);
    return (operand.rows() <= 1 || operand.rowStride() == strides.row) &&
           (operand.cols() <= 1 || operand.colStride() == strides.column) && has_sound_operands(operand);
  } else {
    return true;
  }
}

/// Real and imaginary parts are evenly spaced only if the complex numbers are adjacent.
template <class Operand>
bool has_sound_operands(const Eigen::RealView<Operand>& parts) noexcept {
  return parts.innerStride() == 1;
}

}  // namespace detail

/// Rank 1 for what is a vector at compile time (`VectorXf`, `matrix.row(i)`), and {rows, columns} for the rest, in
/// either storage order. A const or read-only expression gives a ConstTensorView. An expression whose place in memory
/// Eigen misreports gives a view that every operator refuses.
template <class Matrix, detail::IfEigenMatrix<Matrix> = 0>
detail::EigenView<Matrix> view(Matrix&& matrix) noexcept {
  using Traits = std::remove_reference_t<Matrix>;
  if (!detail::has_sound_operands(matrix)) {
    const char* const reason = "is an expression whose strides Eigen misreports: evaluate it first. Its size is";
    const TensorView refused(detail::Defect{StatusCode::unsupported, reason, matrix.size()});
    return static_cast<const detail::EigenView<Matrix>&>(refused);
  }
  const detail::EigenStrides strides = detail::true_strides(matrix);
  if constexpr (Traits::IsVectorAtCompileTime) {
    return {matrix.data(), {matrix.size()}, {Traits::ColsAtCompileTime == 1 ? strides.row : strides.column}};
  } else {
    return {matrix.data(), {matrix.rows(), matrix.cols()}, {strides.row, strides.column}};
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

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#include <complex>
#include <cstdint>
#include <type_traits>
#include <utility>

#include <Eigen/Core>
#include <unsupported/Eigen/CXX11/Tensor>

#include <tk/eigen.hpp>
#include <tk/tk.hpp>

#include "support/catch.hpp"

namespace {

template <class Object>
using ViewOf = decltype(tk::view(std::declval<Object>()));
template <class Object>
constexpr bool is_writable = std::is_same_v<ViewOf<Object>, tk::TensorView>;
template <class Object>
constexpr bool is_read_only = std::is_same_v<ViewOf<Object>, tk::ConstTensorView>;
template <class Object, class = void>
constexpr bool has_view = false;
template <class Object>
constexpr bool has_view<Object, std::void_t<ViewOf<Object>>> = true;

static_assert(is_writable<Eigen::MatrixXf&>);
static_assert(is_writable<Eigen::Block<Eigen::MatrixXf>>);
static_assert(is_writable<Eigen::Ref<Eigen::ArrayXXd>&>);
static_assert(is_writable<Eigen::TensorMap<Eigen::Tensor<float, 3>>>);
static_assert(is_read_only<const Eigen::MatrixXf&>);
static_assert(is_read_only<Eigen::Block<const Eigen::MatrixXf>>);
static_assert(is_read_only<Eigen::Transpose<const Eigen::MatrixXf>>);
static_assert(is_read_only<Eigen::Map<const Eigen::VectorXi>&>);
static_assert(is_read_only<const Eigen::Tensor<float, 3>&>);
static_assert(is_read_only<const Eigen::TensorMap<Eigen::Tensor<float, 3>>&>);
static_assert(is_read_only<Eigen::TensorMap<const Eigen::Tensor<float, 3>>>);
static_assert(is_read_only<Eigen::TensorMap<Eigen::Tensor<const float, 3>>>);
static_assert(has_view<Eigen::VectorXcd&>);
static_assert(!has_view<decltype(Eigen::MatrixXf() + Eigen::MatrixXf())>);
static_assert(!has_view<Eigen::Matrix<long double, 2, 2>&>);

void check_view(const tk::ConstTensorView& view, const void* data, const tk::Dims& shape, const tk::Dims& strides) {
  CHECK(view.data() == data);
  CHECK(view.shape() == shape);
  CHECK(view.strides() == strides);
}

}  // namespace

TEST_CASE("an Eigen matrix is viewed in place, in either storage order", "[eigen]") {
  Eigen::MatrixXf by_column = Eigen::MatrixXf::Zero(4, 5);
  Eigen::Array<double, 4, 5, Eigen::RowMajor> by_row = decltype(by_row)::Zero();
  check_view(tk::view(by_column), by_column.data(), {4, 5}, {1, 4});
  check_view(tk::view(by_row), by_row.data(), {4, 5}, {5, 1});
  check_view(tk::view(by_column.transpose()), by_column.data(), {5, 4}, {4, 1});
  check_view(tk::view(by_column.array()), by_column.data(), {4, 5}, {1, 4});
  check_view(tk::view(by_column.block(1, 2, 2, 3)), &by_column(1, 2), {2, 3}, {1, 4});
  check_view(tk::view(by_row.block<2, 3>(1, 2)), &by_row(1, 2), {2, 3}, {5, 1});

  using Strides = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  const Eigen::Map<Eigen::MatrixXf, 0, Strides> sparse_grid(by_column.data(), 2, 3, Strides(8, 2));
  check_view(tk::view(sparse_grid), by_column.data(), {2, 3}, {2, 8});
}

TEST_CASE("an Eigen vector has rank 1", "[eigen]") {
  Eigen::MatrixXi matrix = Eigen::MatrixXi::Zero(4, 5);
  check_view(tk::view(matrix.col(2)), &matrix(0, 2), {4}, {1});
  check_view(tk::view(matrix.row(1)), &matrix(1, 0), {5}, {4});
  check_view(tk::view(matrix.row(1).segment(2, 3)), &matrix(1, 2), {3}, {4});
  check_view(tk::view(matrix.diagonal()), matrix.data(), {4}, {5});
  check_view(tk::view(matrix.middleCols(2, 1)), &matrix(0, 2), {4, 1}, {1, 4});
}

TEST_CASE("an Eigen tensor keeps the order of its dimensions", "[eigen]") {
  Eigen::Tensor<float, 3> by_column(2, 3, 4);
  Eigen::TensorMap<Eigen::Tensor<float, 3, Eigen::RowMajor>> by_row(by_column.data(), 2, 3, 4);
  Eigen::TensorFixedSize<std::int16_t, Eigen::Sizes<2, 3>> fixed;
  Eigen::Tensor<std::complex<float>, 0> scalar;
  check_view(tk::view(by_column), by_column.data(), {2, 3, 4}, {1, 2, 6});
  check_view(tk::view(by_row), by_column.data(), {2, 3, 4}, {12, 4, 1});
  check_view(tk::view(fixed), fixed.data(), {2, 3}, {1, 2});
  check_view(tk::view(scalar), scalar.data(), {}, {});
  CHECK(tk::view(fixed).dtype() == tk::DType::int16);
  CHECK(tk::view(scalar).dtype() == tk::DType::complex64);
}

TEST_CASE("operators write through a view of an Eigen block, and nowhere else", "[eigen]") {
  Eigen::Matrix<int, 3, 4> matrix = decltype(matrix)::Zero();
  const Eigen::Vector3i index(1, 0, 1);
  const Eigen::Matrix<int, 3, 2, Eigen::RowMajor> rows{{1, 2}, {30, 40}, {500, 600}};

  const tk::TensorView block = tk::view(matrix.block(1, 1, 2, 2));
  const tk::ConstTensorView row_index(index.data(), {3, 2}, {1, 0});
  REQUIRE(tk::scatter_reduce(block, 0, row_index, tk::view(rows), tk::Reduce::sum, true).ok());
  REQUIRE(tk::index_fill(tk::view(matrix.row(0)), 0, tk::view(index), 7).ok());

  const Eigen::Matrix<int, 3, 4> expected{{7, 7, 0, 0}, {0, 30, 40, 0}, {0, 501, 602, 0}};
  CHECK((matrix == expected));
}

TEMPLATE_TEST_CASE("Eigen's 16-bit floats are elements and values", "[eigen]", Eigen::half, Eigen::bfloat16) {
  Eigen::Array<TestType, 2, 1> halves;
  REQUIRE(tk::fill(tk::view(halves), 0.3).ok());
  CHECK(static_cast<float>(halves[1]) == static_cast<float>(TestType(0.3F)));

  Eigen::Array2f floats;
  REQUIRE(tk::fill(tk::view(floats), TestType(-1.5F)).ok());
  CHECK(floats[1] == -1.5F);
}

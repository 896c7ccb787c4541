#include <complex>
#include <cstdint>
#include <numeric>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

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

/// A 4 x 4 matrix in which each element holds its own position in memory.
template <int order>
Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, order> numbered() {
  Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, order> matrix(4, 4);
  std::iota(matrix.data(), matrix.data() + matrix.size(), 0.0F);
  return matrix;
}

/// What tk reads through a view of `expression`, row by row; or "refused", or "no view" if that would not compile.
template <class Expression>
std::string seen(Expression&& expression) {
  if constexpr (has_view<Expression&>) {
    const auto view = tk::view(expression);
    std::vector<float> values(static_cast<std::size_t>(expression.size()));
    const tk::Status status = tk::copy({values.data(), view.shape()}, view);
    if (status.code() == tk::StatusCode::unsupported) return "refused";
    std::string text = status.message();
    for (const float value : values) text += (text.empty() ? "" : " ") + std::to_string(static_cast<int>(value));
    return text;
  } else {
    return "no view";
  }
}

/// Eigen 3.4 gives slices no data, and reports wrong strides for reshapes. Eigen 5 does so for slices.
std::string by_version(const char* in_eigen_3, const char* in_eigen_5) {
  return EIGEN_MAJOR_VERSION < 5 ? in_eigen_3 : in_eigen_5;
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

TEST_CASE("a reshape, a diagonal or a slice is viewed where it lies, whatever strides Eigen reports", "[eigen]") {
  auto by_column = numbered<Eigen::ColMajor>();
  auto by_row = numbered<Eigen::RowMajor>();
  CHECK(seen(by_column.diagonal().reshaped(2, 2)) == "0 10 5 15");
  CHECK(seen(by_row.col(1).reshaped(2, 2)) == "1 9 5 13");
  CHECK(seen(by_column.row(1).reshaped<Eigen::RowMajor>(2, 2)) == "1 5 9 13");
  CHECK(seen(by_column.diagonal().reshaped(Eigen::fix<1>, 4)) == "0 5 10 15");
  CHECK(seen(by_column.leftCols(2).reshaped(2, 4)) == "0 2 4 6 1 3 5 7");
  CHECK(seen(by_column.leftCols(2).reshaped(2, 4).row(1)) == "1 3 5 7");

  Eigen::Map<Eigen::MatrixXf, 0, Eigen::Stride<8, 2>> grid(by_column.data(), 2, 2);
  CHECK(seen(grid.diagonal()) == "0 10");

  const auto even = Eigen::seq(0, 3, 2);
  CHECK(seen(by_column(2, even)) == by_version("no view", "2 10"));
  CHECK(seen(by_row(even, 1)) == by_version("no view", "1 9"));
  CHECK(seen(by_column(Eigen::seq(3, 0, -2), even)) == by_version("no view", "3 11 1 9"));
}

TEST_CASE("an Eigen expression on top of one with misreported strides is refused", "[eigen]") {
  auto matrix = numbered<Eigen::ColMajor>();
  auto reshaped = matrix.diagonal().reshaped(2, 2);
  CHECK(seen(reshaped.col(1)) == by_version("refused", "10 15"));
  CHECK(seen(reshaped.transpose().array()) == by_version("refused", "0 5 10 15"));

  Eigen::Map<Eigen::MatrixXf, 0, Eigen::Stride<8, 2>> grid(matrix.data(), 2, 2);
  CHECK(seen(grid.diagonal().tail(1)) == "refused");
  CHECK(tk::fill(tk::view(grid.diagonal().tail(1)), -1).code() == tk::StatusCode::unsupported);
  CHECK((matrix == numbered<Eigen::ColMajor>()));

#if EIGEN_MAJOR_VERSION >= 5
  CHECK(seen(matrix(2, Eigen::seq(0, 3, 2)).transpose()) == "refused");

  using Complex = std::complex<float>;
  Eigen::Map<Eigen::MatrixXcf> pairs(reinterpret_cast<Complex*>(matrix.data()), 2, 2);
  auto column = pairs.col(1);
  auto row = pairs.row(1);
  CHECK(seen(column.realView()) == "4 5 6 7");
  CHECK(seen(row.realView()) == "refused");
#endif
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

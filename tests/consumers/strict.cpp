// Instantiates the templates of the public headers, as a host with strict warnings and `min` and `max` macros would.
// It is C++17, and as C++20 it adds what programs written for release 0.1 may use.
#include <array>
#include <complex>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <iterator>
#include <type_traits>
#include <utility>
#include <vector>

#include <Eigen/Core>
#include <unsupported/Eigen/CXX11/Tensor>

// As <windows.h> defines them. They come after the headers above, which would trip over them or undefine them.
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))

#include <tk/c_api.h>
#include <tk/dlpack.hpp>
#include <tk/eigen.hpp>
#include <tk/tk.hpp>

// tests/consumers/run lists the public headers in this file, so that none is forgotten.
#if __has_include("every_header.hpp")
#include "every_header.hpp"
#endif

struct HostHalf {
  std::uint16_t bits;
};
template <class T>
struct Boxed {
  T value;
};
struct Incomplete;

template <>
struct tk::DTypeOf<HostHalf> : tk::DTypeOf<tk::Float16> {};
template <class T>
struct tk::DTypeOf<Boxed<T>> : tk::DTypeOf<T> {};

static_assert(tk::dtype_of<const long long> == tk::DType::int64 && tk::dtype_of<char16_t> == tk::DType::uint16);
static_assert(tk::dtype_of<HostHalf> == tk::DType::float16 && tk::dtype_of<Boxed<float>> == tk::DType::float32);
static_assert(!std::is_constructible_v<tk::Scalar, long double>);
static_assert(!std::is_constructible_v<tk::Dims, double> && !std::is_constructible_v<tk::Dims, std::vector<float>>);
static_assert(!std::is_constructible_v<tk::TensorView, const float*, tk::Dims>);
static_assert(!std::is_constructible_v<tk::ConstTensorView, void*, tk::Dims>);
static_assert(!std::is_constructible_v<tk::ConstTensorView, Incomplete*, tk::Dims>);

#if __cplusplus >= 202002L
static_assert(tk::Element<const float> && tk::Element<HostHalf> && !tk::Element<void> && !tk::Element<long double>);

template <tk::Element T>
static tk::Status clear(std::vector<T>& values) {
  return tk::fill({values.data(), {values.size()}}, T{}, {.max_threads = 1, .index_policy = tk::IndexPolicy::strict});
}
#else
template <class T>
static tk::Status clear(std::vector<T>& values) {
  tk::Options options;
  options.max_threads = 1;
  return tk::fill({values.data(), {values.size()}}, T{}, options);
}
#endif

int main() {
  std::vector<std::uint8_t> bytes(3, 1);
  bool works = clear(bytes).ok() && bytes[2] == 0;

  const std::array<std::size_t, 2> shape{2, 3};
  works = works && tk::Dims(shape) == tk::Dims{2U, 3L} && tk::Dims(shape) != tk::Dims{};

  Eigen::Matrix<float, 2, 3> matrix;
  Eigen::Tensor<float, 2> tensor(2, 3);
  Eigen::TensorFixedSize<float, Eigen::Sizes<2, 3>> fixed;
  const Eigen::TensorMap<Eigen::Tensor<float, 2>> map(fixed.data(), 2, 3);
  works = works && tk::fill(tk::view(fixed), 1).ok() && tk::copy(tk::view(tensor), tk::view(map)).ok() &&
          tk::copy(tk::view(matrix), tk::view(tensor)).ok() && tk::fill(tk::view(matrix.row(0)), 2).ok();

  float one = 1;
  const DLTensor value{&one, {kDLCPU, 0}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0};
  const tk_options options = TK_OPTIONS_INIT;
  works = works && tk::fill(tk::view(value), 5).ok() && tk_copy(&value, &value, &options) == TK_OK;

  const int total = static_cast<int>(matrix.sum() + one);
  std::printf("C++ %ld with strict warnings: %d\n", static_cast<long>(__cplusplus), total);
  return works && total == 14 ? 0 : 1;
}

#include "contenders/baselines.hpp"

#include <cstddef>
#include <cstring>
#include <thread>

#include <benchmark/benchmark.h>

#include "contenders/plain_loop.hpp"
#include "element_type.hpp"
#include "machine.hpp"

namespace tk::bench {
namespace {

/// Bytes per second, with every core reading its part of a buffer far larger than the caches.
double measure_bandwidth() {
  static const Array buffer = [] {
    Array ones(DType::uint8, {512 << 20});
    std::memset(ones.data<char>(), 1, static_cast<std::size_t>(ones.size()));
    return ones;
  }();
  const auto threads = static_cast<std::size_t>(cores());
  const std::size_t part = static_cast<std::size_t>(buffer.size()) / threads;
  const double seconds = seconds_of([&] {
    std::vector<std::jthread> readers(threads);
    for (std::size_t i = 0; i < threads; ++i) {
      // A search for an absent byte is the C library's fastest read, on the widest vectors that the CPU has.
      readers[i] = std::jthread([=] {
        const void* found = std::memchr(buffer.data<char>() + i * part, 0, part);
        benchmark::DoNotOptimize(found);
      });
    }
  });
  return static_cast<double>(buffer.size()) / seconds;
}

Call memory_floor(const Problem& problem) {
  return {.run = nullptr,
          .model = [bytes = static_cast<double>(least_bytes(problem))] { return bytes / measure_bandwidth(); }};
}

Call eigen_fill(const Problem& problem) {
  const TensorView& self = problem.self.view();
  const int last = self.rank() - 1;
  return with_element_type(self.dtype(), [&]<class T>(T) {
    using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    Eigen::Map<Matrix, Eigen::Unaligned, Eigen::OuterStride<>> matrix(problem.self.data<T>(),
                                                                      volume(self.shape(), 0, last), self.shape()[last],
                                                                      Eigen::OuterStride<>(self.strides()[0]));
    return Call{[=]() mutable { matrix.setConstant(static_cast<T>(fill_value)); }};
  });
}

Call plain_loop(const Problem& problem) {
  return {[&] { run_plain_loop(problem); }};
}

}  // namespace

std::vector<Contender> baselines(const Workload& workload) {
  std::vector<Contender> all;
  if (workload.op != Op::plan_create) all.push_back({"loop", plain_loop, Match::none});
  if (workload.op == Op::fill) all.push_back({"eigen", eigen_fill});
  all.push_back({"floor", memory_floor, Match::none, Timing::modelled});
  return all;
}

}  // namespace tk::bench

// The benchmark with libtorch. tk runs on PyTorch's OpenMP threads, as it does inside that host.
#include <cstdint>

#include <ATen/Parallel.h>
#include <torch/headeronly/version.h>

#include "contenders/pytorch.hpp"

namespace {

void run_on_openmp(void*, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
#pragma omp parallel for schedule(dynamic)
  for (std::int64_t i = 0; i < count; ++i) task(arg, i);
}

}  // namespace

int main(int argc, char** argv) {
  const tk::Executor executor{nullptr, at::get_num_threads(), run_on_openmp};
  return tk::bench::run_benchmarks(argc, argv,
                                   {TORCH_VERSION, &executor, at::set_num_threads, tk::bench::pytorch_ways});
}

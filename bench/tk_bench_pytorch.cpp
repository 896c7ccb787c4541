// The benchmark with libtorch. tk runs on PyTorch's OpenMP threads, as it does inside that host.
#include <cstdint>

#include <ATen/Parallel.h>
#include <torch/headeronly/version.h>

#include "contenders/pytorch.hpp"
#include "harness.hpp"

namespace {

void run_on_openmp(void*, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
#pragma omp parallel for schedule(dynamic)
  for (std::int64_t i = 0; i < count; ++i) task(arg, i);
}

}  // namespace

int main(int argc, char** argv) {
  return tk::bench::run_benchmarks(argc, argv,
                                   {.pool = {nullptr, at::get_num_threads(), run_on_openmp},
                                    .lends_pool = true,
                                    .version = TORCH_VERSION,
                                    .set_threads = at::set_num_threads,
                                    .contenders = tk::bench::pytorch_contenders});
}

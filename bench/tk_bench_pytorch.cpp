// Times libtorch on the table of workloads, in a process that holds neither tk nor its thread pool.
#include <benchmark/benchmark.h>
#include <torch/headeronly/version.h>

#include "contenders/pytorch.hpp"

int main(int argc, char** argv) {
  benchmark::AddCustomContext("pytorch", TORCH_VERSION);
  return tk::bench::run_benchmarks(argc, argv, tk::bench::pytorch_contenders);
}

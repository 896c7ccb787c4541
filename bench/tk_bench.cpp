// Times tk and its baselines on the table of workloads.
#include <vector>

#include <benchmark/benchmark.h>
#include <tk/isa.hpp>

#include "contenders/baselines.hpp"
#include "contenders/library.hpp"

int main(int argc, char** argv) {
  namespace bench = tk::bench;
  benchmark::AddCustomContext("tk", TK_BENCH_VERSIONS);
  benchmark::AddCustomContext("tk_isa", tk::isa());
  return bench::run_benchmarks(argc, argv, [](const bench::Workload& workload) {
    std::vector<bench::Contender> all = bench::library_contenders(workload);
    for (const bench::Contender& baseline : bench::baselines(workload)) all.push_back(baseline);
    return all;
  });
}

// The benchmark without PyTorch. tk runs on oneTBB's threads, as it does by default.
#include <cstdint>

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "harness.hpp"

namespace {

void run_on_tbb(void*, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
  tbb::parallel_for(std::int64_t{0}, count, [=](std::int64_t i) { task(arg, i); });
}

}  // namespace

int main(int argc, char** argv) {
  return tk::bench::run_benchmarks(argc, argv,
                                   {.pool = {nullptr, tbb::this_task_arena::max_concurrency(), run_on_tbb}});
}

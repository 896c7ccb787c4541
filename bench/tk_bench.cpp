// The benchmark without PyTorch. tk runs on oneTBB's threads.
#include "harness.hpp"

int main(int argc, char** argv) { return tk::bench::run_benchmarks(argc, argv, {}); }

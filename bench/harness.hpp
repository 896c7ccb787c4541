#pragma once

#include "contender.hpp"

namespace tk::bench {

/// The `main` of a benchmark binary: Google Benchmark's, with a benchmark for each contender of each comparison.
int run_benchmarks(int argc, char** argv, const Framework& framework);

}  // namespace tk::bench

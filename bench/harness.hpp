#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "problem.hpp"

namespace tk::bench {

/// A contender made ready for one problem, which outlives it.
struct Call {
  /// What is timed.
  std::function<void()> run;
  /// If `run` leaves its result elsewhere, this brings it into the problem's outputs. It is not timed.
  std::function<void()> collect = nullptr;
  /// Makes one more call, and returns the most bytes of scratch that it held at once.
  std::function<std::size_t()> peak_scratch = nullptr;
  /// The seconds that a `Timing::modelled` contender reports for one call.
  std::function<double()> model = nullptr;
};

/// How near a contender's result must be to the plain loop's.
enum class Match {
  exact,
  close,  ///< it may round differently
  none,   ///< it is the plain loop, or computes no result
};

enum class Timing { measured, modelled };

/// One way to do a workload. Its name has no space and no slash.
struct Contender {
  std::string name;
  std::function<Call(const Problem&)> prepare;
  Match match = Match::exact;
  Timing timing = Timing::measured;
};

/// The `main` of a benchmark binary: registers "<workload> <operator> <contender>" with Google Benchmark, and runs
/// them. With `--serve` it reads one filter a line from standard input, and answers each with a JSON report.
int run_benchmarks(int argc, char** argv, std::vector<Contender> (*contenders_for)(const Workload&));

}  // namespace tk::bench

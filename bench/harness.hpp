#pragma once

#include <functional>
#include <string>
#include <vector>

#include <tk/options.hpp>

#include "problem.hpp"

namespace tk::bench {

/// How near a way's result must be to the plain loop's.
enum class Match {
  exact,
  close,  ///< it may add in another order
  none,   ///< it rounds to 16 bits at each step, or lets any duplicate win
};

/// One way to do a problem, which outlives it.
struct Way {
  std::string name;
  std::function<void()> run;
  Match match = Match::exact;
  /// If `run` leaves its result elsewhere, this brings it into the problem's outputs. It is not timed.
  std::function<void()> collect = nullptr;
};

/// The framework that is linked into the benchmark, if any.
struct Framework {
  std::string version = "not run";
  /// Its threads. tk runs on them too, since two pools in one process would spin against each other.
  const Executor* executor = nullptr;
  void (*set_threads)(int threads) = nullptr;
  std::vector<Way> (*ways)(const Problem& problem) = nullptr;
};

/// The `main` of a benchmark binary, which scripts/bench runs. It prints a line of JSON about itself, and then one for
/// each comparison.
int run_benchmarks(int argc, char** argv, const Framework& framework);

}  // namespace tk::bench

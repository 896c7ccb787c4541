#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <tk/options.hpp>

#include "problem.hpp"

namespace tk::bench {

/// How near a result must be to the plain loop's.
enum class Match {
  exact,
  close,  ///< it may add in another order, or has an exponential of its own
  none,   ///< it rounds to 16 bits at each step, or lets any duplicate win
};

/// What is timed. Its problem outlives it.
struct Call {
  std::function<void()> run;
  /// If `run` leaves its result elsewhere, this brings it into the problem's outputs. It is not timed.
  std::function<void()> collect = nullptr;
  /// The most bytes that `run` holds at once, where that is known.
  double scratch = 0;
  /// What `run` points to, and does not own.
  std::shared_ptr<const void> kept = nullptr;
};

/// One way to do a workload. It has a name before there is any data, so that a filter can pass over it.
struct Contender {
  std::string name;
  std::function<Call(const Problem&)> set_up;
  Match match = Match::exact;
};

/// The threads of a benchmark binary, and the framework that is linked into it, if any.
struct Framework {
  /// For the loops that use all cores.
  Executor pool;
  /// Whether tk is handed that pool, since two pools in one process would spin against each other.
  bool lends_pool = false;
  std::string version = "not run";
  void (*set_threads)(int threads) = [](int) {};
  std::vector<Contender> (*contenders)(const Workload&) = [](const Workload&) { return std::vector<Contender>(); };
};

}  // namespace tk::bench

// The engine's internal seam, which only a static build can link to.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "dispatch/dispatch.hpp"
#include "strategies/strategy.hpp"
#include "support/hosts.hpp"
#include "support/random.hpp"
#include "support/trial.hpp"

namespace tk::test {

using detail::Tuning;
using strategies::Strategy;

/// A machine so small that tensors of a few thousand elements outgrow its caches and are worth many threads.
inline Tuning small_machine(Random& random) {
  static constexpr strategies::Costs cheap_threads{.fork = 10, .task = 1};
  Tuning tuning{.costs = &cheap_threads};
  runtime::Machine& sizes = tuning.machine;
  sizes.core_cache = random.pick({32, 100, 256, 1024, 4096, 16384});
  sizes.first_cache = sizes.core_cache / random.pick({1, 4});
  sizes.shared_cache = sizes.core_cache * random.pick({1, 4, 32});
  sizes.task_bytes = random.pick({16, 100, 512, 4096});
  return tuning;
}

/// A real machine's caches, for tests whose outcome depends on their sizes.
inline constexpr runtime::Machine typical_machine = {32 << 10, 1 << 20, 32 << 20, 256 << 10};

/// Whether these are the SSE2 kernels of a library that has AVX2 ones too. They leave out some of the loops.
inline bool runs_fallback() {
#ifdef TK_HAS_AVX2
  return dispatch::isa() == dispatch::Isa::baseline;
#else
  return false;
#endif
}

/// The last decision of a call, and the facts that it was made from.
struct Watched {
  strategies::Decision decision;
  strategies::IndexFacts facts;

  /// `tuning`, reporting here.
  Tuning through(Tuning tuning) {
    tuning.context = this;
    tuning.observer = [](void* context, const strategies::Request& request, const strategies::Decision& made) {
      *static_cast<Watched*>(context) = {made, request.facts};
    };
    return tuning;
  }
};

inline const strategies::Loop& loop_named(const std::string& name) {
  for (const strategies::Loop& loop : strategies::all_loops()) {
    if (loop.name == name) return loop;
  }
  throw std::invalid_argument("there is no loop " + name);
}

/// Makes the call with a strategy forced, on `tasks` that run in any order. It is a fault if another strategy runs.
inline std::string faults_of_strategy(const Trial& trial, const Strategy& strategy, std::int64_t tasks,
                                      const runtime::Machine& machine = typical_machine,
                                      const strategies::Loop* loop = nullptr) {
  Watched watched;
  const Tuning tuning = watched.through({.machine = machine, .strategy = &strategy, .loop = loop, .tasks = tasks});
  TestExecutor executor(TestExecutor::Kind::shuffled, 64);
  std::string fault = trial.faults({.executor = executor.get(), .tuning = &tuning});
  if (fault.empty() && watched.decision.strategy != &strategy) fault = "it did not run\nin " + to_string(trial.call());
  return fault.empty() ? fault : std::string(strategy.name) + " on " + std::to_string(tasks) + " tasks: " + fault;
}

/// How often each strategy and each loop has run.
using StrategyCounts = std::map<std::string, int>;

/// Calls faults_of(tuning) as the planner would have it, and then with each strategy forced that supports the call,
/// half of them with some loop forced too. Returns the first fault.
template <class FaultsOf>
std::string faults_of_every_strategy(Tuning tuning, Random& random, StrategyCounts& ran, FaultsOf faults_of) {
  struct Seen {
    StrategyCounts& ran;
    std::vector<const Strategy*> supported;
  } seen{ran, {}};
  tuning.context = &seen;
  tuning.observer = [](void* context, const strategies::Request& request, const strategies::Decision& decision) {
    Seen& so_far = *static_cast<Seen*>(context);
    ++so_far.ran[decision.strategy->name];
    if (decision.loop != nullptr) ++so_far.ran[decision.loop->name];
    so_far.supported.clear();
    for (const Strategy* strategy : strategies::scatters) {
      if (!request.problem.kernel->gathers && strategy->supports(request.problem, request.facts))
        so_far.supported.push_back(strategy);
    }
  };
  if (std::string fault = faults_of(tuning); !fault.empty()) return fault;
  // A call that fails its check decides nothing, so all are tried.
  if (seen.supported.empty()) seen.supported.assign(strategies::scatters.begin(), strategies::scatters.end());
  const std::span<const strategies::Loop> loops = strategies::all_loops();
  for (const Strategy* strategy : std::vector(seen.supported)) {
    tuning.strategy = strategy;
    tuning.tasks = random.pick({1, 2, 2, 3, 5, 16, 100});
    tuning.loop = random.one_in(2) ? &loops[static_cast<std::size_t>(random.below(std::ssize(loops)))] : nullptr;
    if (const std::string fault = faults_of(tuning); !fault.empty())
      return std::string(strategy->name) + " with " + (tuning.loop != nullptr ? tuning.loop->name : "any loop") +
             " on " + std::to_string(tuning.tasks) + " tasks: " + fault;
  }
  return {};
}

}  // namespace tk::test

// The engine's internal seam, which only a static build can link to.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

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

/// How often each strategy has run.
using StrategyCounts = std::map<std::string, int>;

/// Calls faults_of(tuning) as the planner would have it, and then with each strategy forced that supports the call.
/// Returns the first fault.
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
    so_far.supported.clear();
    for (const Strategy* strategy : strategies::scatters) {
      if (!request.problem.kernel->gathers && strategy->supports(request.problem, request.facts))
        so_far.supported.push_back(strategy);
    }
  };
  if (const std::string fault = faults_of(tuning); !fault.empty()) return fault;
  // A call that fails its check decides nothing, so all are tried.
  if (seen.supported.empty()) seen.supported.assign(strategies::scatters.begin(), strategies::scatters.end());
  for (const Strategy* strategy : std::vector(seen.supported)) {
    tuning.strategy = strategy;
    tuning.tasks = random.pick({1, 2, 2, 3, 5, 16, 100});
    if (const std::string fault = faults_of(tuning); !fault.empty())
      return std::string(strategy->name) + " on " + std::to_string(tuning.tasks) + " tasks: " + fault;
  }
  return {};
}

}  // namespace tk::test

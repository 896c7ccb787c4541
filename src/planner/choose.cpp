#include "planner/choose.hpp"

#include <algorithm>
#include <limits>

namespace tk::planner {
namespace {

/// More tasks must not use more than this many times the processor time of the best single one. The promise is 3, and
/// the rest is room for the error of the estimates.
constexpr double most_total_time = 2.6;

/// More tasks must also shorten the call by this factor, or the cores are better left to the host.
constexpr double least_gain = 1.05;

/// Comparing all strategies takes about half as long as a fork, which a call as short as this many forks cannot repay.
constexpr double forks_worth_comparing = 4;

/// The fastest of the proposals of `strategies`, for 1, 2, 4 and so on tasks.
Decision fastest(const Request& request, std::span<const Strategy* const> strategies, int64_t most_scratch,
                 const Tuning* tuning) {
  const bool forced = tuning != nullptr && tuning->tasks != 0;
  const int64_t most_tasks = forced ? std::min(tuning->tasks, request.threads) : request.threads;
  Decision best = no_proposal;
  double most_total = std::numeric_limits<double>::infinity();
  for (int64_t tasks = forced ? most_tasks : 1;; tasks = std::min(2 * tasks, most_tasks)) {
    double to_beat = best.cost.elapsed / least_gain;
    for (std::size_t number = 0; const Strategy* const strategy : strategies) {
      if (number++ == usual_scatters && best.cost.elapsed < request.costs.fork * forks_worth_comparing) return best;
      if (!strategy->supports(request.problem, request.facts)) continue;
      const Decision decision = propose(request, *strategy, tasks);
      if (decision.scratch_bytes > most_scratch || decision.cost.total > most_total) continue;
      if (decision.cost.elapsed >= to_beat) continue;
      best = decision;
      to_beat = decision.cost.elapsed;
    }
    if (tasks == 1 && best.strategy != nullptr) most_total = most_total_time * best.cost.total;
    const double next_fork = request.costs.fork + request.costs.task * static_cast<double>(2 * tasks);
    if (tasks == most_tasks || best.cost.elapsed < next_fork) return best;
  }
}

}  // namespace

Decision propose(const Request& request, const Strategy& strategy, int64_t tasks) {
  Decision decision = strategy.propose(request, tasks);
  if (decision.cost.elapsed == no_proposal.cost.elapsed) return decision;
  decision.strategy = &strategy;
  decision.check = strategy.check(request, decision);
  if (decision.check == Check::with_order || (decision.check == Check::before && !request.facts.checked))
    decision.cost = decision.cost + request.check();
  return decision;
}

std::span<const Strategy* const> candidates_for(const Problem& problem) {
  static constexpr std::array gathers = {&gathered};
  if (problem.kernel->gathers) return gathers;
  return scatters;
}

Decision best_proposal(const Request& request, const Strategy& strategy, int64_t most_scratch, const Tuning* tuning) {
  return fastest(request, std::array{&strategy}, most_scratch, tuning);
}

Decision choose(const Request& request, int64_t most_scratch, const Tuning* tuning) {
  const auto candidates = candidates_for(request.problem);
  if (tuning != nullptr && std::find(candidates.begin(), candidates.end(), tuning->strategy) != candidates.end()) {
    const Decision forced = best_proposal(request, *tuning->strategy, most_scratch, tuning);
    if (forced.strategy != nullptr) return forced;
  }
  Decision best = fastest(request, candidates, most_scratch, tuning);
  if (best.strategy != nullptr) return best;
  for (const Strategy* const strategy : candidates) {
    if (!strategy->supports(request.problem, request.facts)) continue;
    const Decision decision = propose(request, *strategy, 1);
    if (decision.strategy == nullptr) continue;
    if (best.strategy == nullptr || decision.scratch_bytes < best.scratch_bytes) best = decision;
  }
  return best;
}

}  // namespace tk::planner

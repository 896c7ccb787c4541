// Deciding how to run a problem. It reads no tensor, and changes nothing.
#pragma once

#include <span>

#include "strategies/strategy.hpp"

namespace tk::planner {

using namespace strategies;

/// The strategies that compete for a problem.
std::span<const Strategy* const> candidates_for(const Problem& problem);

/// The strategy's proposal for up to `tasks`, with the cost of the check added.
Decision propose(const Request& request, const Strategy& strategy, int64_t tasks);

/// The strategy's best proposal within `most_scratch`. It has no strategy if there is none.
Decision best_proposal(const Request& request, const Strategy& strategy, int64_t most_scratch, const Tuning* tuning);

/// The fastest supported decision within `most_scratch`, or if none fits, the one that needs the least.
Decision choose(const Request& request, int64_t most_scratch, const Tuning* tuning);

}  // namespace tk::planner

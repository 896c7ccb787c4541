#pragma once

#include "runtime/trace.hpp"
#include "strategies/strategy.hpp"

namespace tk::planner {

/// Prints the problem, the decision, and what each other strategy was thought to take, on one line.
[[gnu::cold]] void explain(const char* name, const strategies::Request& request, const strategies::Decision& decision,
                           std::int64_t most_scratch);

}  // namespace tk::planner

#pragma once

#include "passes/problem.hpp"

namespace tk::planner {

/// Looks at the index, decides, takes the scratch, checks, and runs an arranged problem that has updates and
/// destinations. For a scratch query it reads and writes no tensor, and adds the most that any index could make it
/// take. `name` is the operator's, for the trace.
runtime::Outcome run(const char* name, const passes::Problem& problem, runtime::Context& context);

/// The same for a problem that has nothing to write: it checks the index, and clears the `arg`.
runtime::Outcome run_empty(const passes::Problem& problem, runtime::Context& context);

/// A gather that is a step of another call, whose keys are known to be in range. It takes no scratch, and is not
/// traced.
void run_checked_gather(const passes::Problem& problem, const runtime::Threads& threads);

}  // namespace tk::planner

// Running a call that is large enough to repay a look at its index.
#pragma once

#include "passes/problem.hpp"

namespace tk::planner {

/// Calls of up to so many elements take nothing from the allocator, and wake no thread.
inline constexpr std::int64_t heapless_elements = 256;

/// Samples the index, decides, checks the keys, takes the scratch and runs. For a scratch query it reads and writes no
/// tensor, and adds the most that any index could make it take.
runtime::Outcome run_large(const char* name, const passes::Job& job, runtime::Context& context);

}  // namespace tk::planner

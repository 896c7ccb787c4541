// What a backend author would write by hand for groups in CSR form, compiled for this machine.
#pragma once

#include <functional>

#include <tk/options.hpp>

#include "problem.hpp"

namespace tk::bench {

/// A call that uses a plan from offsets, on float32 or bfloat16 rows, with no checks. Each thread of `pool` takes
/// groups with an equal share of the updates.
std::function<void()> csr_loop(const Problem& problem, const Executor& pool);

}  // namespace tk::bench

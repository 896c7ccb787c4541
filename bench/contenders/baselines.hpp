#pragma once

#include <vector>

#include "harness.hpp"

namespace tk::bench {

/// "loop", the plain loop; "eigen", for fill; and "floor", the time to read the call's bytes once from main memory.
std::vector<Contender> baselines(const Workload& workload);

}  // namespace tk::bench

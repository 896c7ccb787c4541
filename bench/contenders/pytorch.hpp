#pragma once

#include <vector>

#include "contender.hpp"

namespace tk::bench {

/// Each way that PyTorch offers to do the workload, named after its operators.
std::vector<Contender> pytorch_contenders(const Workload& workload);

}  // namespace tk::bench

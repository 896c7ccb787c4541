#pragma once

#include <vector>

#include "harness.hpp"

namespace tk::bench {

/// Each way that PyTorch offers to do the workload, named after its operators. The ways on a CSR matrix start with
/// "csr.".
std::vector<Contender> pytorch_contenders(const Workload& workload);

}  // namespace tk::bench

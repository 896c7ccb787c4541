#pragma once

#include <vector>

#include "harness.hpp"

namespace tk::bench {

/// Each way that PyTorch offers to do the problem, named after its operators.
std::vector<Way> pytorch_ways(const Problem& problem);

}  // namespace tk::bench

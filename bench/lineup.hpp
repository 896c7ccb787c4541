#pragma once

#include <vector>

#include "comparisons.hpp"
#include "contender.hpp"

namespace tk::bench {

/// tk, and then its rivals in that comparison. `framework` outlives them.
std::vector<Contender> lineup(const Comparison& comparison, const Framework& framework);

}  // namespace tk::bench

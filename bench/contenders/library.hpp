#pragma once

#include <vector>

#include "harness.hpp"

namespace tk::bench {

/// "tk", with the default options; "trusted", where there are indices to trust; and for the thread sweep "threads-N",
/// measured up to the machine's cores, and "modelled-N" beyond them.
std::vector<Contender> library_contenders(const Workload& workload);

}  // namespace tk::bench

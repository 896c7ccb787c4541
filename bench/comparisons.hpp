#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "workload.hpp"

namespace tk::bench {

/// What tk is timed beside. Where that is several ways to do the call, the fastest counts.
enum class Rival {
  peers,           ///< PyTorch and the plain loop
  parallel_peers,  ///< PyTorch and a CSR loop on all cores
  pytorch,
  loop,
  segment_loop,
  tk_one_thread,
  tk_on_twin,  ///< tk itself, on a call that should take as long
  twin_and_pytorch,
};

/// One row of the results. Its name starts with its section.
struct Comparison {
  std::string name;
  Workload workload;
  Rival rival = Rival::peers;
  /// 0 is every core. More than one are only claimed: their tasks run in turn, so the time is the total CPU time.
  int threads = 0;
  Workload twin = {};
  std::string twin_name = {};
  bool also_prepared = false;
};

std::vector<Comparison> comparisons(std::uint64_t seed, std::uint64_t random_calls);

}  // namespace tk::bench

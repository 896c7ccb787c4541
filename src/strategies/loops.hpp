// The inner loops that apply updates by their keys, and the one place that picks among them.
#pragma once

#include <span>

#include "passes/updates.hpp"

namespace tk::strategies {

using namespace passes;

struct Costs;

/// What a strategy asks of a loop.
struct Demand {
  const kernels::Kernel& kernel;
  const Nest& nest;  ///< as the loop will see it, but that a tile may have smaller extents
  bool counted = false;
  bool filtered = false;  ///< some keys are another task's
  bool resets = false;    ///< a destination takes the identity before its first update
  kernels::Hints hints = {};
};

/// How much a loop has to do in a whole call.
struct Work {
  double keys;  ///< counted once for each tile that reads them
  double elements;
  double readers;     ///< so many tasks read each key, if the keys are filtered
  bool skips_checks;  ///< if the keys prove valid, as they mostly do
};

struct Loop {
  const char* name;
  /// Whether it gives the right result on every tile. Nothing about speed belongs here.
  bool (*supports)(const Demand& demand);
  /// Whether it is faster than the loops after it. Nothing about correctness belongs here.
  bool (*suits)(const Demand& demand);
  /// The time of its instructions. Cache misses are the same for all loops, and are priced apart.
  double (*cost)(const Costs& costs, const Demand& demand, const Work& work);
  UpdateLoop run;
};

inline bool prefetches(const kernels::Hints& hints) { return hints.prefetch_target || hints.prefetch_values; }

std::span<const Loop> all_loops();

/// The first loop that supports and suits the demand, or `forced` if that is one that supports it.
const Loop& choose_loop(const Demand& demand, const Loop* forced = nullptr);

/// The loop for `reset_destinations`, before the updates of the demand.
const Loop& choose_reset_loop(const Demand& demand, const Loop* forced = nullptr);

}  // namespace tk::strategies

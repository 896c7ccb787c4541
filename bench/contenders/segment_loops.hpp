// Loops that read a problem's offsets, and no index.
#pragma once

#include <functional>

#include "problem.hpp"

namespace tk::bench {

/// A vectorised 1-D float32 `amax`, like NumPy's `reduceat`.
std::function<void()> segment_loop(const Problem& problem);

/// A sum, mean or `amax` by `plan_aggregate`'s rules, in float32. It gives the expected result, and is never timed.
std::function<void()> aggregate_loop(const Problem& problem);

}  // namespace tk::bench

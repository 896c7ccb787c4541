#pragma once

#include <functional>

#include "problem.hpp"

namespace tk::bench {

/// A vectorised 1-D float32 `amax`, like NumPy's `reduceat`. It reads the problem's offsets, and no index.
std::function<void()> segment_loop(const Problem& problem);

}  // namespace tk::bench

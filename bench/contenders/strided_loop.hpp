// The plain loop for tensors of any rank and order, and for moves that convert. It goes in row-major order.
#pragma once

#include <functional>

#include "problem.hpp"

namespace tk::bench {

/// For a move, a fill or a sum: by slices, by pairs, by a mask or whole.
std::function<void()> strided_loop(const Problem& problem);

/// For contiguous rows between float32 and a 16-bit float, with F16C where the machine has it.
std::function<void()> converting_loop(const Problem& problem);

}  // namespace tk::bench

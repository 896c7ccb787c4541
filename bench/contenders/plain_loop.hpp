#pragma once

#include "problem.hpp"

namespace tk::bench {

/// Does the problem as one would by hand: on one thread, in the order of the index, with no check of the indices.
/// It is both a contender and the result that the others are held to.
void run_plain_loop(const Problem& problem);

}  // namespace tk::bench

#pragma once

#include <span>

#include "passes/problem.hpp"

namespace tk::passes {

/// One coordinate of a tuple: the size of its axis, and what a step along it adds to the key.
struct Coordinate {
  int64_t size;
  int64_t weight;
};

/// Replaces an index of tuples with one key per update, which is `origin` plus the weighted coordinates, or -1 if
/// any of them is out of range. `tuples` walks the updates in order.
Outcome linearize_index(Problem& problem, Context& context, const Axes& tuples, Keys first_tuple, bool must_check,
                        std::span<const Coordinate> coordinates, int64_t origin);

}  // namespace tk::passes

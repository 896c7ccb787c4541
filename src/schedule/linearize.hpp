#pragma once

#include <span>

#include "schedule/work.hpp"

namespace tk::schedule {

/// One coordinate of a tuple: the size of its axis, and what a step along it adds to the key.
struct Coordinate {
  int64_t size;
  int64_t weight;
};

/// Replaces an index of tuples with one key per update, which is `origin` plus the weighted coordinates, or a stray if
/// any of them is one. `tuples` walks the updates in order, and coordinates lie `coordinate_stride` bytes apart.
Outcome linearize_index(Work& work, Context& context, const Axes& tuples, int64_t coordinate_stride,
                        std::span<const Coordinate> coordinates, int64_t origin);

}  // namespace tk::schedule

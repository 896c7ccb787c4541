// The loops whose output is written in order: copy, fill and gather.
#pragma once

#include <cstddef>

#include "schedule/work.hpp"

namespace tk::schedule {

/// Over `axes`, `self` strides through `dst` and `src` through `src`. With strides of 0 it is a fill. It cannot fail.
void copy(std::byte* dst, const std::byte* src, int64_t element_bytes, Axes& axes, const Threads& threads);

Outcome gather(Work& work, Context& context);

}  // namespace tk::schedule

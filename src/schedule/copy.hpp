// The loops whose output is written in order: copy, fill and gather.
#pragma once

#include <cstddef>

#include "dispatch/dispatch.hpp"
#include "schedule/work.hpp"

namespace tk::schedule {

/// Over `axes`, `self` strides through `dst` and `src` through `src`. With strides of 0 it is a fill. It cannot fail.
void copy(std::byte* dst, const std::byte* src, int64_t element_bytes, Axes& axes, const Threads& threads);

void copy_long_line(std::byte* dst, const std::byte* src, int64_t element_bytes, const Axis& line,
                    const Threads& threads);

/// `copy` over one axis.
inline void copy_line(std::byte* dst, const std::byte* src, int64_t element_bytes, const Axis& line,
                      const Threads& threads) {
  constexpr int64_t short_line_bytes = 1024;  // up to here, asking how to copy would take about as long as copying
  if (line.extent * element_bytes > short_line_bytes) return copy_long_line(dst, src, element_bytes, line, threads);
  dispatch::mover(element_bytes).copy_row(dst, line.self, src, line.src, line.extent);
}

Outcome gather(Work& work, Context& context);

}  // namespace tk::schedule

// Copies and fills, which have no index and so leave nothing to plan but the order of the axes.
#pragma once

#include <cstddef>

#include "dispatch/dispatch.hpp"
#include "passes/axes.hpp"
#include "runtime/threads.hpp"
#include "runtime/trace.hpp"

namespace tk::passes {

/// Over `axes`, the target's strides step through `to` and the values' through `from`. With strides of 0 it is a fill.
/// It cannot fail. Where it is the whole of a call, `name` is the operator's, for the trace.
void copy(std::byte* to, const std::byte* from, int64_t element_bytes, Axes& axes, const Threads& threads,
          const char* name = nullptr);

/// `copy` of contiguous elements from one that is repeated.
inline void fill_line(std::byte* to, const std::byte* element, int64_t element_bytes, int64_t count,
                      const Threads& threads) {
  constexpr int64_t short_line_bytes = 1024;  // up to here, asking how to fill would take about as long as filling
  if (count * element_bytes <= short_line_bytes && !tracing())
    return dispatch::copy_kernels().copy_line[dispatch::width_number(element_bytes)](to, element_bytes, element, 0,
                                                                                     count);
  Axes axes;
  axes.push_back({count, {element_bytes}});
  copy(to, element, element_bytes, axes, threads, "fill");
}

}  // namespace tk::passes

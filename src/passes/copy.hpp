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

/// The same for `count` contiguous elements, from as many or, with a stride of 0, from one.
inline void copy_line(std::byte* to, const std::byte* from, int64_t from_stride, int64_t element_bytes, int64_t count,
                      const Threads& threads, const char* name) {
  constexpr int64_t short_line_bytes = 16 << 10;  // too few for a second task, or to go around the caches
  if (count * element_bytes <= short_line_bytes && !tracing())
    return dispatch::copy_kernels().copy_line[dispatch::width_number(element_bytes)](to, element_bytes, from,
                                                                                     from_stride, count);
  Axes axes;
  axes.push_back(make_axis(count, {.target = element_bytes, .values = from_stride}));
  copy(to, from, element_bytes, axes, threads, name);
}

}  // namespace tk::passes

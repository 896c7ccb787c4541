// Writing where a mask says. There is no index, and so nothing to plan but the order of the axes.
#pragma once

#include <cstddef>

#include "passes/axes.hpp"
#include "runtime/threads.hpp"

namespace tk::passes {

/// Over `axes`, which are innermost first, the target's strides step through `self` and the index's through `mask`.
struct Masked {
  std::byte* self;
  std::byte* mask;
  int64_t element_bytes;
  Axes axes;
};

/// Sets the marked elements to `element`. It cannot fail.
void fill_marked(Masked& masked, const std::byte* element, const Threads& threads);

/// Gives the marked elements, in order, the first elements of `src`, through which the values' strides step over
/// `src_axes`. Returns how many are marked, and writes nothing if that is more than `src_elements`. `conversion`
/// is null if `src` has the dtype of `self`.
int64_t scatter_marked(Masked& masked, std::byte* src, Axes& src_axes, int64_t src_elements,
                       const kernels::Conversion* conversion, const Threads& threads);

}  // namespace tk::passes

// Where a call reads an input: in place, or in a copy.
#pragma once

#include <cstddef>

#include "ops/checks.hpp"
#include "runtime/arithmetic.hpp"
#include "runtime/context.hpp"

namespace tk::ops {

struct Layout {
  /// In place.
  explicit Layout(const Tensor& input);

  /// Moves to a row-major copy in scratch, which has a broadcast element once, except on the axes in `dense`. Returns
  /// false if there is no memory.
  [[nodiscard]] bool copy(runtime::Context& context, runtime::Range dense = {0, 0});
  /// The same if the input shares memory with `output`.
  [[nodiscard]] bool keep_apart(const Tensor& output, runtime::Context& context) {
    return !tensor.span.meets(output.span) || copy(context);
  }

  const Tensor& tensor;
  std::byte* data;
  Dims strides;  ///< in bytes, and one at least
};

}  // namespace tk::ops

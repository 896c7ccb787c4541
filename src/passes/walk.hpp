// The one walk over groups, which reductions, dot products and the softmax share. It cuts the groups into windows, and
// runs the loops of a kernel on each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>

#include "kernels/grouped/window.hpp"
#include "passes/groups.hpp"

namespace tk::passes {

using kernels::GroupOperands;

/// How far ahead to ask for rows that are in the shared cache, and for those that may be in none. On Zen 3 the longer
/// distance loses 6% on the former.
inline constexpr int64_t near_rows_ahead = 16;
inline constexpr int64_t far_rows_ahead = 32;

struct Walk {
  kernels::ChooseLoop choose_loop = nullptr;
  int64_t element_bytes = 0;                        ///< of `by_source`
  const kernels::Conversion* conversion = nullptr;  ///< from that to the loops' dtype, if it has another
  GroupOperands operands;
  bool writes_empty_groups = false;
  int64_t rows_ahead = 0;  ///< at most; 0 for no prefetches

  /// Whether the planes lie within the rows, as attention heads do, and so share their cache lines and pages.
  [[nodiscard]] bool has_inner_planes() const {
    return std::abs(operands.by_source.plane) < std::abs(operands.by_source.row);
  }
};

/// Where an Axis keeps its strides for the tensors of a walk. They need no index, and `by_update` takes its place.
namespace role {
inline constexpr op::Operand by_destination = op::target;
inline constexpr op::Operand by_source = op::values;
inline constexpr op::Operand by_update = op::index;
inline constexpr op::Operand arg = op::arg;
}  // namespace role

void set_strides(GroupOperands& operands, int64_t kernels::Strided::*stride, const Axis& axis);

/// The walk that reduces a tile of a problem.
Walk walk_of(const Problem& problem, const Block& tile, const kernels::Hints& hints);

/// Keeps some of the planes and columns.
void narrow(GroupOperands& operands, Range planes, Range columns);

/// Walks the groups that have the numbers `part`. They need `ends`, and the first starts at update `first`.
void walk_groups(const Walk& walk, const Groups& groups, Range part, int64_t first);

}  // namespace tk::passes

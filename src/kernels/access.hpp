// Addressing grids. Every kernel starts from this, which also brings the keys and the vectors.
#pragma once

#include <cstdint>

#include "kernels/intrinsics.hpp"
#include "kernels/keys.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// std::min is an inline function that the host may share.
constexpr int64_t lesser(int64_t a, int64_t b) { return b < a ? b : a; }

template <class Byte>
[[gnu::always_inline]] inline Byte* at(const Grid<Byte>& grid, int64_t row, int64_t column = 0) {
  return grid.data + (row * grid.row + column * grid.column);
}

/// Whether updates with a key for each element are best taken column by column. Columns are independent of each other,
/// so either order is the serial one.
inline bool runs_down(const Updates& updates) {
  return updates.width == 1 ||
         (updates.count > 1 && __builtin_llabs(updates.keys.row) < __builtin_llabs(updates.keys.column));
}

}  // namespace tk::kernels::TK_ISA

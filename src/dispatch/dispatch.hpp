// From dtype, reduction and instruction set to a kernel.
#pragma once

#include <bit>
#include <cstddef>

#include <tk/dtype.hpp>
#include <tk/reduce.hpp>

#include "kernels/table.hpp"

namespace tk::dispatch {

/// The kernels of the best instruction set that the build, the CPU and TK_ISA all allow.
const kernels::Table& best_table() noexcept;

inline const kernels::Table& table() noexcept {
  static const kernels::Table& chosen = best_table();
  return chosen;
}

/// Null if `dtype` lacks the reduction. Both must be values of their enums.
inline const kernels::Kernel* reducer(DType dtype, Reduce reduce, bool with_arg) noexcept {
  const kernels::Reductions& reductions = table().reductions[static_cast<int>(dtype)];
  return (with_arg ? reductions.with_arg : reductions.plain)[static_cast<int>(reduce)];
}

inline const kernels::Mover& mover(std::size_t element_bytes) noexcept {
  return table().movers[std::countr_zero(element_bytes)];
}

}  // namespace tk::dispatch

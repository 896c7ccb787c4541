// From dtype, reduction and instruction set to a kernel.
#pragma once

#include <cstddef>

#include <tk/dtype.hpp>
#include <tk/reduce.hpp>

#include "kernels/table.hpp"

namespace tk::dispatch {

/// The kernels of the best instruction set that the build, the CPU and TK_ISA all allow.
const kernels::Table& table() noexcept;

/// Null if `dtype` lacks the reduction. Both must be values of their enums.
const kernels::Kernel* reducer(DType dtype, Reduce reduce, bool with_arg) noexcept;

const kernels::Mover& mover(std::size_t element_bytes) noexcept;

}  // namespace tk::dispatch

#pragma once

#include "kernels/tables.hpp"

namespace tk::test {

/// The L2 norm of float32, accumulated in float32 and in float64.
extern const kernels::Kernel l2_norm_in_float;
extern const kernels::Kernel l2_norm_in_double;

}  // namespace tk::test

// The reductions of float32, float64 and the complex numbers made of them.
#include "kernels/assemble.hpp"

namespace tk::kernels::TK_ISA {

constinit const Reductions float32_reductions = real_reductions<11, float>();
constinit const Reductions float64_reductions = real_reductions<12, double>();
constinit const Reductions complex64_reductions = complex_reductions<13, float>();
constinit const Reductions complex128_reductions = complex_reductions<14, double>();

}  // namespace tk::kernels::TK_ISA

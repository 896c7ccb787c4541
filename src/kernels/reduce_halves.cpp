// The reductions of the 16-bit floats.
#include "kernels/assemble.hpp"

namespace tk::kernels::TK_ISA {

constinit const Reductions float16_reductions = real_reductions<9, Float16>();
constinit const Reductions bfloat16_reductions = real_reductions<10, BFloat16>();

}  // namespace tk::kernels::TK_ISA

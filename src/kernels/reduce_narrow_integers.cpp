// The reductions of bool, and of integers of 8 and 16 bits.
#include "kernels/assemble.hpp"

namespace tk::kernels::TK_ISA {

constinit const Reductions boolean_reductions = logical_reductions<0, std::uint8_t>();
constinit const Reductions int8_reductions = real_reductions<1, std::int8_t, std::uint8_t>();
constinit const Reductions int16_reductions = real_reductions<2, std::int16_t, std::uint16_t>();
constinit const Reductions uint8_reductions = real_reductions<5, std::uint8_t>();
constinit const Reductions uint16_reductions = real_reductions<6, std::uint16_t>();

}  // namespace tk::kernels::TK_ISA

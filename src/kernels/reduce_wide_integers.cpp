// The reductions of integers of 32 and 64 bits.
#include "kernels/assemble.hpp"

namespace tk::kernels::TK_ISA {

constinit const Reductions int32_reductions = real_reductions<3, std::int32_t, std::uint32_t>();
constinit const Reductions int64_reductions = real_reductions<4, std::int64_t, std::uint64_t>();
constinit const Reductions uint32_reductions = real_reductions<7, std::uint32_t>();
constinit const Reductions uint64_reductions = real_reductions<8, std::uint64_t>();

}  // namespace tk::kernels::TK_ISA

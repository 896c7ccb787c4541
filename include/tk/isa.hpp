#pragma once

#include <tk/export.h>
#include <tk/version.h>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// The instruction set that the kernels run on: "baseline", "avx2" or "avx512". The environment variable TK_ISA,
/// read once, caps it.
TK_API const char* isa() noexcept;

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#pragma once

#include <tk/export.h>

namespace tk {

/// The instruction set that the kernels run on: "baseline", "avx2" or "avx512". The environment variable TK_ISA,
/// read once, caps it.
TK_API const char* isa() noexcept;

}  // namespace tk

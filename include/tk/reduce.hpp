#pragma once

#include <cstdint>

#include <tk/version.h>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// How the updates that reach one destination are combined.
enum class Reduce : std::int32_t { sum, prod, mean, amax, amin };

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#pragma once

#include <cstdint>

namespace tk {

/// How the updates that reach one destination are combined.
enum class Reduce : std::int32_t { sum, prod, mean, amax, amin };

}  // namespace tk

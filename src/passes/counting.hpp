#pragma once

#include <array>
#include <cstdint>
#include <numeric>

namespace tk::passes {

/// 0, 1, 2 and so on.
template <class T, std::int64_t count>
inline constexpr auto counting = [] {
  std::array<T, count> numbers{};
  std::iota(numbers.begin(), numbers.end(), T{0});
  return numbers;
}();

/// One table serves all lists of positions, of which those of a window and its look-ahead are the longest.
inline constexpr std::int64_t most_positions = 2560;
inline const std::int32_t* plain_positions() { return counting<std::int32_t, most_positions>.data(); }

}  // namespace tk::passes

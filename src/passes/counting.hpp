#pragma once

#include <array>
#include <cstdint>
#include <numeric>

namespace tk::passes {

/// 0, 1, 2 and so on. It is a function because GCC would export a variable template from a host.
template <class T, std::int64_t count>
constexpr std::array<T, count> counting() {
  std::array<T, count> numbers{};
  std::iota(numbers.begin(), numbers.end(), T{0});
  return numbers;
}

/// One table serves all lists of positions, of which those of a window and its look-ahead are the longest.
inline constexpr std::int64_t most_positions = 2560;
inline constexpr auto all_positions = counting<std::int32_t, most_positions>();
inline const std::int32_t* plain_positions() { return all_positions.data(); }

}  // namespace tk::passes

#include "passes/axes.hpp"

#include <algorithm>
#include <utility>

namespace tk::passes {

[[gnu::flatten]] void Axes::simplify() {
  // An insertion sort, as there are seldom more than three. Axes that come innermost first mostly stay.
  std::uint64_t spreads[max_rank];
  int kept = 0;
  for (int next = 0; next < size_; ++next) {
    if (axes_[next].extent == 1) continue;
    const std::uint64_t own = spread(axes_[next]);
    int place = kept++;
    if (place != next) axes_[place] = axes_[next];
    for (; place > 0 && own < spreads[place - 1]; --place) {
      std::swap(axes_[place], axes_[place - 1]);
      spreads[place] = spreads[place - 1];
    }
    spreads[place] = own;
  }
  size_ = kept;
  merge_neighbours();
}

void Axes::merge_neighbours() {
  const int count = std::exchange(size_, std::min(size_, 1));
  for (int next = 1; next < count; ++next) {
    if (continues(axes_[size_ - 1], axes_[next])) {
      axes_[size_ - 1].extent *= axes_[next].extent;
    } else {
      if (size_ != next) axes_[size_] = axes_[next];
      ++size_;
    }
  }
}

}  // namespace tk::passes

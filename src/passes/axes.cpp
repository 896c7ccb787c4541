#include "passes/axes.hpp"

#include <algorithm>
#include <utility>

namespace tk::passes {

Axis Axes::take(const Axis* axis) {
  if (axis == end()) return unit_axis;
  const Axis taken = *axis;
  --size_;
  for (auto place = axis - axes_; place < size_; ++place) axes_[place] = axes_[place + 1];
  return taken;
}

void Axes::simplify() {
  // An insertion sort, as there are seldom more than three. Each axis moves only toward the front.
  int kept = 0;
  for (int next = 0; next < size_; ++next) {
    const Axis axis = axes_[next];
    if (axis.extent == 1) continue;
    int place = kept++;
    for (; place > 0 && spread(axis) <= spread(axes_[place - 1]); --place) axes_[place] = axes_[place - 1];
    axes_[place] = axis;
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
      axes_[size_++] = axes_[next];
    }
  }
}

}  // namespace tk::passes

// The axes of a loop nest over several tensors at once.
#pragma once

#include <algorithm>
#include <cstdint>

#include <tk/dims.hpp>

#include "schedule/arithmetic.hpp"

namespace tk::schedule {

/// An extent, and each tensor's stride along it in bytes. No default values: an array of them must cost nothing.
struct Axis {
  int64_t extent;
  int64_t self;
  int64_t index;
  int64_t src;
  int64_t arg;
};

inline constexpr Axis unit_axis{1, 0, 0, 0, 0};

/// Picks one tensor's stride from an Axis.
using Operand = int64_t Axis::*;

class Axes {
 public:
  Axes() {}  // NOLINT(modernize-use-equals-default,cppcoreguidelines-pro-type-member-init): leaves the unused alone
  Axes(const Axes& other) { *this = other; }  // NOLINT(cppcoreguidelines-pro-type-member-init)
  Axes& operator=(const Axes& other) {
    if (this != &other) size_ = static_cast<int>(std::copy(other.begin(), other.end(), axes_) - axes_);
    return *this;
  }
  ~Axes() = default;

  void push_back(const Axis& axis) { axes_[size_++] = axis; }

  /// Takes one out, and gives `unit_axis` if there is none at that place.
  Axis take(const Axis* axis);

  /// Makes one axis of neighbours that every tensor steps through evenly. The order of the visits stays.
  void merge_neighbours();

  /// Drops axes of extent 1, puts those with the shortest strides first, and merges. The order of the visits changes.
  void simplify();

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  Axis* begin() { return axes_; }
  Axis* end() { return axes_ + size_; }
  [[nodiscard]] const Axis* begin() const { return axes_; }
  [[nodiscard]] const Axis* end() const { return axes_ + size_; }

  [[nodiscard]] int64_t positions() const {
    int64_t count = 1;
    for (const Axis& axis : *this) count *= axis.extent;
    return count;
  }

  /// The offsets of position number `position`, the first axis running fastest; `extent` means nothing in them.
  [[nodiscard]] Axis offsets(int64_t position) const {
    Axis sum = unit_axis;
    for (const Axis& axis : *this) {
      int64_t step = position;
      if (&axis + 1 != end()) {
        step = position % axis.extent;
        position /= axis.extent;
      }
      sum = {1, sum.self + step * axis.self, sum.index + step * axis.index, sum.src + step * axis.src,
             sum.arg + step * axis.arg};
    }
    return sum;
  }

 private:
  int size_ = 0;
  Axis axes_[max_rank + 1];  // a complex number's components may be one more
};

/// How far apart in memory the steps of an axis are, all tensors taken together.
inline std::uint64_t spread(const Axis& axis) {
  const auto length = [](int64_t stride) { return static_cast<std::uint64_t>(stride < 0 ? -stride : stride); };
  return length(axis.self) + length(axis.index) + length(axis.src);
}

/// Cuts `range`, counted through lines of `length` laid end to end, at the ends of lines: visit(line, part of it).
template <class Visit>
void for_each_line(Range range, int64_t length, Visit visit) {
  int64_t line = range.begin == 0 ? 0 : range.begin / length;
  for (int64_t start = line * length; std::max(start, range.begin) < range.end; start += length, ++line) {
    visit(line, Range{std::max(range.begin - start, int64_t{0}), std::min(range.end - start, length)});
  }
}

}  // namespace tk::schedule

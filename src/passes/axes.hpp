// The axes of a loop nest over several tensors at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include <tk/dims.hpp>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "runtime/arithmetic.hpp"

namespace tk::passes {

namespace op = kernels::op;
using kernels::Axis;
using kernels::unit_axis;
using namespace runtime;

/// An axis by the names of its operands: `make_axis(rows, {.target = 4, .values = 8})`.
struct Strides {
  int64_t target = 0;
  int64_t index = 0;
  int64_t values = 0;
};
inline Axis make_axis(int64_t extent, Strides strides) {
  static_assert(op::target == 0 && op::index == 1 && op::values == 2);
  return {extent, {strides.target, strides.index, strides.values}};
}

/// What the operands' addresses have added to them at some position.
using Offsets = std::array<int64_t, op::operand_count>;

/// Whether every operand steps evenly from the end of `inner` into `outer`.
inline bool continues(const Axis& inner, const Axis& outer) {
  for (int operand = 0; operand < op::operand_count; ++operand) {
    int64_t reach = 0;
    if (compiler::multiply_overflows(inner.stride[operand], inner.extent, reach) || reach != outer.stride[operand])
      return false;
  }
  return true;
}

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

  /// The same, for an axis whose fields the caller then sets one by one. Copying one that has just been written that
  /// way stalls, as a wide load cannot take its bytes from several stores.
  Axis& append() { return axes_[size_++]; }

  /// Takes one out, and gives `unit_axis` if there is none at that place.
  Axis take(const Axis* axis) {
    if (axis == end()) return unit_axis;
    const Axis taken = *axis;
    remove(axis);
    return taken;
  }

  void remove(const Axis* axis) {
    --size_;
    for (auto place = axis - axes_; place < size_; ++place) {
      axes_[place] = axes_[place + 1];
      compiler::keep_branches_apart();  // or this becomes a call of memmove, for an axis or two
    }
  }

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

  /// Of position number `position`, the first axis running fastest.
  [[nodiscard]] Offsets offsets(int64_t position) const {
    Offsets sum{};
    for (const Axis& axis : *this) {
      const bool last = &axis + 1 == end();
      const int64_t step = last ? position : position % axis.extent;
      position = last ? 0 : position / axis.extent;
      for (int operand = 0; operand < op::operand_count; ++operand) sum[operand] += step * axis.stride[operand];
    }
    return sum;
  }

 private:
  int size_ = 0;
  Axis axes_[max_rank];
};

/// How far apart in memory the steps of an axis are, for the target, the index and the values together.
inline std::uint64_t spread(const Axis& axis) {
  const auto length = [&](op::Operand operand) { return static_cast<std::uint64_t>(std::abs(axis.stride[operand])); };
  return length(op::target) + length(op::index) + length(op::values);
}

}  // namespace tk::passes

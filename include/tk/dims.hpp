#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <utility>

#include <tk/version.h>

namespace tk {
inline namespace TK_KERNELS_ABI {

inline constexpr int max_rank = 16;

/// A shape or its strides, held inline: `{rows, 128}`, or any range of integers.
class Dims {
 public:
  template <class... Integers, std::enable_if_t<(std::is_integral_v<Integers> && ...), int> = 0>
  Dims(Integers... values) noexcept {
    (push_back(static_cast<std::int64_t>(values)), ...);
  }

  template <class Range, class Value = std::decay_t<decltype(*std::begin(std::declval<const Range&>()))>,
            std::enable_if_t<std::is_integral_v<Value>, int> = 0>
  Dims(const Range& values) noexcept {
    for (const auto value : values) push_back(static_cast<std::int64_t>(value));
  }

  // Copies touch the values in use and no more, which a 64-element call would feel.
  Dims(const Dims& other) noexcept { *this = other; }
  Dims& operator=(const Dims& other) noexcept {
    if (this == &other) return *this;
    size_ = other.size_;
    for (int axis = 0; axis < other.stored(); ++axis) values_[axis] = other.values_[axis];
    return *this;
  }
  ~Dims() = default;

  /// Values past `max_rank` are counted but not kept, and every operator refuses such a shape.
  void push_back(std::int64_t value) noexcept {
    if (size_ < max_rank) values_[size_] = value;
    ++size_;
  }

  [[nodiscard]] int size() const noexcept { return size_; }
  std::int64_t operator[](int axis) const noexcept { return values_[axis]; }
  std::int64_t& operator[](int axis) noexcept { return values_[axis]; }
  [[nodiscard]] const std::int64_t* begin() const noexcept { return values_; }
  [[nodiscard]] const std::int64_t* end() const noexcept { return values_ + stored(); }

  friend bool operator==(const Dims& a, const Dims& b) noexcept {
    bool equal = a.size_ == b.size_;
    for (int axis = 0; equal && axis < a.stored(); ++axis) equal = a[axis] == b[axis];
    return equal;
  }
  friend bool operator!=(const Dims& a, const Dims& b) noexcept { return !(a == b); }

  /// For tk's own code, which then sets each value; not part of the API.
  friend void set_size(Dims& dims, int size) noexcept { dims.size_ = size; }

 private:
  [[nodiscard]] int stored() const noexcept { return size_ < max_rank ? size_ : max_rank; }

  int size_ = 0;
  std::int64_t values_[max_rank];
};

}  // namespace TK_KERNELS_ABI
}  // namespace tk

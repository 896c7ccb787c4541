#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>
#include <string>
#include <vector>

#include <tk/tensor_view.hpp>

#include "support/element.hpp"
#include "support/system.hpp"

namespace tk::test {

/// Extents, strides or coordinates, with a signed subscript like the axes that index it.
struct Shape : std::vector<std::int64_t> {
  Shape();
  Shape(std::initializer_list<std::int64_t> values);
  static Shape filled(std::int64_t rank, std::int64_t value);

  [[nodiscard]] std::int64_t rank() const { return static_cast<std::int64_t>(size()); }
  [[nodiscard]] std::int64_t product() const;
  std::int64_t operator[](std::int64_t axis) const { return data()[axis]; }
  std::int64_t& operator[](std::int64_t axis) { return data()[axis]; }

  [[nodiscard]] Shape with(std::int64_t axis, std::int64_t value) const;
  /// The axes in [first, last).
  [[nodiscard]] Shape slice(std::int64_t first, std::int64_t last) const;
  [[nodiscard]] Shape followed_by(const Shape& tail) const;
};

/// Calls `visit` with each position in `shape`, in row-major order.
void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit);

/// Exactly `size` bytes of value 1, which is valid in every dtype, on a 64-byte boundary.
Memory heap_memory(std::int64_t size);

/// A view that keeps its memory alive. Copies share the elements.
struct Tensor {
  DType dtype = DType::float32;
  Shape shape = {};
  Shape strides = {};
  std::byte* data = nullptr;
  Memory memory = {};

  [[nodiscard]] std::int64_t rank() const { return shape.rank(); }
  [[nodiscard]] bool empty() const;
  [[nodiscard]] std::byte* at(const Shape& position) const;
  [[nodiscard]] TensorView view() const;

  /// The same memory seen another way, starting `offset` elements from `data`.
  [[nodiscard]] Tensor as_strided(const Shape& new_shape, const Shape& new_strides, std::int64_t offset = 0) const;
  /// Repeats each axis of size 1.
  [[nodiscard]] Tensor broadcast_to(const Shape& new_shape) const;
  /// The same shape and strides with their lowest element `offset` bytes into `target`, whose bytes stay as they are.
  [[nodiscard]] Tensor placed_in(const Memory& target, std::int64_t offset) const;

  /// The address of the lowest element, and the bytes from there to the end of the highest.
  [[nodiscard]] std::byte* lowest() const;
  [[nodiscard]] std::int64_t footprint() const;
};

Shape row_major_strides(const Shape& shape);

/// A tensor in `heap_memory` of its own, with `margin` unused components on either side.
Tensor allocate(DType dtype, const Shape& shape, const Shape& strides, std::int64_t margin = 0);

using Numbers = std::initializer_list<Number>;

/// A row-major tensor of `values`, which repeat if they are too few.
Tensor tensor(DType dtype, const Shape& shape, Numbers values);
/// Rank 1.
Tensor tensor(DType dtype, Numbers values);
/// Of float32, with the values 1 to 6.
inline Tensor two_by_three() { return tensor(f32, {2, 3}, {1, 2, 3, 4, 5, 6}); }
/// Rank 0.
Tensor scalar(DType dtype, Number value);

/// Copies the elements of `from`, which has the shape and dtype of `to` and lies apart from it.
void assign(const Tensor& to, const Tensor& from);

/// "[2, 3]"
std::string to_string(const Shape& shape);
/// "float32[2, 3] strides [3, 1]"
std::string layout_of(const Tensor& tensor);
/// The elements in row-major order: "1 2.5 nan".
std::string values_of(const Tensor& tensor);

}  // namespace tk::test

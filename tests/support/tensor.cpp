#include "support/tensor.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

namespace tk::test {
namespace {

/// How many bytes the negative strides reach below the first element.
std::int64_t bytes_below(const Tensor& tensor) {
  if (tensor.empty()) return 0;
  std::int64_t elements = 0;
  for (std::int64_t axis = 0; axis < tensor.rank(); ++axis) {
    elements -= (tensor.shape[axis] - 1) * std::min<std::int64_t>(tensor.strides[axis], 0);
  }
  return elements * width_of(tensor.dtype);
}

}  // namespace

Shape::Shape() = default;
Shape::Shape(std::initializer_list<std::int64_t> values) : vector(values) {}

Shape Shape::filled(std::int64_t rank, std::int64_t value) {
  Shape result;
  result.assign(static_cast<std::size_t>(rank), value);
  return result;
}

std::int64_t Shape::product() const {
  std::int64_t result = 1;
  for (const std::int64_t extent : *this) result *= extent;
  return result;
}

Shape Shape::with(std::int64_t axis, std::int64_t value) const {
  Shape result = *this;
  result[axis] = value;
  return result;
}

Shape Shape::slice(std::int64_t first, std::int64_t last) const {
  Shape result;
  result.assign(begin() + first, begin() + last);
  return result;
}

Shape Shape::followed_by(const Shape& tail) const {
  Shape result = *this;
  for (const std::int64_t value : tail) result.push_back(value);
  return result;
}

void for_each_position(const Shape& shape, const std::function<void(const Shape&)>& visit) {
  if (std::count(shape.begin(), shape.end(), 0) > 0) return;
  Shape position = Shape::filled(shape.rank(), 0);
  for (std::int64_t axis = 0; axis >= 0;) {
    visit(position);
    for (axis = shape.rank() - 1; axis >= 0 && ++position[axis] == shape[axis]; --axis) position[axis] = 0;
  }
}

Memory heap_memory(std::int64_t size) {
  constexpr std::align_val_t line{64};
  auto* const block = static_cast<std::byte*>(::operator new(static_cast<std::size_t>(size), line));
  std::fill_n(block, size, std::byte{1});
  return {{block, [](std::byte* freed) { ::operator delete(freed, line); }}, size};
}

bool Tensor::empty() const { return std::count(shape.begin(), shape.end(), 0) > 0; }

std::byte* Tensor::at(const Shape& position) const {
  std::int64_t offset = 0;
  for (std::int64_t axis = 0; axis < rank(); ++axis) offset += position[axis] * strides[axis];
  return data + offset * width_of(dtype);
}

TensorView Tensor::view() const { return {data, dtype, shape, strides}; }

Tensor Tensor::as_strided(const Shape& new_shape, const Shape& new_strides, std::int64_t offset) const {
  return {dtype, new_shape, new_strides, data + offset * width_of(dtype), memory};
}

Tensor Tensor::broadcast_to(const Shape& new_shape) const {
  Tensor result = as_strided(new_shape, strides);
  for (std::int64_t axis = 0; axis < rank(); ++axis) {
    if (shape[axis] != new_shape[axis]) result.strides[axis] = 0;
  }
  return result;
}

Tensor Tensor::placed_in(const Memory& target, std::int64_t offset) const {
  return {dtype, shape, strides, target.block.get() + offset + bytes_below(*this), target};
}

std::byte* Tensor::lowest() const { return data - bytes_below(*this); }

std::int64_t Tensor::footprint() const {
  if (empty()) return 0;
  std::int64_t elements = 1;
  for (std::int64_t axis = 0; axis < rank(); ++axis) elements += std::abs((shape[axis] - 1) * strides[axis]);
  return elements * width_of(dtype);
}

Shape row_major_strides(const Shape& shape) {
  Shape strides = Shape::filled(shape.rank(), 1);
  for (std::int64_t axis = shape.rank() - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

Tensor allocate(DType dtype, const Shape& shape, const Shape& strides, std::int64_t margin) {
  const Tensor layout{dtype, shape, strides};
  const std::int64_t margin_bytes = margin * width_of(component_of(dtype));
  return layout.placed_in(heap_memory(layout.footprint() + 2 * margin_bytes), margin_bytes);
}

Tensor tensor(DType dtype, const Shape& shape, Numbers values) {
  Tensor result = allocate(dtype, shape, row_major_strides(shape));
  std::size_t next = 0;
  for_each_position(shape, [&](const Shape& position) {
    store(dtype, result.at(position), std::data(values)[next++ % values.size()]);
  });
  return result;
}

Tensor tensor(DType dtype, Numbers values) { return tensor(dtype, {std::ssize(values)}, values); }

Tensor scalar(DType dtype, Number value) { return tensor(dtype, Shape(), {value}); }

void assign(const Tensor& to, const Tensor& from) {
  for_each_position(to.shape,
                    [&](const Shape& position) { std::memcpy(to.at(position), from.at(position), size_of(to.dtype)); });
}

std::string to_string(const Shape& shape) {
  std::string text = "[";
  for (const std::int64_t value : shape) text.append(text.size() > 1 ? ", " : "").append(std::to_string(value));
  return text + "]";
}

std::string layout_of(const Tensor& tensor) {
  return name_of(tensor.dtype) + to_string(tensor.shape) + " strides " + to_string(tensor.strides);
}

std::string values_of(const Tensor& tensor) {
  std::string text;
  for_each_position(tensor.shape, [&](const Shape& position) {
    text.append(text.empty() ? "" : " ").append(to_string(load(tensor.dtype, tensor.at(position))));
  });
  return text;
}

}  // namespace tk::test

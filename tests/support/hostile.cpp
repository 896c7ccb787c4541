#include "support/hostile.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

namespace tk::test {
namespace {

/// Where each of `count` updates goes, as a fraction of the destinations.
std::vector<double> fractions(Course course, std::int64_t count, Random& random) {
  std::vector<double> line;
  for (std::int64_t i = 0; i < count; ++i) {
    const double rising = static_cast<double>(i) / static_cast<double>(count);
    const std::int64_t left_in_eights = (count - 1 - i) / 8 * 8;
    const double falling = static_cast<double>(left_in_eights) / static_cast<double>(count);
    const double hot = random.one_in(20) ? random.unit() : 0.5;
    line.push_back(course == Course::random   ? random.unit()
                   : course == Course::padded ? (i % 2 == 0 ? 1 : random.unit())
                   : course == Course::local  ? falling
                   : course == Course::hot    ? hot
                                              : rising);
  }
  // A sample does not see the second key.
  if (course == Course::sorted_but_one && count > 1) line[1] = line.back();
  return line;
}

/// Without its broadcast axes.
Shape stored_shape(const Tensor& tensor) {
  Shape shape = tensor.shape;
  for (std::int64_t axis = 0; axis < shape.rank(); ++axis) {
    if (tensor.strides[axis] == 0) shape[axis] = std::min<std::int64_t>(shape[axis], 1);
  }
  return shape;
}

/// One coordinate of the tuples, for each indexed axis.
std::vector<Tensor> coordinates_of(const Call& call) {
  if (!takes_tuples(call.op)) return indices_of(call);
  const Tensor& tuples = call.index;
  const std::int64_t last = tuples.rank() - 1;
  std::vector<Tensor> coordinates;
  for (std::int64_t k = 0; k < tuples.shape[last]; ++k)
    coordinates.push_back(tuples.as_strided(tuples.shape.slice(0, last), tuples.strides.slice(0, last),
                                            k == 0 ? 0 : k * tuples.strides[last]));
  return coordinates;
}

bool has_key_per_element(Op op) { return takes_dim(op) && !takes_slices(op) && !takes_index_list(op); }

}  // namespace

bool stores_keys_across(const Call& call) {
  return has_key_per_element(call.op) && stored_shape(call.index).with(call.dim, 1).product() > 1;
}

void rewrite_index(const Call& call, Course course, Across across, Random& random) {
  if (!takes_index(call.op) || call.index.empty()) return;
  if (course == Course::padded && call.policy != IndexPolicy::drop && call.policy != IndexPolicy::wrap_or_drop) return;
  const Shape& sizes = (gathers(call.op) ? call.src : call.self).shape;
  const auto put = [](const Tensor& index, std::byte* at, double fraction, std::int64_t size) {
    const double scaled = fraction * static_cast<double>(size);
    store_integer(index.dtype, at, static_cast<std::int64_t>(scaled));
    return scaled - std::floor(scaled);
  };

  if (has_key_per_element(call.op)) {
    const Tensor& index = call.index;
    const Shape stored = stored_shape(index);
    std::vector<double> line = fractions(course, stored[call.dim], random);
    const std::int64_t step = stored[call.dim] > 1 ? index.strides[call.dim] * width_of(index.dtype) : 0;
    std::byte* last_line = nullptr;
    for_each_position(stored.with(call.dim, 1), [&](const Shape& position) {
      if (across == Across::varied) line = fractions(Course::random, stored[call.dim], random);
      last_line = index.at(position);
      for (std::int64_t i = 0; i < std::ssize(line); ++i)
        put(index, last_line + i * step, line[static_cast<std::size_t>(i)], sizes[call.dim]);
    });
    if (across == Across::repeated_but_one && line.size() > 1)
      put(index, last_line + step, std::fmod(line[1] + 0.5, 1), sizes[call.dim]);
    return;
  }

  // Each coordinate takes the next digit of the fraction.
  std::vector<double> line;
  std::int64_t axis = takes_tuples(call.op) ? 0 : call.dim;
  for (const Tensor& coordinate : coordinates_of(call)) {
    if (line.empty()) line = fractions(course, coordinate.shape.product(), random);
    auto next = line.begin();
    for_each_position(coordinate.shape, [&](const Shape& position) {
      *next = put(coordinate, coordinate.at(position), *next, sizes[axis]);
      ++next;
    });
    ++axis;
  }
}

BumpAllocator::BumpAllocator(std::size_t capacity)
    : allocator_{this, &allocate, [](void*, void*, std::size_t, std::size_t) {}},
      memory_(mapped_memory(static_cast<std::int64_t>(capacity) + 1)),
      capacity_(capacity) {}

void* BumpAllocator::allocate(void* context, std::size_t bytes, std::size_t alignment) {
  auto& self = *static_cast<BumpAllocator*>(context);
  void* block = self.memory_.block.get() + 1 + self.used_;
  std::size_t left = self.capacity_ - self.used_;
  if (std::align(alignment, bytes, block, left) == nullptr) {
    self.has_refused_ = true;
    return nullptr;
  }
  self.used_ = self.capacity_ - left + bytes;
  return block;
}

}  // namespace tk::test

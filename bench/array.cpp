#include "array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <random>
#include <type_traits>

#include "element_type.hpp"

namespace tk::bench {
namespace {

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  constexpr std::align_val_t alignment{huge_page};
  // Buffers that all began at a page would compete for the same cache sets.
  constexpr std::size_t cache_line = 64;
  static std::size_t allocations = 0;
  const std::size_t stagger = allocations++ * 13 % 64 * cache_line;

  const std::size_t whole_pages = (stagger + bytes + huge_page - 1) / huge_page * huge_page;
  auto* const block = static_cast<std::byte*>(operator new(whole_pages, alignment));
  madvise(block, whole_pages, MADV_HUGEPAGE);
  return {block + stagger, [=](std::byte*) { operator delete(block, alignment); }};
}

template <class T>
void draw_values(T* values, std::int64_t count, std::uint64_t seed) {
  // Drawing every value would take longer than the timings. A prime period lines up with no row.
  constexpr std::int64_t period = 1'000'003;
  constexpr float scale = std::is_integral_v<T> ? 100 : 1;
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<float> magnitude(0.75F * scale, 1.3F * scale);
  std::generate_n(values, std::min(count, period), [&] {
    const float sign = static_cast<float>(random() % 2) * 2 - 1;
    return static_cast<T>(sign * magnitude(random));
  });
  for (std::int64_t done = period; done < count; done += period) {
    std::copy_n(values, std::min(period, count - done), values + done);
  }
}

}  // namespace

std::int64_t volume(const Dims& shape, int first, int last) {
  std::int64_t product = 1;
  for (int axis = first; axis < std::min(last, shape.size()); ++axis) product *= shape[axis];
  return product;
}

Array::Array(DType dtype, const Shape& shape)
    : memory_(allocate(static_cast<std::size_t>(volume(shape)) * size_of(dtype))),
      capacity_(volume(shape)),
      view_(memory_.get(), dtype, shape) {}

Array Array::restrided(const Shape& shape, const Shape& strides, std::int64_t offset) const {
  const DType dtype = view_.dtype();
  Array other = *this;
  other.view_ =
      TensorView(data<std::byte>() + static_cast<std::size_t>(offset) * size_of(dtype), dtype, shape, strides);
  return other;
}

void Array::randomise(std::uint64_t seed) const {
  with_element_type(view_.dtype(),
                    [&]<class T>(T) { draw_values(reinterpret_cast<T*>(memory_.get()), capacity_, seed); });
}

std::vector<double> Array::sample() const {
  const std::int64_t step = (capacity_ >> 16) | 1;  // odd, so that it meets every column
  std::vector<double> values;
  with_element_type(view_.dtype(), [&]<class T>(T) {
    const T* const elements = reinterpret_cast<const T*>(memory_.get());
    for (std::int64_t i = 0; i < capacity_; i += step) values.push_back(static_cast<double>(elements[i]));
  });
  return values;
}

}  // namespace tk::bench

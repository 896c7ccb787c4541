#include "array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <type_traits>

#include "element_type.hpp"
#include "random.hpp"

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
void draw_values(T* values, std::int64_t count, Random random, float spread) {
  // Drawing every value would take longer than the timings. A prime period lines up with no row.
  constexpr std::int64_t period = 100'003;
  const auto draw = [&] {
    const auto magnitude = static_cast<float>(1 + spread * (2 * random.unit() - 1));
    return magnitude * static_cast<float>(2 * random.below(2) - 1);
  };
  std::generate_n(values, std::min(count, period), [&] {
    if constexpr (is_complex<T>) {
      return T{draw(), draw()};
    } else if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(static_cast<int>(100 * draw()));
    } else {
      return static_cast<T>(draw());
    }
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

Array::Array(DType dtype, const Dims& shape)
    : memory_(allocate(static_cast<std::size_t>(volume(shape)) * size_of(dtype))),
      capacity_(volume(shape)),
      view_(memory_.get(), dtype, shape) {}

Array Array::restrided(const Dims& shape, const Dims& strides, std::int64_t offset) const {
  const DType dtype = view_.dtype();
  Array other = *this;
  other.view_ =
      TensorView(data<std::byte>() + static_cast<std::size_t>(offset) * size_of(dtype), dtype, shape, strides);
  return other;
}

void Array::randomise(std::uint64_t seed, float spread) const {
  with_element_type(view_.dtype(), [&]<class T>(T) {
    draw_values(reinterpret_cast<T*>(memory_.get()), capacity_, Random(seed), spread);
  });
}

Array Array::clone() const {
  Array copy(view_.dtype(), {capacity_});
  std::memcpy(copy.memory_.get(), memory_.get(), bytes());
  return copy;
}

bool Array::equals(const Array& other) const { return std::memcmp(memory_.get(), other.memory_.get(), bytes()) == 0; }

bool Array::is_near(const Array& other) const {
  const double tolerance = view_.dtype() == DType::bfloat16 ? 0.008 : 0.002;  // at least one rounding
  return equals(other) || with_element_type(view_.dtype(), [&]<class T>(T) {
           using Wide = std::conditional_t<is_complex<T>, T, double>;
           const T* const mine = reinterpret_cast<const T*>(memory_.get());
           return std::equal(mine, mine + capacity_, reinterpret_cast<const T*>(other.memory_.get()), [=](T a, T b) {
             return std::abs(static_cast<Wide>(a) - static_cast<Wide>(b)) <=
                    tolerance * (1 + std::abs(static_cast<Wide>(b)));
           });
         });
}

}  // namespace tk::bench

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <tk/tensor_view.hpp>

namespace tk::bench {

using Shape = std::vector<std::int64_t>;

/// The number of elements on the axes from `first` up to `last`, or to the end.
std::int64_t volume(const Dims& shape, int first = 0, int last = max_rank);

/// A tensor that owns its memory, which lies on huge pages and starts at a cache line.
class Array {
 public:
  /// No elements: an argument that the operator does not have.
  Array() = default;
  /// Row-major and uninitialised.
  Array(DType dtype, const Shape& shape);

  /// Another view of the same memory. `offset` and `strides` count elements.
  [[nodiscard]] Array restrided(const Shape& shape, const Shape& strides, std::int64_t offset = 0) const;

  [[nodiscard]] const TensorView& view() const { return view_; }
  [[nodiscard]] std::int64_t size() const { return volume(view_.shape()); }
  [[nodiscard]] std::int64_t bytes() const { return size() * static_cast<std::int64_t>(size_of(view_.dtype())); }

  template <class T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(view_.data());
  }

  /// Sets the whole memory, inside the view or not, to values that depend on `seed` alone. They lie near 1 with either
  /// sign (near 100 for integers), so that long sums and products stay normal numbers.
  void randomise(std::uint64_t seed) const;

  /// Elements evenly spread over the whole memory: all of them, or some 65,000.
  [[nodiscard]] std::vector<double> sample() const;

 private:
  std::shared_ptr<std::byte> memory_;
  std::int64_t capacity_ = 0;
  TensorView view_{nullptr, DType::float32, {0}};
};

}  // namespace tk::bench

#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <tk/tensor_view.hpp>

#include "workload.hpp"

namespace tk::bench {

/// The number of elements on the axes from `first` up to `last`, or to the end.
std::int64_t volume(const Dims& shape, int first = 0, int last = max_rank);

/// A tensor that owns its memory, which asks for huge pages and starts at a cache line.
class Array {
 public:
  /// No elements: an argument that the operator does not have.
  Array() = default;
  /// Row-major and uninitialised.
  Array(DType dtype, const Dims& shape);

  /// Another view of the same memory. `offset` and `strides` count elements.
  [[nodiscard]] Array restrided(const Dims& shape, const Dims& strides, std::int64_t offset = 0) const;

  [[nodiscard]] const TensorView& view() const { return view_; }
  [[nodiscard]] std::int64_t size() const { return volume(view_.shape()); }

  template <class T>
  [[nodiscard]] T* data() const {
    return static_cast<T*>(view_.data());
  }

  // The rest work on the whole memory, inside the view or not.

  /// Sets values that depend on `seed` alone. They have either sign, and lie within `spread` of 1, or of 100 if
  /// integers.
  void randomise(std::uint64_t seed, float spread = 0.25F) const;
  [[nodiscard]] Array clone() const;
  [[nodiscard]] bool equals(const Array& other) const;
  /// Whether the two differ by no more than the order of a sum explains.
  [[nodiscard]] bool is_near(const Array& other) const;

 private:
  [[nodiscard]] std::size_t bytes() const { return static_cast<std::size_t>(capacity_) * size_of(view_.dtype()); }

  std::shared_ptr<std::byte> memory_;
  std::int64_t capacity_ = 0;
  TensorView view_{nullptr, DType::float32, {0}};
};

}  // namespace tk::bench

// Reading the groups of a window.
#pragma once

#include <cstdint>

#include "kernels/grouped/window.hpp"
#include "kernels/intrinsics.hpp"
#include "kernels/keys.hpp"

namespace tk::kernels::TK_ISA {

/// The updates of one destination, counted from the start of their window.
struct Span {
  int64_t destination;
  int64_t begin;
  int64_t end;
};

/// It copies what it needs, or the compiler would read that again after every store. If it `is_plain`, the window has
/// no keys.
template <bool is_plain = false>
class Spans {
 public:
  explicit Spans(const Window& window)
      : count(window.count),
        order_(window.order),
        bounds_(window.bounds),
        keys_(window.keys),
        first_(window.first_destination) {}

  [[gnu::always_inline]] Span operator[](int64_t n) const {
    const int64_t group = order_[n];
    return {is_plain || keys_.data == nullptr ? first_ + group : common_key_at(keys_, group), bounds_[group],
            bounds_[group + 1]};
  }

  /// The destination to prefetch while span `n` is reduced.
  [[gnu::always_inline]] int64_t destination_after(int64_t n) const {
    return (*this)[lesser(n + 4, count - 1)].destination;
  }

  const int64_t count;

 private:
  const std::uint8_t* order_;
  const std::int32_t* bounds_;
  Keys keys_;
  int64_t first_;
};

}  // namespace tk::kernels::TK_ISA

#pragma once

#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <type_traits>

#include <tk/version.h>

namespace tk {
inline namespace TK_KERNELS_ABI {

/// Several arguments of one type, which it does not own: `{rows, columns}`, a contiguous range, or a pointer and a
/// count. Write a braced list in the call itself, as its elements last no longer than that.
template <class T>
class List {
 public:
  List(const T* data, std::size_t size) noexcept : data_(data), size_(size) {}
  List(std::initializer_list<T> elements) noexcept : List(elements.begin(), elements.size()) {}

  template <class Range,
            class = std::enable_if_t<std::is_same_v<decltype(std::data(std::declval<const Range&>())), const T*> ||
                                     std::is_same_v<decltype(std::data(std::declval<const Range&>())), T*>>>
  List(const Range& elements) noexcept : List(std::data(elements), std::size(elements)) {}

  [[nodiscard]] const T* data() const noexcept { return data_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

 private:
  const T* data_;
  std::size_t size_;
};

}  // namespace TK_KERNELS_ABI
}  // namespace tk

#pragma once

#include <new>
#include <type_traits>
#include <utility>

namespace tk::ops {

/// Up to `capacity` objects on the stack, for types without a default constructor. Unused room costs no time.
template <class T, int capacity>
class InlineVector {
  static_assert(std::is_trivially_destructible_v<T>);

 public:
  InlineVector() {}  // NOLINT(modernize-use-equals-default,cppcoreguidelines-pro-type-member-init)
  InlineVector(const InlineVector&) = delete;
  InlineVector& operator=(const InlineVector&) = delete;
  ~InlineVector() = default;

  template <class... Arguments>
  T& emplace_back(Arguments&&... arguments) {
    return *new (elements_ + size_++) T(std::forward<Arguments>(arguments)...);
  }

  [[nodiscard]] int size() const { return size_; }
  const T& operator[](int i) const { return elements_[i]; }
  [[nodiscard]] const T* begin() const { return elements_; }
  [[nodiscard]] const T* end() const { return elements_ + size_; }

 private:
  int size_ = 0;
  union {
    T elements_[capacity];
  };
};

}  // namespace tk::ops

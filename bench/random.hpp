#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <initializer_list>
#include <iterator>

namespace tk::bench {

/// SplitMix64. Unlike the standard distributions, it draws the same numbers with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  /// In [0, 1).
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }
  std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(unit() * static_cast<double>(limit)); }

  /// From `least` to `most`, with every order of magnitude as likely as another.
  std::int64_t scale(std::int64_t least, std::int64_t most) {
    const auto low = static_cast<double>(least);
    const auto high = static_cast<double>(std::max(least, most) + 1);
    return static_cast<std::int64_t>(low * std::pow(high / low, unit()));
  }

  template <class T>
  T one_of(std::initializer_list<T> options) {
    return options.begin()[below(std::ssize(options))];
  }

 private:
  std::uint64_t state_;
};

}  // namespace tk::bench

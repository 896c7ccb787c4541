#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

namespace tk::test {

/// A seeded source of choices, the same with every standard library. Given a script, it takes its choices from those
/// bytes while they last, which lets a fuzzer steer the generators that the random tests use.
class Random {
 public:
  explicit Random(std::uint64_t seed, std::span<const std::uint8_t> script = {}) : state_(seed), script_(script) {}

  /// SplitMix64. Never scripted.
  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15;
    mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  /// In [0, 1). Never scripted.
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// In [0, limit), or 0 if that is empty.
  std::int64_t below(std::int64_t limit) {
    if (limit <= 1) return 0;
    std::uint64_t drawn = script_.empty() ? bits() : 0;
    for (std::int64_t rest = limit - 1; rest > 0 && !script_.empty(); rest >>= 8) {
      drawn = drawn << 8 | script_.front();
      script_ = script_.subspan(1);
    }
    return static_cast<std::int64_t>(drawn % static_cast<std::uint64_t>(limit));
  }

  bool one_in(std::int64_t times) { return below(times) == times - 1; }

  template <class Range>
  auto pick(const Range& choices) {
    return std::data(choices)[below(std::ssize(choices))];
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return pick(std::span(choices));
  }

  /// An unscripted source, for bulk data that would use a script up.
  Random fork() { return Random(bits() + static_cast<std::uint64_t>(below(256))); }

 private:
  std::uint64_t state_;
  std::span<const std::uint8_t> script_;
};

}  // namespace tk::test

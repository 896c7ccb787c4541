// What a node keeps between runs while its shapes stay the same.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "host.hpp"

namespace tk_onnxruntime {

/// One `Value`, for the last `count` shapes that came twice running. Any number of threads may use it at once.
template <class Value, std::size_t count>
class ShapeCache {
 public:
  using Shapes = std::array<Shape, count>;

  /// The value for these shapes, or null. If it is time to keep one, `make(value)` sets it and says whether it could.
  template <class Make>
  std::shared_ptr<const Value> find(const Shapes& shapes, Make make) {
    const std::uint64_t hash = hash_of(shapes);
    const bool repeats = last_hash_.exchange(hash, std::memory_order_relaxed) == hash;
    if (auto kept = load(); kept && std::ranges::equal(kept->shapes, shapes, std::ranges::equal)) return kept;
    // Shapes that change at every run, as those of a growing sequence do, should not pay for being kept.
    if (!repeats) return nullptr;
    const auto made = std::make_shared<Entry>();
    for (std::size_t i = 0; i < count; ++i) made->shapes[i].assign(shapes[i].begin(), shapes[i].end());
    if (!make(static_cast<Value&>(*made))) return nullptr;
    const std::lock_guard lock(mutex_);
    entry_ = made;
    return made;
  }

 private:
  struct Entry : Value {
    std::array<std::vector<std::int64_t>, count> shapes;
  };

  static std::uint64_t hash_of(const Shapes& shapes) {
    constexpr std::uint64_t prime = 1'000'003;
    std::uint64_t hash = 1;
    for (const Shape shape : shapes) {
      for (const std::int64_t extent : shape) hash = hash * prime + static_cast<std::uint64_t>(extent);
      hash *= prime;
    }
    return hash;
  }

  std::shared_ptr<const Entry> load() {
    const std::lock_guard lock(mutex_);
    return entry_;
  }

  std::atomic<std::uint64_t> last_hash_ = 0;
  std::mutex mutex_;
  std::shared_ptr<const Entry> entry_;
};

}  // namespace tk_onnxruntime

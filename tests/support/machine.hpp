// The schedule's internal seam, which only a static build can link to.
#pragma once

#include <cstdint>
#include <vector>

#include "schedule/machine.hpp"
#include "support/random.hpp"

namespace tk::test {

/// While it lives, the schedule believes in these sizes and reports its strategies. One caller at a time.
class ScopedMachine {
 public:
  explicit ScopedMachine(const schedule::Machine& sizes) {
    strategies_.clear();
    schedule::machine() = sizes;
    schedule::machine().observer = [](schedule::Strategy strategy) { strategies_.push_back(strategy); };
  }
  ScopedMachine(const ScopedMachine&) = delete;
  ScopedMachine& operator=(const ScopedMachine&) = delete;
  ~ScopedMachine() { schedule::machine() = real_; }

  /// Those that have run since the latest ScopedMachine was made, in order.
  static const std::vector<schedule::Strategy>& strategies() { return strategies_; }

 private:
  static inline std::vector<schedule::Strategy> strategies_;
  schedule::Machine real_ = schedule::machine();
};

/// A machine so small that tensors of a few thousand elements outgrow its caches and are worth many threads.
inline schedule::Machine random_machine(Random& random) {
  schedule::Machine sizes = schedule::machine();
  sizes.core_cache = random.pick({32, 100, 256, 1024, 4096, 16384});
  sizes.shared_cache = sizes.core_cache * random.pick({1, 4, 32});
  sizes.task_bytes = random.pick({16, 100, 512, 4096});
  return sizes;
}

}  // namespace tk::test

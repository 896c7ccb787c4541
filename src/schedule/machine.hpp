#pragma once

#include <cstdint>

namespace tk::schedule {

enum class Strategy { direct, staged, presorted, grouped, partitioned };

/// How far the hardware's own prefetchers run ahead of a stream, in bytes.
inline constexpr std::int64_t prefetch_reach = 1024;

/// The sizes in bytes that the schedule's thresholds on caches and tasks derive from.
struct Machine {
  std::int64_t core_cache;    ///< the largest cache that a core has to itself
  std::int64_t shared_cache;  ///< the last level
  std::int64_t task_bytes;    ///< the least traffic that repays waking a thread
  void (*observer)(Strategy) = nullptr;
};

/// Detected once. This is the tests' seam: they shrink the sizes, to reach every strategy with small tensors, and set
/// `observer`, which is told on the calling thread which strategy ran. The library itself never writes to it.
Machine& machine() noexcept;

}  // namespace tk::schedule

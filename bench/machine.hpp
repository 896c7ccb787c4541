#pragma once

#include <sched.h>

#include <chrono>

namespace tk::bench {

/// The cores that this process may run on, which `taskset` narrows.
inline int cores() {
  cpu_set_t allowed{};
  sched_getaffinity(0, sizeof(allowed), &allowed);
  return CPU_COUNT(&allowed);
}

template <class Work>
double seconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace tk::bench

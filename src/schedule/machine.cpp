#include "schedule/machine.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <algorithm>

namespace tk::schedule {
namespace {

constexpr std::int64_t kib = 1024;
constexpr std::int64_t mib = 1024 * kib;

Machine detect() {
  // A task of this size runs for some ten microseconds, several times what it takes to hand it to a spinning thread.
  Machine found{.core_cache = 512 * kib, .shared_cache = 16 * mib, .task_bytes = 256 * kib};
#ifdef _SC_LEVEL3_CACHE_SIZE
  if (const long size = sysconf(_SC_LEVEL2_CACHE_SIZE); size > 0) found.core_cache = size;
  // Servers report the sum over their chiplets or slices, of which one caller can count on only a part.
  if (const long size = sysconf(_SC_LEVEL3_CACHE_SIZE); size > 0) found.shared_cache = std::min(size, 32 * mib);
#endif
  return found;
}

}  // namespace

Machine& machine() noexcept {
  static Machine detected = detect();
  return detected;
}

}  // namespace tk::schedule

#include "runtime/system.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif
#if __has_include(<sys/mman.h>)
#include <sys/mman.h>
#endif

#include <algorithm>
#include <memory>

#include "dispatch/once.hpp"

namespace tk::runtime {
namespace {

constexpr std::int64_t kib = 1024;
constexpr std::int64_t mib = 1024 * kib;

Machine detect() {
  // A task of this size runs for some five microseconds, several times what it takes to hand it to a spinning thread.
  Machine found{.first_cache = 32 * kib, .core_cache = 512 * kib, .shared_cache = 16 * mib, .task_bytes = 256 * kib};
#ifdef _SC_LEVEL3_CACHE_SIZE
  if (const long size = sysconf(_SC_LEVEL2_CACHE_SIZE); size > 0) found.core_cache = size;
  // Servers report the sum over their chiplets or slices, of which one caller can count on only a part.
  if (const long size = sysconf(_SC_LEVEL3_CACHE_SIZE); size > 0)
    found.shared_cache = std::min<std::int64_t>(size, 32 * mib);
#endif
#ifdef TK_HAS_AVX2
  __builtin_cpu_init();  // a host may call from a static initialiser
  found.deep_streams = __builtin_cpu_is("amd") != 0;
#endif
  return found;
}

}  // namespace

const Machine& this_machine() noexcept { return dispatch::Once<detect>::value(); }

void advise_huge_pages([[maybe_unused]] void* block, [[maybe_unused]] std::size_t bytes) noexcept {
#ifdef MADV_HUGEPAGE
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, block, bytes) != nullptr)
    madvise(block, bytes - bytes % huge_page, MADV_HUGEPAGE);
#endif
}

}  // namespace tk::runtime

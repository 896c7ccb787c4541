#include "runtime/fork.hpp"

#if defined(_WIN32) || defined(__EMSCRIPTEN__)

bool tk::runtime::has_lost_threads() noexcept { return false; }

#else

#include <pthread.h>
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

#include <atomic>
#include <cstdio>
#include <cstring>

namespace tk::runtime {
namespace {

constinit std::atomic<bool> forking_with_threads = false;
constinit std::atomic<bool> lost_threads = false;

bool may_have_started_threads() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded == 0;
#else
  return true;
#endif
}

/// Linux's PF_FORKNOEXEC, among the flags that are the ninth field of the process's status.
bool is_forked_without_exec() {
  constexpr unsigned forked_without_exec = 0x40;
  std::FILE* const file = std::fopen("/proc/self/stat", "re");
  if (file == nullptr) return false;
  char status[256] = {};
  static_cast<void>(std::fread(status, 1, sizeof(status) - 1, file) + std::fclose(file));
  const char* const end_of_name = std::strrchr(status, ')');
  unsigned flags = 0;
  // NOLINTNEXTLINE(cert-err34-c): the kernel wrote the number
  return end_of_name != nullptr && std::sscanf(end_of_name, ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1 &&
         (flags & forked_without_exec) != 0;
}

/// It runs when tk is loaded, since the host may use oneTBB and fork before it ever calls tk. It may even fork first,
/// and load tk in the child.
[[gnu::constructor(101)]] void watch_forks() {
  lost_threads = may_have_started_threads() && is_forked_without_exec();
  pthread_atfork([] { forking_with_threads = may_have_started_threads(); }, nullptr,
                 [] { lost_threads = lost_threads || forking_with_threads; });
}

}  // namespace

bool has_lost_threads() noexcept { return lost_threads.load(std::memory_order_relaxed); }

}  // namespace tk::runtime

#endif

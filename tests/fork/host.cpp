// A host that forks at awkward moments. Each case needs a process that has not used tk or oneTBB yet.
//   tk_fork_host GUEST CASE
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <string_view>
#include <thread>

#include <tbb/global_control.h>
#include <tbb/task_arena.h>

namespace {

#if __has_include(<sys/single_threaded.h>)
constexpr bool knows_of_threads = true;
#else
constexpr bool knows_of_threads = false;
#endif

const char* guest_path = nullptr;

using Fills = bool (*)();

Fills load_guest() { return reinterpret_cast<Fills>(dlsym(dlopen(guest_path, RTLD_NOW), "fills")); }

template <class Check>
bool holds_in_child(Check check) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // ends a child that waits for a thread that it does not have
    _exit(check() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// Forks many times while another thread repeats `work`. Each child makes the check, and so does its own child.
template <class Work, class Check>
bool holds_in_descendants(Work work, Check check) {
  std::atomic<bool> working = false;
  const std::jthread other([&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); working = true) work();
  });
  while (!working) std::this_thread::yield();
  for (int n = 0; n < 20; ++n) {
    if (!holds_in_child([&] { return holds_in_child(check) && check(); })) return false;
  }
  return true;
}

/// It spends much of its time holding a lock that any parallel loop needs.
void use_tbb() { tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism); }

bool is_in_an_arena() { return tbb::this_task_arena::current_thread_index() != tbb::task_arena::not_initialized; }

/// A hang needs luck, so this also sees that the call has kept out of oneTBB.
bool fills_without_tbb(Fills fills) { return fills() && !is_in_an_arena(); }

/// While this is set, a thread stops in each question to the system until the main thread has forked.
thread_local bool stops_in_questions = false;
enum class Asker { running, stopped, finished };
std::atomic<Asker> asker = Asker::running;

void stop_if_wanted() {
  if (!stops_in_questions) return;
  asker = Asker::stopped;
  while (asker == Asker::stopped) std::this_thread::yield();
}

bool forks_in_first_use(Fills fills) {
  const std::jthread other([&] {
    stops_in_questions = true;
    fills();
    stops_in_questions = false;
    asker = Asker::finished;
  });
  int forks = 0;
  bool all_filled = true;
  for (; asker != Asker::finished; std::this_thread::yield()) {
    if (asker != Asker::stopped) continue;
    all_filled = all_filled && holds_in_child(fills);
    ++forks;
    asker = Asker::running;
  }
  return all_filled && forks > 0;
}

bool passes(std::string_view name) {
  if (name == "before_loading") return holds_in_descendants(use_tbb, [] { return fills_without_tbb(load_guest()); });
  const Fills fills = load_guest();
  if (name == "among_calls") return holds_in_descendants(fills, [&] { return fills_without_tbb(fills); });
  if (name == "before_any_call") return holds_in_descendants(use_tbb, [&] { return fills_without_tbb(fills); });
  if (name == "in_first_use") return forks_in_first_use(fills);
  // A server that forks its workers before it starts a thread keeps oneTBB in each, where the C library can tell.
  const auto expects_arena = [] { return knows_of_threads && tbb::this_task_arena::max_concurrency() > 1; };
  return name == "without_threads" && holds_in_child([&] { return fills() && is_in_an_arena() == expects_arena(); });
}

template <class Function>
Function* in_libc(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// What tk asks on first use.

extern "C" char* getenv(const char* name) noexcept {
  stop_if_wanted();
  return in_libc<char*(const char*)>("getenv")(name);
}

extern "C" long sysconf(int name) noexcept {
  stop_if_wanted();
  return in_libc<long(int)>("sysconf")(name);
}

int main(int argc, char** argv) {
  guest_path = argv[1];
  if (argc == 3 && passes(argv[2])) return 0;
  std::puts("a child's call hung, was wrong, or took the wrong threads");
  return 1;
}

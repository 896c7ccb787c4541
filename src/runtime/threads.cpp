#include "runtime/threads.hpp"

#include <algorithm>
#include <array>

#ifdef TK_WITH_TBB
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/partitioner.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/task_group.h>
#endif

#include "runtime/fork.hpp"
#include "runtime/system.hpp"

namespace tk::runtime {
namespace {

using std::int64_t;
using TaskFunction = void (*)(void*, int64_t);

/// Bounds what is kept per task, and is past where memory bandwidth ends all gain.
constexpr int64_t most_tasks = 1024;

#ifdef TK_WITH_TBB

int64_t pool_size() {
  // oneTBB cannot be started afresh in a child, where even these questions may wait for a lock.
  if (has_lost_threads()) return 1;
  const auto allowed = tbb::global_control::active_value(tbb::global_control::max_allowed_parallelism);
  return std::min<int64_t>(tbb::this_task_arena::max_concurrency(), static_cast<int64_t>(allowed));
}

void run_on_pool(int64_t count, TaskFunction task, void* argument) {
  std::array<bool, most_tasks> started;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::fill_n(started.begin(), count, false);
  const auto start = [&](int64_t i) {
    started[i] = true;
    task(argument, i);
  };
  try {
    // Isolation keeps a waiting thread from taking up the host's tasks, which may call tk again. A context of its own
    // keeps the host's cancellation from cutting the loop short.
    tbb::task_group_context context(tbb::task_group_context::isolated);
    tbb::this_task_arena::isolate(
        [&] { tbb::parallel_for(int64_t{0}, count, start, tbb::static_partitioner(), context); });
  } catch (...) {
    // The pool ran out of memory or threads, and `self` may be half written: finish here.
    for (int64_t i = 0; i < count; ++i) {
      if (!started[i]) task(argument, i);
    }
  }
}

#else

int64_t pool_size() { return 1; }

void run_on_pool(int64_t count, TaskFunction task, void* argument) {
  for (int64_t i = 0; i < count; ++i) task(argument, i);
}

#endif

}  // namespace

int64_t Threads::available() const {
  if (limit_ == 1) return 1;
  const int64_t threads = executor_ != nullptr ? std::max(executor_->concurrency, 1) : pool_size();
  return std::min({threads, limit_ != 0 ? limit_ : most_tasks, most_tasks});
}

int64_t Threads::tasks_for(int64_t bytes) const {
  const int64_t task_bytes = machine().task_bytes;
  return bytes < 2 * task_bytes ? 1 : std::min(bytes / task_bytes, available());
}

void Threads::run_erased(int64_t count, Erased erased) const {
  const TaskFunction guarded = [](void* argument, int64_t i) {
    const DefaultFloatMode mode;  // a worker has a mode of its own
    const auto& [call, task] = *static_cast<const Erased*>(argument);
    call(task, i);
  };
  std::optional<FloatMode> as_the_host_left_it;
  if (host_mode_) as_the_host_left_it.emplace(*host_mode_);
  if (executor_ != nullptr) {
    executor_->run(executor_->context, count, guarded, &erased);
  } else {
    run_on_pool(count, guarded, &erased);
  }
}

}  // namespace tk::runtime

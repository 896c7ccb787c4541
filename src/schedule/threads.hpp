#pragma once

#include <atomic>
#include <cstdint>

#include <tk/options.hpp>

namespace tk::schedule {

/// The threads of one call: the host's executor, or oneTBB.
class Threads {
 public:
  explicit Threads(const Options& options) : executor_(options.executor), limit_(options.max_threads) {}

  /// How many tasks work that moves `traffic` bytes repays. Small work does not even ask the pool for its size.
  [[nodiscard]] std::int64_t tasks_for(std::int64_t traffic) const;

  /// Calls task(0) ... task(count - 1), where `count` is at most what `tasks_for` gave. A single task is simply called;
  /// several each run in the default floating-point mode.
  template <class Task>
  void run(std::int64_t count, Task task) const {
    if (count == 1) return task(0);
    run_erased(count, {[](void* erased, std::int64_t i) { (*static_cast<Task*>(erased))(i); }, &task});
  }

  /// The same for tasks that return whether they succeeded.
  template <class Task>
  [[nodiscard]] bool all(std::int64_t count, Task task) const {
    std::atomic<bool> succeeded = true;
    run(count, [&](std::int64_t i) {
      if (!task(i)) succeeded.store(false, std::memory_order_relaxed);
    });
    return succeeded.load(std::memory_order_relaxed);
  }

 private:
  struct Erased {
    void (*call)(void* task, std::int64_t i);
    void* task;
  };

  void run_erased(std::int64_t count, Erased erased) const;

  const Executor* executor_;
  std::int64_t limit_;
};

}  // namespace tk::schedule

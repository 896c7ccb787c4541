#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <tk/options.hpp>

#include "runtime/tuning.hpp"

namespace tk::runtime {

/// The threads of one call: the host's executor, or oneTBB.
class Threads {
 public:
  explicit Threads(const Options& options)
      : executor_(options.executor), limit_(options.max_threads), tuning_(options.tuning) {}

  /// The most tasks that can run at once. It may have to ask oneTBB, which small calls should not.
  [[nodiscard]] std::int64_t available() const;
  [[nodiscard]] const Machine& machine() const { return tuning_ != nullptr ? tuning_->machine : this_machine(); }

  /// Names the floating-point mode that the caller had before tk changed it. The pool is entered in that mode, because
  /// a pool that starts on first use hands the mode of that moment to all of the host's later work.
  void set_host_mode(std::uint64_t mode) { host_mode_ = mode; }

  /// How many tasks a plain pass over `bytes` of memory repays.
  [[nodiscard]] std::int64_t tasks_for(std::int64_t bytes) const;

  /// Calls task(0) ... task(count - 1), where `count` is at most `available()`. A single task is simply called;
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
  const Tuning* tuning_;
  std::optional<std::uint64_t> host_mode_;
};

}  // namespace tk::runtime

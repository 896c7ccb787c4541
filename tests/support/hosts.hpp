// Executors and allocators that behave as awkwardly as the contract allows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <thread>
#include <vector>

#include <tk/options.hpp>

#include "support/random.hpp"

namespace tk::test {

/// Serves one caller at a time.
class TestExecutor {
 public:
  enum class Kind {
    shuffled,  ///< runs the tasks one by one on the calling thread, in a random order
    threads,   ///< starts a std::thread for each task, or acts as `shuffled` where there are no threads
  };

  TestExecutor(Kind kind, std::int32_t concurrency);
  TestExecutor(const TestExecutor&) = delete;
  TestExecutor& operator=(const TestExecutor&) = delete;

  [[nodiscard]] const Executor* get() const { return &executor_; }
  /// The most tasks that one `run` was given, or 0 if it was never called.
  [[nodiscard]] std::int64_t widest_run() const { return widest_run_; }

 private:
  static void run(void* context, std::int64_t count, void (*task)(void*, std::int64_t), void* arg);

  Executor executor_;
  Kind kind_;
  Random random_{1};
  std::int64_t widest_run_ = 0;
};

/// Hands out dirty memory that is aligned as asked and no further, counts it, and notices misuse.
class TestAllocator {
 public:
  /// Refuses `failures` requests in a row, from number `first_failure` on. The first request is number 0.
  explicit TestAllocator(std::int64_t first_failure = 0, std::int64_t failures = 0);
  TestAllocator(const TestAllocator&) = delete;
  TestAllocator& operator=(const TestAllocator&) = delete;

  [[nodiscard]] const Allocator* get() const { return &allocator_; }
  [[nodiscard]] std::int64_t requests() const { return requests_; }
  [[nodiscard]] std::size_t peak_bytes() const { return peak_bytes_; }
  [[nodiscard]] std::size_t live_bytes() const;
  /// Nothing if every block came back intact and as it was asked for, and no other thread came here.
  [[nodiscard]] std::string faults() const;

 private:
  struct Block {
    std::byte* data;
    std::size_t bytes;
    std::size_t alignment;
  };

  static void* allocate(void* context, std::size_t bytes, std::size_t alignment);
  static void deallocate(void* context, void* data, std::size_t bytes, std::size_t alignment);

  Allocator allocator_;
  std::int64_t first_failure_;
  std::int64_t failures_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::vector<Block> live_;
  std::int64_t requests_ = 0;
  std::size_t peak_bytes_ = 0;
  std::string fault_;
};

inline constexpr std::int64_t forever = std::numeric_limits<std::int64_t>::max();

}  // namespace tk::test

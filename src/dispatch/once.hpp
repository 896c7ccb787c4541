// Values that are worked out on first use. A function-local static will not do for that: if the process forks while
// another thread initialises one, the child waits for that thread for ever.
#pragma once

#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <thread>

namespace tk::dispatch {

/// `Once<make>::value()` is the result of `make()`, which no process calls twice.
template <auto make>
class Once {
 public:
  static const auto& value() noexcept {
    if (maker_.load(std::memory_order_acquire) != done) [[unlikely]]
      make_or_wait();
    return value_;
  }

 private:
  static constexpr std::int32_t done = -1;

  [[gnu::noinline]] static void make_or_wait() noexcept {
    const std::int32_t process = getpid();
    for (std::int32_t maker = maker_; maker != done; maker = maker_) {
      if (maker == process) {
        std::this_thread::yield();
      } else if (maker_.compare_exchange_weak(maker, process)) {
        value_ = make();
        maker_ = done;
      }
    }
  }

  /// The process that has set out to make the value, if any. A child takes over from its parent.
  static constinit inline std::atomic<std::int32_t> maker_ = 0;
  static constinit inline decltype(make()) value_{};
};

}  // namespace tk::dispatch

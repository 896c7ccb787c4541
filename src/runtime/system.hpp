// All that tk asks of the processor and the operating system.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace tk::runtime {

/// In bytes.
struct Machine {
  std::int64_t first_cache;   ///< the first level, for data
  std::int64_t core_cache;    ///< the largest cache that a core has to itself
  std::int64_t shared_cache;  ///< the last level
  std::int64_t task_bytes;    ///< the least that a task of a plain pass over memory must move to repay its start
  /// Whether the hardware reads further ahead in a stream than prefetch instructions can, which then only hinder it.
  bool deep_streams = false;
};

const Machine& this_machine() noexcept;

/// First touch costs ten times less in huge pages. Those that lie wholly inside the block are asked for.
void advise_huge_pages(void* block, std::size_t bytes) noexcept;

/// While it lives, this thread has the given floating-point mode. The control register is written only if it has to
/// be, as that takes far longer than reading it.
class FloatMode {
 public:
  explicit FloatMode(std::uint64_t mode) noexcept : saved_(read()), changed_(((saved_ ^ mode) & ~sticky_flags) != 0) {
    if (changed_) write(mode);
  }
  ~FloatMode() {
    if (changed_) write(saved_);
  }
  FloatMode(const FloatMode&) = delete;
  FloatMode& operator=(const FloatMode&) = delete;

  [[nodiscard]] std::uint64_t previous() const { return saved_; }

 protected:
#if defined(__x86_64__)
  static constexpr std::uint64_t standard = _MM_MASK_MASK;
  static constexpr std::uint64_t sticky_flags = _MM_EXCEPT_MASK;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
  static constexpr std::uint64_t standard = 0;
  static constexpr std::uint64_t sticky_flags = 0;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#elif defined(__wasm__)  // which has no other mode
  static constexpr std::uint64_t standard = 0;
  static constexpr std::uint64_t sticky_flags = 0;
  static std::uint64_t read() { return standard; }
  static void write(std::uint64_t /*mode*/) {}
#else
#error "tk knows the floating-point modes of x86-64, aarch64 and WebAssembly"
#endif

 private:
  std::uint64_t saved_;
  bool changed_;
};

/// Rounds to nearest, keeps denormals and traps nothing. See `Threads::set_host_mode` before running tasks under one.
struct DefaultFloatMode : FloatMode {
  DefaultFloatMode() noexcept : FloatMode(standard) {}
};

}  // namespace tk::runtime

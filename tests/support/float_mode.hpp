#pragma once

#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tk::test {

/// While it lives, this thread rounds upward and flushes denormals to zero, as a host's thread may.
class HostileFloatMode {
 public:
  HostileFloatMode() { write(usual_ | upward_and_flushing); }
  HostileFloatMode(const HostileFloatMode&) = delete;
  HostileFloatMode& operator=(const HostileFloatMode&) = delete;
  ~HostileFloatMode() { write(usual_); }

  /// Found by arithmetic, and not by reading the flags back.
  static bool is_in_force() {
    const volatile float tiny = 0x1p-126F;
    const volatile float half = tiny / 2;
    const volatile float above_one = 1 + tiny;
    return half == 0 && above_one > 1;
  }

 private:
  // The control register itself, because MinGW's fesetenv does not restore all of it.
#ifdef __x86_64__
  static constexpr std::uint64_t upward_and_flushing = 0xC040;
  static std::uint64_t read() { return _mm_getcsr(); }
  static void write(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#else
  static constexpr std::uint64_t upward_and_flushing = 1 << 22 | 1 << 24;
  static std::uint64_t read() {
    std::uint64_t mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#endif

  std::uint64_t usual_ = read();
};

}  // namespace tk::test

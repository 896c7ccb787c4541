#pragma once

#include <cfenv>
#include <cstdint>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

namespace tk::test {

/// While it lives, this thread rounds upward and flushes denormals to zero, as a host's thread may.
class HostileFloatMode {
 public:
  HostileFloatMode() {
    std::fegetenv(&usual_);
    std::fesetround(FE_UPWARD);
#ifdef __x86_64__
    constexpr unsigned flush_results_and_inputs = 0x8040;
    _mm_setcsr(_mm_getcsr() | flush_results_and_inputs);
#else
    constexpr std::uint64_t flush = 1 << 24;
    std::uint64_t control = 0;
    asm volatile("mrs %0, fpcr" : "=r"(control));
    asm volatile("msr fpcr, %0" : : "r"(control | flush));
#endif
  }
  HostileFloatMode(const HostileFloatMode&) = delete;
  HostileFloatMode& operator=(const HostileFloatMode&) = delete;
  ~HostileFloatMode() { std::fesetenv(&usual_); }

  /// Found by arithmetic, and not by reading the flags back.
  static bool is_in_force() {
    const volatile float tiny = 0x1p-126F;
    const volatile float half = tiny / 2;
    const volatile float above_one = 1 + tiny;
    return half == 0 && above_one > 1;
  }

 private:
  std::fenv_t usual_{};
};

}  // namespace tk::test

#include "dispatch/dispatch.hpp"

#include <cstdlib>
#include <string_view>

#include <tk/isa.hpp>

#ifdef TK_HAS_AVX2
#include <cpuid.h>
#endif

namespace tk::dispatch {
namespace {

#ifdef TK_HAS_AVX2
/// Clang's __builtin_cpu_supports has known F16C only since version 19.
bool has_f16c() {
  unsigned eax = 0;
  unsigned ebx = 0;
  unsigned ecx = 0;
  unsigned edx = 0;
  return __get_cpuid(1, &eax, &ebx, &ecx, &edx) != 0 && (ecx & bit_F16C) != 0;
}
#endif

}  // namespace

// xsimd 8's own detection is wrong, so this asks the compiler's runtime.
Isa detect_isa() noexcept {
#ifdef TK_HAS_AVX2
  const char* const variable = std::getenv("TK_ISA");  // NOLINT(concurrency-mt-unsafe): read once
  const std::string_view cap = variable != nullptr ? variable : "";
  __builtin_cpu_init();  // a host may call from a static initialiser
  if (cap != "baseline" && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") && has_f16c()) {
#ifdef TK_HAS_AVX512
    if (cap != "avx2" && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
      return Isa::avx512;
    }
#endif
    return Isa::avx2;
  }
#endif
  return Isa::baseline;
}

}  // namespace tk::dispatch

const char* tk::isa() noexcept {
  constexpr const char* names[] = {"baseline", "avx2", "avx512"};
  return names[static_cast<int>(dispatch::isa())];
}

// The entry point. CTest runs it once for each instruction set, which it names in TK_ISA.
#define CATCH_CONFIG_RUNNER
#include "support/catch.hpp"

#include <cstdlib>
#include <string>

#include <tk/c_api.h>
#include <tk/isa.hpp>

namespace {

/// Asks the CPU and not the library, so that a wrong choice there cannot pass as a skipped test.
bool can_run(const std::string& isa) {
#ifdef __x86_64__
  if (isa == "avx2") return __builtin_cpu_supports("avx2");
  if (isa == "avx512") {
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
  }
#endif
  return isa == "baseline";
}

}  // namespace

TEST_CASE("the forced instruction set runs, or else the best that the CPU has", "[isa]") {
  std::string expected;
  for (const std::string isa : {"baseline", "avx2", "avx512"}) {
    if (std::string(TK_BUILT_ISAS).find(isa) != std::string::npos && can_run(isa)) expected = isa;
  }
  if (const char* forced = std::getenv("TK_ISA")) expected = forced;
  CHECK(tk::isa() == expected);
  CHECK(tk_isa() == expected);
}

int main(int argc, char** argv) {
  const char* const forced = std::getenv("TK_ISA");
  if (forced != nullptr && !can_run(forced)) return TK_SKIP_CODE;
  return Catch::Session().run(argc, argv);
}

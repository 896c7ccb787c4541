// A reduction that is written by the recipe in CONTRIBUTING.md, to keep that recipe true.
#include "kernels/l2_norm.hpp"

#include <cmath>

#include "kernels/assemble.hpp"

namespace tk::kernels::TK_ISA {

template <class T, class A = Widened<T>>
struct L2Norm : Reduction<T> {
  using Accumulator = A;
  static constexpr const char* name = "l2_norm";
  static constexpr A identity = 0;

  template <class V>
  static V combine(V accumulator, V update) {
    return accumulator + update * update;
  }

  /// Lane by lane, since on NEON xsimd 8 only approximates the root of a float.
  template <class V>
  static V finish(V squares, V /*count*/, Rule /*rule*/) {
    A lanes[sizeof(V) / sizeof(A)];  // NOLINT(bugprone-sizeof-expression): V may be A
    compiler::memcpy(lanes, &squares, sizeof(V));
    for (A& lane : lanes) lane = std::sqrt(lane);
    compiler::memcpy(&squares, lanes, sizeof(V));
    return squares;
  }
};

}  // namespace tk::kernels::TK_ISA

namespace tk::test {

using namespace kernels::TK_ISA;

constinit const kernels::Kernel l2_norm_in_float = make_kernel<L2Norm<float>>();
constinit const kernels::Kernel l2_norm_in_double = make_kernel<L2Norm<float, double>>();

}  // namespace tk::test

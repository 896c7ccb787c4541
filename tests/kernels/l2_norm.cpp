// A reduction that is written by the recipe in CONTRIBUTING.md, to keep that recipe true.
#include "kernels/l2_norm.hpp"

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

  template <class V>
  static V finish(V squares, V /*count*/, Rule /*rule*/) {
    return xsimd::sqrt(squares);
  }
};

}  // namespace tk::kernels::TK_ISA

namespace tk::test {

using namespace kernels::TK_ISA;

constinit const kernels::Kernel l2_norm_in_float = make_kernel<L2Norm<float>>();
constinit const kernels::Kernel l2_norm_in_double = make_kernel<L2Norm<float, double>>();

}  // namespace tk::test

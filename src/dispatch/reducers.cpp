#include "dispatch/dispatch.hpp"

namespace tk::dispatch {
namespace {

static_assert(static_cast<int>(DType::complex128) + 1 == kernels::dtype_count);
static_assert(static_cast<int>(Reduce::amin) + 1 == kernels::reduction_count);

const kernels::Reductions* reductions_of(DType dtype) {
  switch (dtype) {  // clang-format off
    case DType::boolean:    return &TK_BEST_TABLE(boolean_reductions);
    case DType::int8:       return &TK_BEST_TABLE(int8_reductions);
    case DType::int16:      return &TK_BEST_TABLE(int16_reductions);
    case DType::int32:      return &TK_BEST_TABLE(int32_reductions);
    case DType::int64:      return &TK_BEST_TABLE(int64_reductions);
    case DType::uint8:      return &TK_BEST_TABLE(uint8_reductions);
    case DType::uint16:     return &TK_BEST_TABLE(uint16_reductions);
    case DType::uint32:     return &TK_BEST_TABLE(uint32_reductions);
    case DType::uint64:     return &TK_BEST_TABLE(uint64_reductions);
    case DType::float16:    return &TK_BEST_TABLE(float16_reductions);
    case DType::bfloat16:   return &TK_BEST_TABLE(bfloat16_reductions);
    case DType::float32:    return &TK_BEST_TABLE(float32_reductions);
    case DType::float64:    return &TK_BEST_TABLE(float64_reductions);
    case DType::complex64:  return &TK_BEST_TABLE(complex64_reductions);
    case DType::complex128: return &TK_BEST_TABLE(complex128_reductions);
    default:                return nullptr;
  }  // clang-format on
}

}  // namespace

const kernels::Kernel* reducer(DType dtype, Reduce reduce, bool with_arg) noexcept {
  const kernels::Reductions* const reductions = reductions_of(dtype);
  if (reductions == nullptr) return nullptr;
  return (with_arg ? reductions->with_arg : reductions->plain)[static_cast<int>(reduce)];
}

}  // namespace tk::dispatch

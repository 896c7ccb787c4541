// From dtype, reduction and instruction set to a kernel. Each table is named in one inline function alone, so a program
// that never calls that function does not link the table.
#pragma once

#include <bit>
#include <cstdint>
#include <initializer_list>

#include <tk/dtype.hpp>
#include <tk/reduce.hpp>

#include "dispatch/once.hpp"
#include "kernels/tables.hpp"

namespace tk::dispatch {

enum class Isa { baseline, avx2, avx512 };

/// The best instruction set that the build, the CPU and TK_ISA all allow.
Isa detect_isa() noexcept;

inline Isa isa() noexcept { return Once<detect_isa>::value(); }

// The table of that name for `isa()`.
#if defined(TK_HAS_AVX512)
#define TK_BEST_TABLE(name)                                                     \
  (::tk::dispatch::isa() == ::tk::dispatch::Isa::avx512 ? kernels::avx512::name \
   : ::tk::dispatch::isa() == ::tk::dispatch::Isa::avx2 ? kernels::avx2::name   \
                                                        : kernels::baseline::name)
#elif defined(TK_HAS_AVX2)
#define TK_BEST_TABLE(name) \
  (::tk::dispatch::isa() == ::tk::dispatch::Isa::avx2 ? kernels::avx2::name : kernels::baseline::name)
#else
#define TK_BEST_TABLE(name) kernels::baseline::name
#endif

/// The subscript of an element's width in the tables.
inline int width_number(std::int64_t element_bytes) noexcept {
  return std::countr_zero(static_cast<std::uint64_t>(element_bytes));
}

inline const kernels::CopyKernels& copy_kernels() noexcept { return TK_BEST_TABLE(copy_kernels); }
inline const kernels::IndexKernels& index_kernels() noexcept { return TK_BEST_TABLE(index_kernels); }
inline const kernels::KeyKernels& key_kernels() noexcept { return TK_BEST_TABLE(key_kernels); }
inline const kernels::SourceKernels& source_kernels() noexcept { return TK_BEST_TABLE(source_kernels); }
inline const kernels::MaskKernels& mask_kernels() noexcept { return TK_BEST_TABLE(mask_kernels); }

/// For these two, `dtype` is one of the four floating-point ones.
inline kernels::ChooseLoop dot_loops(DType dtype) noexcept {
  return TK_BEST_TABLE(dot_loops).of[static_cast<int>(dtype) - static_cast<int>(DType::float16)];
}
inline kernels::ChooseLoop softmax_loops(DType dtype) noexcept {
  return TK_BEST_TABLE(softmax_loops).of[static_cast<int>(dtype) - static_cast<int>(DType::float16)];
}

inline const kernels::Kernel& mover(std::int64_t element_bytes, bool gathers = false) noexcept {
  const kernels::MoveKernels& table = TK_BEST_TABLE(move_kernels);
  return (gathers ? table.gather : table.scatter)[width_number(element_bytes)];
}

/// Null unless one dtype is float32, and the other is float16, bfloat16 or float64.
inline const kernels::Conversion* conversion(DType from, DType to) noexcept {
  const kernels::Conversions& table = TK_BEST_TABLE(conversions);
  for (int number = 0; const DType other : {DType::float16, DType::bfloat16, DType::float64}) {
    if (from == other && to == DType::float32) return &table.to_float32[number];
    if (from == DType::float32 && to == other) return &table.from_float32[number];
    ++number;
  }
  return nullptr;
}

/// Null if `dtype` lacks the reduction, or the build leaves it out. `reduce` must be a value of its enum.
const kernels::Kernel* reducer(DType dtype, Reduce reduce, bool with_arg) noexcept;

/// Whether the build option TK_REDUCTION_DTYPES leaves out the reductions of a dtype that could have them.
constexpr bool is_left_out(DType dtype) noexcept {
  return static_cast<int>(dtype) < kernels::dtype_count && !kernels::is_built(static_cast<int>(dtype));
}

}  // namespace tk::dispatch

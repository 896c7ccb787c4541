// PyTorch's tensors, scalars, threads and memory, as tk takes them.
#pragma once

#include <sys/mman.h>

#include <complex>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <optional>

#include <ATen/EmptyTensor.h>
#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/alignment.h>

#include <tk/options.hpp>
#include <tk/scalar.hpp>
#include <tk/tensor_view.hpp>

namespace tk_pytorch {

/// The wide unsigned types are left out, since PyTorch refuses them in many of these operators.
[[gnu::always_inline]] inline std::optional<tk::DType> dtype_of(const at::Tensor& tensor) {
  switch (tensor.scalar_type()) {  // clang-format off
    case at::kBool:            return tk::DType::boolean;
    case at::kByte:            return tk::DType::uint8;
    case at::kChar:            return tk::DType::int8;
    case at::kShort:           return tk::DType::int16;
    case at::kInt:             return tk::DType::int32;
    case at::kLong:            return tk::DType::int64;
    case at::kHalf:            return tk::DType::float16;
    case at::kBFloat16:        return tk::DType::bfloat16;
    case at::kFloat:           return tk::DType::float32;
    case at::kDouble:          return tk::DType::float64;
    case at::kComplexFloat:    return tk::DType::complex64;
    case at::kComplexDouble:   return tk::DType::complex128;
    case at::kFloat8_e4m3fn:   return tk::DType::float8_e4m3fn;
    case at::kFloat8_e4m3fnuz: return tk::DType::float8_e4m3fnuz;
    case at::kFloat8_e5m2:     return tk::DType::float8_e5m2;
    case at::kFloat8_e5m2fnuz: return tk::DType::float8_e5m2fnuz;
    case at::kFloat8_e8m0fnu:  return tk::DType::float8_e8m0fnu;
    default:                   return std::nullopt;
  }  // clang-format on
}

inline tk::ConstTensorView view(const at::Tensor& tensor) {
  return {tensor.const_data_ptr(), dtype_of(tensor).value(), tensor.sizes(), tensor.strides()};
}

/// Gives a copy-on-write tensor memory of its own, which `view` does not.
inline tk::TensorView mutable_view(const at::Tensor& tensor) {
  return {tensor.mutable_data_ptr(), dtype_of(tensor).value(), tensor.sizes(), tensor.strides()};
}

/// The bits of a tensor's one element.
inline tk::Scalar element_of(const at::Tensor& tensor) { return {tensor.const_data_ptr(), dtype_of(tensor).value()}; }

inline tk::Scalar scalar(const at::Scalar& value) {
  if (value.isFloatingPoint()) return value.toDouble();
  if (value.isComplex()) return static_cast<std::complex<double>>(value.toComplexDouble());
  if (value.type() == at::kUInt64) return value.toUInt64();
  return value.toLong();
}

/// As in PyTorch's own loops, less work than this does not pay for waking a thread.
inline constexpr std::int64_t elements_per_task = 32768;

inline void run_tasks(void*, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
  at::parallel_for(0, count, /*grain_size=*/1, [=](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) task(arg, i);
  });
}

/// A large block is fresh from the system each time, and its first touch costs ten times less in huge pages.
inline void advise_huge_pages(void* block, std::size_t bytes) {
  constexpr std::size_t huge_page = 2 << 20;
  if (std::align(huge_page, huge_page, block, bytes) != nullptr)
    madvise(block, bytes - bytes % huge_page, MADV_HUGEPAGE);
}

/// A contiguous tensor that tk is about to write all of.
inline at::Tensor new_result(at::IntArrayRef sizes, at::ScalarType dtype) {
  at::Tensor result = at::detail::empty_cpu(sizes, dtype);
  advise_huge_pages(result.mutable_data_ptr(), result.nbytes());
  return result;
}

inline void* allocate(void*, std::size_t bytes, std::size_t alignment) {
  if (alignment > c10::gAlignment) return nullptr;
  try {
    void* const block = c10::GetCPUAllocator()->raw_allocate(bytes);
    advise_huge_pages(block, bytes);
    return block;
  } catch (const std::exception&) {
    return nullptr;
  }
}

inline void deallocate(void*, void* block, std::size_t, std::size_t) { c10::GetCPUAllocator()->raw_deallocate(block); }

/// What one call borrows from PyTorch: the intra-op threads, as many as are set now, and the CPU allocator.
class Host {
 public:
  tk::Options options(tk::IndexPolicy policy = tk::IndexPolicy::strict) const {
    return {.index_policy = policy, .executor = &executor_, .allocator = &allocator_};
  }

 private:
  tk::Executor executor_{nullptr, at::get_num_threads(), run_tasks};
  tk::Allocator allocator_{nullptr, allocate, deallocate};
};

}  // namespace tk_pytorch

// Where tk gives what PyTorch's own kernels give. Calls that tk refuses need no rule here: they fall back anyway.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <utility>

#include <ATen/core/Tensor.h>

#include <tk/reduce.hpp>

namespace tk_pytorch {

/// True after `torch.set_flush_denormal(True)`, which tk's arithmetic and conversions do not follow.
inline bool flushes_denormals() {
  const volatile float denormal = std::numeric_limits<float>::denorm_min();
  return denormal == 0;
}

/// tk takes -0.5 for a uint8 and 1 + 0i for a float, where PyTorch may raise an error. And PyTorch may round an integer
/// to a double on its way to a narrower float.
inline bool conversion_agrees(const at::Tensor& self, const at::Scalar& value) {
  if (value.isSymbolic()) return false;
  if (!value.isIntegral(/*includeBool=*/true) && flushes_denormals()) return false;
  if (value.isComplex()) return self.is_complex();
  const double number = value.toDouble();
  if (at::isIntegralType(self.scalar_type(), /*includeBool=*/false)) return std::trunc(number) == number;
  return value.isFloatingPoint() || std::abs(number) < 0x1p53;
}

/// The index in a layout that PyTorch's gather and scatter reductions read rightly. Their shortcuts for an index that
/// is broadcast over rows take it to be int64 and as wide as `self`, unchecked.
inline at::Tensor readable_index(const at::Tensor& self, std::int64_t dim, const at::Tensor& index) {
  if ((dim != 0 && dim != -self.dim()) || index.dim() != self.dim()) return index;
  bool broadcast = false;
  bool as_wide = true;
  for (std::int64_t other = 1; other < index.dim(); ++other) {
    broadcast = broadcast || (index.stride(other) == 0 && index.size(other) > 1);
    as_wide = as_wide && index.size(other) == self.size(other);
  }
  return !broadcast || (index.scalar_type() == at::kLong && as_wide) ? index : index.contiguous();
}

/// For the scatter family, with up to `updates` updates for one destination.
inline bool scatter_reduction_agrees(const at::Tensor& self, tk::Reduce reduce, std::int64_t updates) {
  if (flushes_denormals()) return false;
  // A view of bytes can make a bool other than 0 or 1, which is true to PyTorch. tk would combine the bytes.
  if (self.scalar_type() == at::kBool) return false;
  if (reduce == tk::Reduce::mean) {
    // PyTorch keeps the sum and the count in the tensor's own dtype, and a float stops counting at 2^24.
    constexpr std::int64_t float_count_limit = std::int64_t{1} << std::numeric_limits<float>::digits;
    return self.scalar_type() == at::kDouble || (self.scalar_type() == at::kFloat && updates < float_count_limit);
  }
  // Whether PyTorch fuses the multiplications of a complex product is up to its compiler.
  return !(self.is_complex() && reduce == tk::Reduce::prod);
}

/// For index_add and index_reduce, which in PyTorch round a 16-bit float at every step, and multiply a complex number
/// by alpha even if that is 1.
inline bool slice_reduction_agrees(const at::Tensor& self, tk::Reduce reduce, std::int64_t updates) {
  const bool rounds = reduce != tk::Reduce::amax && reduce != tk::Reduce::amin;
  if (rounds && at::isReducedFloatingType(self.scalar_type())) return false;
  return !self.is_complex() && scatter_reduction_agrees(self, reduce, updates);
}

/// Whether PyTorch's default sort of `count` integers keeps equal ones in order. It does where it takes FBGEMM's radix
/// sort, which its builds for x86-64 have.
inline bool sort_is_stable([[maybe_unused]] std::int64_t count) {
#ifdef __x86_64__
  return count >= 32768;
#else
  return false;
#endif
}

/// Whether PyTorch's iterator visits these axes in row-major order. It sorts them by stride, passing over a stride of
/// 0, and of two with the same stride it puts the shorter inside.
inline bool visited_in_order(at::IntArrayRef sizes, at::IntArrayRef strides) {
  std::int64_t outer_stride = std::numeric_limits<std::int64_t>::max();
  std::int64_t outer_size = 0;
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (strides[axis] == 0) continue;
    if (std::pair(strides[axis], sizes[axis]) > std::pair(outer_stride, outer_size)) return false;
    outer_stride = strides[axis];
    outer_size = sizes[axis];
  }
  return true;
}

}  // namespace tk_pytorch

#include "ops/call.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cinttypes>

#include <tk/dlpack.hpp>

#include "ops/c_api.hpp"

namespace tk::ops {

using enum StatusCode;

namespace {

template <class Enum>
bool up_to(Enum value, Enum last) {
  return static_cast<std::uint32_t>(value) <= static_cast<std::uint32_t>(last);
}

[[gnu::cold]] bool fail_for_defect(const Checks& check, const Tensor& tensor, detail::Defect defect) {
  return check.fail(defect.code, "%s %s %" PRId64, tensor.name, defect.reason, defect.number);
}

/// For a tensor that `measure_usual` gave up on, which passes only if it has no elements.
[[gnu::cold, gnu::noinline]] bool measure_unusual(const Checks& check, Tensor& tensor, const int64_t* shape,
                                                  const int64_t* strides) {
  const int rank = tensor.shape.size();
  for (int axis = 0; axis < std::min(rank, max_rank); ++axis) tensor.shape[axis] = shape[axis];
  if (!check.type(tensor, /*has_data=*/true)) return false;
  if (!tensor.Argument::empty()) {
    return check.fail(invalid_argument, "%s does not fit the address space: shape %s, strides %s", tensor.name,
                      Text(tensor.shape).c_str(),
                      strides != nullptr ? Text(detail::dims_from(strides, rank)).c_str() : "row-major");
  }
  std::fill_n(tensor.strides, max_rank, 0);
  tensor.is_packed = tensor.is_nested = true;
  tensor.elements = tensor.lowest = tensor.length = 0;
  return true;
}

/// Fills in a tensor that has its dtype, from a shape of at most `max_rank` and strides in elements, or null for
/// row-major. It is a third of a small call's time, so it goes through the axes once, from the innermost, and gives up
/// on an extent below 1 and on any overflow.
[[gnu::always_inline]] inline bool measure_usual(Tensor& tensor, int64_t element_bytes, int rank, const int64_t* shape,
                                                 const int64_t* strides) {
  const bool is_complex = tensor.dtype == DType::complex64 || tensor.dtype == DType::complex128;
  set_size(tensor.shape, rank);
  tensor.element_bytes = element_bytes;
  tensor.misalignment = static_cast<std::uint8_t>((is_complex ? element_bytes / 2 : element_bytes) - 1);
  tensor.is_packed = tensor.is_nested = true;
  tensor.strides[0] = tensor.lowest = 0;

  int64_t elements = 1;
  int64_t length = element_bytes;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    const int64_t extent = tensor.shape[static_cast<int>(axis)] = shape[axis];
    if (extent == 1) {
      tensor.strides[axis] = 0;
      continue;
    }
    int64_t stride = length;
    if (extent < 1 || compiler::multiply_overflows(elements, extent, elements) ||
        (strides != nullptr && compiler::multiply_overflows(strides[axis], element_bytes, stride)))
      return false;
    tensor.strides[axis] = stride;
    if (stride == length) {
      if (compiler::multiply_overflows(length, extent, length)) return false;
    } else if (stride == 0) {
      tensor.is_nested = false;
    } else {
      tensor.is_packed = false;
      if (stride < length) tensor.is_nested = false;
      int64_t reach = 0;
      if (compiler::multiply_overflows(stride, extent - 1, reach) ||
          (reach < 0 ? compiler::subtract_overflows(length, reach, length)
                     : compiler::add_overflows(length, reach, length)))
        return false;
      tensor.lowest += std::min<int64_t>(reach, 0);
    }
  }
  tensor.elements = elements;
  tensor.length = length;
  return !compiler::multiply_overflows(elements, element_bytes, elements) && length <= PTRDIFF_MAX;
}

[[gnu::always_inline]] inline bool measure(const Checks& check, Tensor& tensor, int64_t element_bytes, int rank,
                                           const int64_t* shape, const int64_t* strides) {
  return measure_usual(tensor, element_bytes, rank, shape, strides) || measure_unusual(check, tensor, shape, strides);
}

/// `dlpack_dtype` for each type code and number of bytes, as one load.
constexpr auto dlpack_dtypes = [] {
  std::array<std::array<std::int8_t, 32>, 16> dtypes{};
  for (unsigned code = 0; code < dtypes.size(); ++code) {
    for (unsigned bytes = 0; bytes < dtypes[code].size(); ++bytes)
      dtypes[code][bytes] = static_cast<std::int8_t>(detail::dlpack_dtype(code, 8 * bytes));
  }
  return dtypes;
}();

/// What `inspect` gives for most tensors, in a few instructions. It is false for any other.
[[gnu::always_inline]] inline bool inspect_usual(const DLTensor* given, DType& dtype, void*& address) {
  if (given == nullptr || std::bit_cast<std::array<std::int32_t, 2>>(given->device)[0] != kDLCPU ||
      given->byte_offset != 0 || static_cast<unsigned>(given->ndim) > max_rank || given->shape == nullptr ||
      given->dtype.lanes != 1 || given->dtype.code >= dlpack_dtypes.size() || given->dtype.bits % 8 != 0)
    return false;
  address = given->data;
  return (dtype = DType{dlpack_dtypes[given->dtype.code][given->dtype.bits / 8]}) >= DType::boolean;
}

[[gnu::noinline]] bool read_unusual(const Checks& check, Tensor& tensor, const DLTensor* given, void*& address) {
  if (given == nullptr) return fail_for_defect(check, tensor, {invalid_argument, "is null: its address is", 0});
  const detail::Defect defect = detail::inspect(*given, tensor.dtype, address);
  return defect.code == ok ? measure(check, tensor, given->dtype.bits / 8, given->ndim, given->shape, given->strides)
                           : fail_for_defect(check, tensor, defect_of_stand_in(given, defect));
}

}  // namespace

bool Call::read(Tensor& tensor, const DLTensor* given, void*& address) const {
  if (!inspect_usual(given, tensor.dtype, address)) return read_unusual(*this, tensor, given, address);
  return measure(*this, tensor, given->dtype.bits / 8, given->ndim, given->shape, given->strides);
}

bool Call::read(Tensor& tensor, const ConstTensorView& given, void*& address) const {
  if (defect_of(given).code != ok) return fail_for_defect(*this, tensor, defect_of(given));
  if (is_read_only(given) && tensor.role == Role::output) return fail_for_defect(*this, tensor, read_only_output);
  address = const_cast<void*>(given.data());
  tensor.dtype = given.dtype();
  const auto element_bytes = static_cast<int64_t>(size_of(tensor.dtype));
  if (element_bytes == 0 || given.rank() > max_rank) return type({tensor.name, {given.dtype(), given.shape()}});
  if (given.strides().size() != given.rank())
    return fail(invalid_argument, "%s has rank %d but %d strides", tensor.name, given.rank(), given.strides().size());
  return measure(*this, tensor, element_bytes, given.rank(), given.shape().begin(), given.strides().begin());
}

bool Call::read(Tensor& tensor, const Scalar& given, void*& address) const {
  address = const_cast<void*>(given.data());
  tensor.dtype = given.dtype();
  const auto element_bytes = static_cast<int64_t>(size_of(tensor.dtype));
  return element_bytes != 0 ? measure(*this, tensor, element_bytes, 0, nullptr, nullptr) : type(tensor);
}

bool Call::value(Tensor& tensor, Given given) {
  return read(tensor, "value", op::values, Role::value, given) &&
         (tensor.elements == 1 ||
          fail(invalid_argument, "value must be one element, not of shape %s", Text(tensor.shape).c_str())) &&
         is_convertible(*this, tensor.dtype, signature_.tensors[0]->dtype);
}

bool check_run_options(const Checks& check, const Options& options) {
  if (options.scratch_query != nullptr) *options.scratch_query = 0;
  if (options.max_threads < 0) return check.fail(invalid_argument, "max_threads = %d is negative", options.max_threads);
  if (options.executor != nullptr && (options.executor->run == nullptr || options.executor->concurrency < 0)) {
    return check.fail(invalid_argument, "the executor has a null run or a negative concurrency");
  }
  if (options.allocator != nullptr &&
      (options.allocator->allocate == nullptr || options.allocator->deallocate == nullptr)) {
    return check.fail(invalid_argument, "the allocator has a null allocate or deallocate");
  }
  return true;
}

bool check_options(const Checks& check, const Options& options) {
  return check_run_options(check, options) &&
         (up_to(options.index_policy, IndexPolicy::wrap_or_drop) ||
          check.fail(invalid_argument, "index_policy = %d is unknown", static_cast<int>(options.index_policy))) &&
         (up_to(options.mean_rounding, MeanRounding::trunc) ||
          check.fail(invalid_argument, "mean_rounding = %d is unknown", static_cast<int>(options.mean_rounding)));
}

}  // namespace tk::ops

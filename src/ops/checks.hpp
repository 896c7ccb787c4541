// The checks that operators and inference share. Each returns whether it passed, so that they chain with &&, and the
// first to fail leaves its message in the status.
#pragma once

#include <cinttypes>
#include <cstddef>
#include <cstdint>

#include <tk/infer.hpp>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

#include "kernels/compiler.hpp"

namespace tk::ops {

using std::int64_t;

/// An argument without its data. Rank 0 acts as shape [1].
struct Argument {
  Argument(const char* argument_name, const ConstTensorView& view)
      : name(argument_name), dtype(view.dtype()), shape(view.shape()) {}
  Argument(const char* argument_name, const infer::Type& type)
      : name(argument_name), dtype(type.dtype), shape(type.shape) {}

  [[nodiscard]] int rank() const { return shape.size() == 0 ? 1 : shape.size(); }
  [[nodiscard]] int64_t extent(int axis) const { return shape.size() == 0 ? 1 : shape[axis]; }
  /// True also if an unknown extent could make it so.
  [[nodiscard]] bool empty() const {
    bool none = false;
    for (const int64_t length : shape) none = none || length <= 0;
    return none;
  }

  const char* name;
  DType dtype;
  const Dims& shape;
};

/// The addresses from a view's lowest byte to past its highest.
struct Span {
  std::uintptr_t begin = 0;
  std::uintptr_t end = 0;

  [[nodiscard]] bool meets(Span other) const { return begin < other.end && other.begin < end; }
};

/// An argument with its data. `Checks::tensor` fills in what follows the view.
struct Tensor : Argument {
  Tensor(const char* argument_name, const ConstTensorView& tensor) : Argument(argument_name, tensor), view(tensor) {}

  [[nodiscard]] const std::byte* data() const { return static_cast<const std::byte*>(view.data()); }
  [[nodiscard]] bool empty() const { return elements == 0; }
  /// In bytes. The view's own may be anything on an axis of size 1, or if it is empty.
  [[nodiscard]] int64_t stride(int axis) const {
    return elements > 1 && shape[axis] > 1 ? view.strides()[axis] * element_bytes : 0;
  }

  const ConstTensorView& view;
  int64_t element_bytes = 0;
  int64_t elements = 0;
  bool row_major = false;  ///< and without gaps
  Span span;
};

/// "[2, 3]", for messages.
class Text {
 public:
  explicit Text(const Dims& dims);
  [[nodiscard]] const char* c_str() const { return text_; }

 private:
  char text_[128] = {};
};

/// True for a row-major view with elements and nothing wrong. In a small call, the full check would take longer than
/// the work.
inline bool measure_if_plain(Tensor& tensor) {
  const Dims& strides = tensor.view.strides();
  const auto element_bytes = static_cast<int64_t>(size_of(tensor.dtype));
  if (tensor.shape.size() > max_rank || tensor.shape.size() != strides.size()) return false;
  int64_t elements = 1;
  for (int axis = strides.size() - 1; axis >= 0; --axis) {
    const int64_t extent = tensor.shape[axis];
    if (extent <= 0 || strides[axis] != elements || compiler::multiply_overflows(elements, extent, elements))
      return false;
  }
  const auto address = reinterpret_cast<std::intptr_t>(tensor.data());  // null if the view has a defect
  std::ptrdiff_t bytes = 0;
  // For an unknown dtype, the mask holds every bit.
  if (address <= 0 || (address & (element_bytes - 1)) != 0 ||
      compiler::multiply_overflows(elements, element_bytes, bytes))
    return false;
  tensor.element_bytes = element_bytes;
  tensor.elements = elements;
  tensor.row_major = true;
  tensor.span.begin = static_cast<std::uintptr_t>(address);
  tensor.span.end = tensor.span.begin + static_cast<std::uintptr_t>(bytes);
  return true;
}

class Checks {
 public:
  Checks(const char* op, Status& status) : op_(op), status_(status) {}

  [[nodiscard]] const char* op() const { return op_; }

  /// Always false.
  [[gnu::cold]] TK_PRINTF(3) bool fail(StatusCode code, const char* format, ...) const;

  /// It comes first. For a scratch query it starts the answer at 0, and lets the tensors after it have null data.
  [[nodiscard]] bool options(const Options& options) const {
    return (options.max_threads == 0 && options.index_policy == IndexPolicy{} &&
            options.mean_rounding == MeanRounding{} && options.executor == nullptr && options.allocator == nullptr &&
            options.scratch_query == nullptr) ||
           chosen_options(options);
  }
  /// A dtype and a shape whose extents may be unknown.
  [[nodiscard]] bool type(const Argument& argument) const;
  /// All that can be wrong with one view.
  [[nodiscard]] bool tensor(Tensor& tensor) const { return measure_if_plain(tensor) || measure(tensor); }
  [[nodiscard]] bool no_overlap(const Tensor& tensor) const { return tensor.row_major || strides_keep_apart(tensor); }

  /// Gives the axis that `dim` names.
  [[nodiscard]] bool dim(const Argument& self, int64_t dim, int& axis) const {
    axis = static_cast<int>(dim < 0 ? dim + self.rank() : dim);
    return (dim >= -self.rank() && dim < self.rank()) ||
           fail(StatusCode::invalid_argument, "dim = %" PRId64 " is out of range for %s of rank %d", dim, self.name,
                self.shape.size());
  }
  [[nodiscard]] bool index_dtype(const Argument& index) const {
    return (index.dtype >= DType::int8 && index.dtype <= DType::uint64) ||
           fail(StatusCode::dtype_mismatch, "%s must be an integer, not %s", index.name, name_of(index.dtype));
  }
  [[nodiscard]] bool same_dtype(const Argument& argument, const Argument& model) const {
    return argument.dtype == model.dtype || fail(StatusCode::dtype_mismatch, "%s is %s but %s is %s", argument.name,
                                                 name_of(argument.dtype), model.name, name_of(model.dtype));
  }
  [[nodiscard]] bool reduction(const Argument& self, Reduce reduce, bool with_arg = false) const;
  /// The positions of the winners in `self`, as an output of its own.
  [[nodiscard]] bool arg(Tensor& arg, const Tensor& self) const;
  /// An array of index tensors, before any of them is read.
  [[nodiscard]] bool index_count(const void* indices, int64_t count) const;

  [[nodiscard]] bool vector(const Argument& index) const;
  [[nodiscard]] bool has_shape(const Argument& argument, const Dims& shape) const;
  /// `index` has the rank of `other`, and is no larger on any axis but `except`.
  [[nodiscard]] bool fits_in(const Argument& index, const Argument& other, int except = -1) const;

 private:
  [[nodiscard]] bool shape(const Argument& argument, bool may_be_unknown) const;
  [[nodiscard]] bool chosen_options(const Options& options) const;
  [[nodiscard]] bool measure(Tensor& tensor) const;
  [[nodiscard]] bool strides_keep_apart(const Tensor& tensor) const;

  const char* op_;
  Status& status_;
  mutable bool needs_data_ = true;
};

bool may_overlap_itself(const Tensor& tensor, bool ignoring_broadcast = false);

/// Whether two extents, known or not, may be equal.
inline bool may_equal(int64_t a, int64_t b) { return a == b || a == unknown_extent || b == unknown_extent; }

/// The shape of `self` with `extent` slices along `axis`.
Dims with_extent(const Argument& self, int axis, int64_t extent);

/// Completes the result of an inference that has passed its checks.
void describe_result(infer::Result& result, const Checks& check, DType dtype, const Dims& shape);

}  // namespace tk::ops

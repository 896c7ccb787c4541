// The checks that operators and inference share. Each returns whether it passed, so that they chain with &&, and the
// first to fail leaves its message in the status.
#pragma once

#include <cinttypes>
#include <cstdint>

#include <tk/infer.hpp>
#include <tk/status.hpp>

#include "kernels/compiler.hpp"
#include "ops/tensor.hpp"

namespace tk::ops {

/// "[2, 3]", for messages.
class Text {
 public:
  explicit Text(const Dims& dims);
  [[nodiscard]] const char* c_str() const { return text_; }

 private:
  char text_[128] = {};
};

class Checks {
 public:
  Checks(const char* op, Status& status) : op_(op), status_(status) {}

  [[nodiscard]] const char* op() const { return op_; }

  /// Always false.
  [[gnu::cold]] TK_PRINTF(3) bool fail(StatusCode code, const char* format, ...) const;

  /// A dtype and a shape. Its extents may be unknown, unless it `has_data`.
  [[nodiscard]] bool type(const Argument& argument, bool has_data = false) const;
  [[nodiscard]] bool no_overlap(const Tensor& tensor) const { return tensor.is_nested || strides_keep_apart(tensor); }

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
  /// The positions of the winners in `self`.
  [[nodiscard]] bool arg(const Tensor& arg, const Tensor& self) const;
  /// An array of index tensors, before any of them is read.
  [[nodiscard]] bool index_count(const void* indices, int64_t count) const;

  [[nodiscard]] bool vector(const Argument& index) const { return index.rank() == 1 || fail_for_vector(index); }
  [[nodiscard]] bool has_shape(const Argument& argument, const Dims& shape) const {
    return argument.shape == shape || may_have_shape(argument, shape);
  }
  /// `index` has the rank of `other`, and is no larger on any axis but `except`.
  [[nodiscard]] bool fits_in(const Argument& index, const Argument& other, int except = -1) const {
    bool fits = index.shape.size() == other.shape.size();
    for (int axis = 0; fits && axis < index.shape.size(); ++axis)
      fits = index.shape[axis] <= other.shape[axis] || axis == except;
    return fits || may_fit_in(index, other, except);
  }

 protected:
  [[nodiscard]] Status& status() const { return status_; }

 private:
  [[gnu::cold]] bool fail_for_vector(const Argument& index) const;
  /// The whole rules, with rank 0 and unknown extents.
  [[nodiscard]] bool may_have_shape(const Argument& argument, const Dims& shape) const;
  [[nodiscard]] bool may_fit_in(const Argument& index, const Argument& other, int except) const;
  [[nodiscard]] bool strides_keep_apart(const Tensor& tensor) const;

  const char* op_;
  Status& status_;
};

/// As the host gave them, in elements.
Text strides_of(const Tensor& tensor);

bool may_overlap_itself(const Tensor& tensor, bool ignoring_broadcast = false);

/// Whether two extents, known or not, may be equal.
inline bool may_equal(int64_t a, int64_t b) { return a == b || a == unknown_extent || b == unknown_extent; }

/// The shape of `self` with `extent` slices along `axis`.
Dims with_extent(const Argument& self, int axis, int64_t extent);

/// Completes the result of an inference that has passed its checks.
void describe_result(infer::Result& result, const Checks& check, DType dtype, const Dims& shape);

}  // namespace tk::ops

// The checks that operators and inference share. Each returns whether it passed, so that they chain with &&, and the
// first to fail leaves its message in the status.
#pragma once

#include <cstdint>

#include <tk/infer.hpp>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>
#include <tk/tensor_view.hpp>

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

/// An argument with its data. `Checks::tensor` fills in the span.
struct Tensor : Argument {
  Tensor(const char* argument_name, const ConstTensorView& tensor) : Argument(argument_name, tensor), view(tensor) {}

  [[nodiscard]] const std::byte* data() const { return static_cast<const std::byte*>(view.data()); }
  [[nodiscard]] int64_t element_bytes() const { return static_cast<int64_t>(size_of(dtype)); }
  /// In bytes. On an axis of size 1 the view's own may be anything.
  [[nodiscard]] int64_t stride(int axis) const { return extent(axis) > 1 ? view.strides()[axis] * element_bytes() : 0; }

  const ConstTensorView& view;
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

class Checks {
 public:
  Checks(const char* op, Status& status) : op_(op), status_(status) {}

  /// Always false.
  [[gnu::cold, gnu::format(printf, 3, 4)]] bool fail(StatusCode code, const char* format, ...) const;

  [[nodiscard]] bool options(const Options& options) const;
  /// A dtype and a shape whose extents may be unknown.
  [[nodiscard]] bool type(const Argument& argument) const;
  /// All that can be wrong with one view.
  [[nodiscard]] bool tensor(Tensor& tensor) const;
  [[nodiscard]] bool no_overlap(const Tensor& tensor) const;

  /// Gives the axis that `dim` names.
  [[nodiscard]] bool dim(const Argument& self, int64_t dim, int& axis) const;
  [[nodiscard]] bool index_dtype(const Argument& index) const;
  [[nodiscard]] bool same_dtype(const Argument& argument, const Argument& model) const;
  [[nodiscard]] bool reduction(const Argument& self, Reduce reduce, bool with_arg = false) const;

  [[nodiscard]] bool vector(const Argument& index) const;
  [[nodiscard]] bool has_shape(const Argument& argument, const Dims& shape) const;
  /// `index` has the rank of `other`, and is no larger on any axis but `except`.
  [[nodiscard]] bool fits_in(const Argument& index, const Argument& other, int except = -1) const;

 private:
  bool shape(const Argument& argument, bool may_be_unknown) const;

  const char* op_;
  Status& status_;
};

bool may_overlap_itself(const Tensor& tensor, bool ignoring_broadcast = false);

/// Whether two extents, known or not, may be equal.
inline bool may_equal(int64_t a, int64_t b) { return a == b || a == unknown_extent || b == unknown_extent; }

/// The shape of `self` with `extent` slices along `axis`.
Dims with_extent(const Argument& self, int axis, int64_t extent);

/// Completes the result of an inference that has passed its checks.
void describe_result(infer::Result& result, const Checks& check, DType dtype, const Dims& shape);

}  // namespace tk::ops

// The operators with one index per slice: index_fill, index_copy and index_reduce. Each is a scatter whose index is
// broadcast over the other axes.
#include <tk/index_copy.hpp>
#include <tk/index_fill.hpp>
#include <tk/index_reduce.hpp>
#include <tk/infer.hpp>

#include "ops/form.hpp"

namespace tk {

using namespace ops;

namespace {

template <class Source>
bool check_slices(const Checks& check, const Form<Source>& form, const Argument& self, int64_t dim,
                  const Argument& index, int& axis, Value& value) {
  if (!(check.dim(self, dim, axis) && check.index_dtype(index) && form.suits(check, self, value))) return false;
  if (form.src == nullptr && index.empty()) return true;
  if (!check.vector(index)) return false;
  const infer::Type updates{self.dtype, with_extent(self, axis, index.extent(0))};
  return form.src != nullptr ? check.has_shape(*form.src, updates.shape) : check.type({"the updates", updates});
}

Status run(const Form<Tensor>& form, const TensorView& self_view, int64_t dim, const ConstTensorView& index_view,
           const Options& options, bool include_self = false) {
  Status status;
  const Checks check(form.op, status);
  Tensor self("self", self_view);
  Tensor index("index", index_view);
  int axis = 0;
  Value value;
  if (form.well_formed(check, options, self, index) && check_slices(check, form, self, dim, index, axis, value) &&
      !index.empty() && check.no_overlap(self)) {
    Call call(check, options, with_extent(self, axis, index.extent(0)), axis);
    call.set_self(self);
    call.set_slice_index(index);
    form.scatter(call, value, include_self);
  }
  return status;
}

constexpr auto infer_result = infer_along_axis<check_slices<const Argument>>;

}  // namespace

Status index_fill(const TensorView& self, int64_t dim, const ConstTensorView& index, const Scalar& value,
                  const Options& options) noexcept {
  return run({.op = "index_fill", .value = &value}, self, dim, index, options);
}

Status index_copy(const TensorView& self, int64_t dim, const ConstTensorView& index, const ConstTensorView& src_view,
                  const Options& options) noexcept {
  Tensor src("src", src_view);
  return run({.op = "index_copy", .src = &src}, self, dim, index, options);
}

Status index_reduce(const TensorView& self, int64_t dim, const ConstTensorView& index, const ConstTensorView& src_view,
                    Reduce reduce, bool include_self, const Options& options) noexcept {
  Tensor src("src", src_view);
  return run({.op = "index_reduce", .src = &src, .reduce = reduce}, self, dim, index, options, include_self);
}

infer::Result infer::index_fill(const Type& self, int64_t dim, const Type& index, const Scalar& value) noexcept {
  return infer_result({.op = "index_fill", .value = &value}, self, dim, index);
}

infer::Result infer::index_copy(const Type& self, int64_t dim, const Type& index, const Type& src_type) noexcept {
  const Argument src("src", src_type);
  return infer_result({.op = "index_copy", .src = &src}, self, dim, index);
}

infer::Result infer::index_reduce(const Type& self, int64_t dim, const Type& index, const Type& src_type,
                                  Reduce reduce) noexcept {
  const Argument src("src", src_type);
  return infer_result({.op = "index_reduce", .src = &src, .reduce = reduce}, self, dim, index);
}

}  // namespace tk

// The operators with one index per element: scatter, scatter_reduce and scatter_arg_reduce.
#include <tk/fill.hpp>
#include <tk/infer.hpp>
#include <tk/scatter.hpp>
#include <tk/scatter_arg_reduce.hpp>
#include <tk/scatter_reduce.hpp>

#include "ops/form.hpp"

namespace tk {

using namespace ops;

namespace {

template <class Source>
bool check_scatter(const Checks& check, const Form<Source>& form, const Argument& self, int64_t dim,
                   const Argument& index, int& axis, Value& value) {
  return check.dim(self, dim, axis) && check.index_dtype(index) && form.suits(check, self, value) &&
         (index.empty() ||
          (check.fits_in(index, self, axis) && (form.src == nullptr || check.fits_in(index, *form.src))));
}

Status run(const Form<Tensor>& form, const TensorView& self_view, int64_t dim, const ConstTensorView& index_view,
           const Options& options, bool include_self = false, Tensor* arg = nullptr) {
  Status status;
  const Checks check(form.op, status);
  Tensor self("self", self_view);
  Tensor index("index", index_view);
  int axis = 0;
  Value value;
  if (!(form.well_formed(check, options, self, index) && check_scatter(check, form, self, dim, index, axis, value) &&
        (arg == nullptr || check.arg(*arg, self)))) {
    return status;
  }
  if (index.empty()) {
    if (arg != nullptr) status = fill(static_cast<const TensorView&>(arg->view), int64_t{-1}, options);
    return status;
  }
  if (!check.no_overlap(self)) return status;

  Call call(check, options, index.shape, axis);
  call.set_self(self);
  if (arg != nullptr) call.set_arg(*arg);
  call.set_index(index);
  form.scatter(call, value, include_self);
  return status;
}

constexpr auto infer_result = infer_along_axis<check_scatter<const Argument>>;

}  // namespace

Status scatter(const TensorView& self, int64_t dim, const ConstTensorView& index, const ConstTensorView& src_view,
               const Options& options) noexcept {
  Tensor src("src", src_view);
  return run({.op = "scatter", .src = &src}, self, dim, index, options);
}

Status scatter(const TensorView& self, int64_t dim, const ConstTensorView& index, const Scalar& value,
               const Options& options) noexcept {
  return run({.op = "scatter", .value = &value}, self, dim, index, options);
}

Status scatter_reduce(const TensorView& self, int64_t dim, const ConstTensorView& index,
                      const ConstTensorView& src_view, Reduce reduce, bool include_self,
                      const Options& options) noexcept {
  Tensor src("src", src_view);
  return run({.op = "scatter_reduce", .src = &src, .reduce = reduce}, self, dim, index, options, include_self);
}

Status scatter_arg_reduce(const TensorView& self, const TensorView& arg_view, int64_t dim, const ConstTensorView& index,
                          const ConstTensorView& src_view, Reduce reduce, bool include_self,
                          const Options& options) noexcept {
  Tensor src("src", src_view);
  Tensor arg("arg", arg_view);
  return run({.op = "scatter_arg_reduce", .src = &src, .reduce = reduce, .with_arg = true}, self, dim, index, options,
             include_self, &arg);
}

infer::Result infer::scatter(const Type& self, int64_t dim, const Type& index, const Type& src_type) noexcept {
  const Argument src("src", src_type);
  return infer_result({.op = "scatter", .src = &src}, self, dim, index);
}

infer::Result infer::scatter(const Type& self, int64_t dim, const Type& index, const Scalar& value) noexcept {
  return infer_result({.op = "scatter", .value = &value}, self, dim, index);
}

infer::Result infer::scatter_reduce(const Type& self, int64_t dim, const Type& index, const Type& src_type,
                                    Reduce reduce) noexcept {
  const Argument src("src", src_type);
  return infer_result({.op = "scatter_reduce", .src = &src, .reduce = reduce}, self, dim, index);
}

infer::Result infer::scatter_arg_reduce(const Type& self, int64_t dim, const Type& index, const Type& src_type,
                                        Reduce reduce) noexcept {
  const Argument src("src", src_type);
  return infer_result({.op = "scatter_arg_reduce", .src = &src, .reduce = reduce, .with_arg = true}, self, dim, index);
}

}  // namespace tk

// The operators with one index per element: scatter, scatter_reduce and scatter_arg_reduce.
#include <tk/scatter.hpp>
#include <tk/scatter_arg_reduce.hpp>
#include <tk/scatter_reduce.hpp>

#include "ops/form.hpp"
#include "ops/indexed.hpp"

using namespace tk;
using namespace ops;

namespace {

template <class Index>
bool check_elements(const Checks& check, const Form& form, const Argument& self, int64_t dim, const Index& index,
                    const Argument& src, int& axis) {
  return check.dim(self, dim, axis) && check.index_dtype(index) &&
         (index.empty() || (check.fits_in(index, self, axis) && (form.has_value || check.fits_in(index, src))));
}

[[gnu::flatten]] void scatter_elements(Call& call, const Form& form, Given self_given, Given arg_given, int64_t dim,
                                       Given index_given, Given src_given) {
  Tensor self;
  Tensor arg;
  Tensor index;
  Tensor src;
  if (!(call.output(self, "self", op::target, self_given) &&
        (!form.with_arg || (call.output(arg, "arg", op::arg, arg_given) && call.arg(arg, self))) &&
        call.input(index, "index", op::index, index_given) && form.read_source(call, src, "src", src_given))) {
    return;
  }
  const kernels::Kernel* const kernel = form.kernel(call, self, src);
  int axis = 0;
  if (kernel != nullptr && check_elements(call, form, self, dim, index, src, axis) &&
      (index.empty() || call.no_overlap(self))) {
    const Options& options = call.options();
    call.launch(
        Indexed({kernel, call.conversion(), form.rule(options), options.index_policy, axis, /*by_slices=*/false},
                {&self, &index, &src, form.with_arg ? &arg : nullptr}, options.tuning));
  }
}

constexpr auto infer_elements = infer_along_axis<check_elements<Argument>>;

}  // namespace

Status tk::scatter(const TensorView& self, int64_t dim, const ConstTensorView& index, const ConstTensorView& src,
                   const Options& options) noexcept {
  return invoke("scatter", options,
                [&](Call& call) { scatter_elements(call, Form::moving(), self, Given::none(), dim, index, src); });
}

tk_status tk_scatter(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                     const tk_options* options) {
  return invoke("scatter", options,
                [&](Call& call) { scatter_elements(call, Form::moving(), self, Given::none(), dim, index, src); });
}

Status tk::scatter(const TensorView& self, int64_t dim, const ConstTensorView& index, const Scalar& value,
                   const Options& options) noexcept {
  return invoke("scatter", options,
                [&](Call& call) { scatter_elements(call, Form::filling(), self, Given::none(), dim, index, value); });
}

tk_status tk_scatter_value(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* value,
                           const tk_options* options) {
  return invoke("scatter", options,
                [&](Call& call) { scatter_elements(call, Form::filling(), self, Given::none(), dim, index, value); });
}

Status tk::scatter_reduce(const TensorView& self, int64_t dim, const ConstTensorView& index, const ConstTensorView& src,
                          Reduce reduce, bool include_self, const Options& options) noexcept {
  return invoke("scatter_reduce", options, [&](Call& call) {
    scatter_elements(call, Form::reducing(reduce, include_self), self, Given::none(), dim, index, src);
  });
}

tk_status tk_scatter_reduce(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                            int32_t reduce, bool include_self, const tk_options* options) {
  return invoke("scatter_reduce", options, [&](Call& call) {
    scatter_elements(call, Form::reducing(Reduce{reduce}, include_self), self, Given::none(), dim, index, src);
  });
}

Status tk::scatter_arg_reduce(const TensorView& self, const TensorView& arg, int64_t dim, const ConstTensorView& index,
                              const ConstTensorView& src, Reduce reduce, bool include_self,
                              const Options& options) noexcept {
  return invoke("scatter_arg_reduce", options, [&](Call& call) {
    scatter_elements(call, Form::reducing(reduce, include_self, /*with_arg=*/true), self, arg, dim, index, src);
  });
}

tk_status tk_scatter_arg_reduce(const DLTensor* self, const DLTensor* arg, int64_t dim, const DLTensor* index,
                                const DLTensor* src, int32_t reduce, bool include_self, const tk_options* options) {
  return invoke("scatter_arg_reduce", options, [&](Call& call) {
    scatter_elements(call, Form::reducing(Reduce{reduce}, include_self, /*with_arg=*/true), self, arg, dim, index, src);
  });
}

infer::Result infer::scatter(const Type& self, int64_t dim, const Type& index, const Type& src) noexcept {
  return infer_elements("scatter", Form::moving(), self, dim, index, &src, nullptr);
}

infer::Result infer::scatter(const Type& self, int64_t dim, const Type& index, const Scalar& value) noexcept {
  return infer_elements("scatter", Form::filling(), self, dim, index, nullptr, &value);
}

infer::Result infer::scatter_reduce(const Type& self, int64_t dim, const Type& index, const Type& src,
                                    Reduce reduce) noexcept {
  return infer_elements("scatter_reduce", Form::reducing(reduce), self, dim, index, &src, nullptr);
}

infer::Result infer::scatter_arg_reduce(const Type& self, int64_t dim, const Type& index, const Type& src,
                                        Reduce reduce) noexcept {
  return infer_elements("scatter_arg_reduce", Form::reducing(reduce, true, /*with_arg=*/true), self, dim, index, &src,
                        nullptr);
}

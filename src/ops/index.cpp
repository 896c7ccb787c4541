// The operators with one index per slice: index_fill, index_copy and index_reduce. Each is a scatter whose index is
// broadcast over the other axes.
#include <tk/index_copy.hpp>
#include <tk/index_fill.hpp>
#include <tk/index_reduce.hpp>

#include "ops/form.hpp"
#include "ops/indexed.hpp"

using namespace tk;
using namespace ops;

namespace {

bool check_slices(const Checks& check, const Form& form, const Argument& self, int64_t dim, const Argument& index,
                  const Argument& src, int& axis) {
  if (!(check.dim(self, dim, axis) && check.index_dtype(index))) return false;
  if (form.has_value && index.empty()) return true;
  if (!check.vector(index)) return false;
  const Dims updates = with_extent(self, axis, index.extent(0));
  return form.has_value ? check.type({"the updates", {self.dtype, updates}}) : check.has_shape(src, updates);
}

[[gnu::flatten]] void scatter_slices(Call& call, const Form& form, Given self_given, int64_t dim, Given index_given,
                                     Given src_given) {
  Tensor self;
  Tensor index;
  Tensor src;
  if (!(call.output(self, "self", op::target, self_given) && call.input(index, "index", op::index, index_given) &&
        form.read_source(call, src, "src", src_given))) {
    return;
  }
  const kernels::Kernel* const kernel = form.kernel(call, self, src);
  int axis = 0;
  if (kernel != nullptr && check_slices(call, form, self, dim, index, src, axis) &&
      (index.empty() || call.no_overlap(self))) {
    const Options& options = call.options();
    call.launch(Indexed({kernel, call.conversion(), form.rule(options), options.index_policy, axis, /*by_slices=*/true},
                        {&self, &index, &src}, options.tuning));
  }
}

constexpr auto infer_slices = infer_along_axis<check_slices>;

}  // namespace

Status tk::index_fill(const TensorView& self, int64_t dim, const ConstTensorView& index, const Scalar& value,
                      const Options& options) noexcept {
  return invoke("index_fill", options,
                [&](Call& call) { scatter_slices(call, Form::filling(), self, dim, index, value); });
}

tk_status tk_index_fill(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* value,
                        const tk_options* options) {
  return invoke("index_fill", options,
                [&](Call& call) { scatter_slices(call, Form::filling(), self, dim, index, value); });
}

Status tk::index_copy(const TensorView& self, int64_t dim, const ConstTensorView& index, const ConstTensorView& src,
                      const Options& options) noexcept {
  return invoke("index_copy", options,
                [&](Call& call) { scatter_slices(call, Form::moving(), self, dim, index, src); });
}

tk_status tk_index_copy(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                        const tk_options* options) {
  return invoke("index_copy", options,
                [&](Call& call) { scatter_slices(call, Form::moving(), self, dim, index, src); });
}

Status tk::index_reduce(const TensorView& self, int64_t dim, const ConstTensorView& index, const ConstTensorView& src,
                        Reduce reduce, bool include_self, const Options& options) noexcept {
  return invoke("index_reduce", options,
                [&](Call& call) { scatter_slices(call, Form::reducing(reduce, include_self), self, dim, index, src); });
}

tk_status tk_index_reduce(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src, int32_t reduce,
                          bool include_self, const tk_options* options) {
  return invoke("index_reduce", options, [&](Call& call) {
    scatter_slices(call, Form::reducing(Reduce{reduce}, include_self), self, dim, index, src);
  });
}

infer::Result infer::index_fill(const Type& self, int64_t dim, const Type& index, const Scalar& value) noexcept {
  return infer_slices("index_fill", Form::filling(), self, dim, index, nullptr, &value);
}

infer::Result infer::index_copy(const Type& self, int64_t dim, const Type& index, const Type& src) noexcept {
  return infer_slices("index_copy", Form::moving(), self, dim, index, &src, nullptr);
}

infer::Result infer::index_reduce(const Type& self, int64_t dim, const Type& index, const Type& src,
                                  Reduce reduce) noexcept {
  return infer_slices("index_reduce", Form::reducing(reduce), self, dim, index, &src, nullptr);
}

// The operators that read by index: gather and index_select.
#include <tk/gather.hpp>
#include <tk/index_select.hpp>
#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/call.hpp"
#include "ops/indexed.hpp"

using namespace tk;
using namespace ops;

namespace {

enum class Picks { elements, slices };

/// Gives the shape of `out`.
template <class Index>
bool check_gather(const Checks& check, Picks picks, const Argument& input, int64_t dim, const Index& index, int& axis,
                  Dims& shape) {
  if (!(check.dim(input, dim, axis) && check.index_dtype(index))) return false;
  if (picks == Picks::elements) {
    shape = index.shape;
    return index.empty() || check.fits_in(index, input, axis);
  }
  shape = with_extent(input, axis, index.extent(0));
  return check.vector(index);
}

[[gnu::flatten]] void pick(Call& call, Picks picks, Given out_given, Given input_given, int64_t dim,
                           Given index_given) {
  Tensor out;
  Tensor input;
  Tensor index;
  int axis = 0;
  Dims shape;
  if (call.output(out, "out", op::values, out_given) && call.input(input, "input", op::target, input_given) &&
      call.input(index, "index", op::index, index_given) && check_gather(call, picks, input, dim, index, axis, shape) &&
      call.dtypes_agree(out, input) && call.has_shape(out, shape) && call.no_overlap(out)) {
    const kernels::Kernel& kernel = dispatch::mover(out.element_bytes, /*gathers=*/true);
    const Options& options = call.options();
    call.launch(Indexed({&kernel, call.conversion(), {}, options.index_policy, axis, picks == Picks::slices},
                        {&input, &index, &out}, options.tuning));
  }
}

infer::Result infer_result(const char* op, Picks picks, const infer::Type& input, int64_t dim,
                           const infer::Type& index) {
  infer::Result result;
  const Checks check(op, result.status);
  int axis = 0;
  Dims shape;
  if (check.type({"input", input}) && check.type({"index", index}) &&
      check_gather(check, picks, {"input", input}, dim, Argument("index", index), axis, shape)) {
    describe_result(result, check, input.dtype, shape);
  }
  return result;
}

}  // namespace

Status tk::gather(const TensorView& out, const ConstTensorView& input, int64_t dim, const ConstTensorView& index,
                  const Options& options) noexcept {
  return invoke("gather", options, [&](Call& call) { pick(call, Picks::elements, out, input, dim, index); });
}

tk_status tk_gather(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* index,
                    const tk_options* options) {
  return invoke("gather", options, [&](Call& call) { pick(call, Picks::elements, out, input, dim, index); });
}

Status tk::index_select(const TensorView& out, const ConstTensorView& input, int64_t dim, const ConstTensorView& index,
                        const Options& options) noexcept {
  return invoke("index_select", options, [&](Call& call) { pick(call, Picks::slices, out, input, dim, index); });
}

tk_status tk_index_select(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* index,
                          const tk_options* options) {
  return invoke("index_select", options, [&](Call& call) { pick(call, Picks::slices, out, input, dim, index); });
}

infer::Result infer::gather(const Type& input, int64_t dim, const Type& index) noexcept {
  return infer_result("gather", Picks::elements, input, dim, index);
}

infer::Result infer::index_select(const Type& input, int64_t dim, const Type& index) noexcept {
  return infer_result("index_select", Picks::slices, input, dim, index);
}

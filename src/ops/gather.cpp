// The operators that read by index: gather and index_select.
#include <tk/gather.hpp>
#include <tk/index_select.hpp>
#include <tk/infer.hpp>

#include "ops/call.hpp"

namespace tk {

using namespace ops;

namespace {

enum class Picks { elements, slices };

const char* op_for(Picks picks) { return picks == Picks::elements ? "gather" : "index_select"; }

/// Gives the shape of `out`.
bool check_gather(const Checks& check, Picks picks, const Argument& input, int64_t dim, const Argument& index,
                  int& axis, Dims& shape) {
  if (!(check.dim(input, dim, axis) && check.index_dtype(index))) return false;
  if (picks == Picks::elements) {
    shape = index.shape;
    return index.empty() || check.fits_in(index, input, axis);
  }
  shape = with_extent(input, axis, index.extent(0));
  return check.vector(index);
}

Status run(Picks picks, const TensorView& out_view, const ConstTensorView& input_view, int64_t dim,
           const ConstTensorView& index_view, const Options& options) {
  Status status;
  const Checks check(op_for(picks), status);
  Tensor out("out", out_view);
  Tensor input("input", input_view);
  Tensor index("index", index_view);
  int axis = 0;
  Dims shape;
  if (check.options(options) && check.tensor(out) && check.tensor(input) && check.tensor(index) &&
      check_gather(check, picks, input, dim, index, axis, shape) && check.same_dtype(out, input) &&
      check.has_shape(out, shape) && !index.empty() && check.no_overlap(out)) {
    Call call(check, options, shape, axis);
    call.set_gather(out, input);
    picks == Picks::elements ? call.set_index(index) : call.set_slice_index(index);
    call.run();
  }
  return status;
}

infer::Result infer_result(Picks picks, const infer::Type& input, int64_t dim, const infer::Type& index) {
  infer::Result result;
  const Checks check(op_for(picks), result.status);
  int axis = 0;
  Dims shape;
  if (check.type({"input", input}) && check.type({"index", index}) &&
      check_gather(check, picks, {"input", input}, dim, {"index", index}, axis, shape)) {
    describe_result(result, check, input.dtype, shape);
  }
  return result;
}

}  // namespace

Status gather(const TensorView& out, const ConstTensorView& input, int64_t dim, const ConstTensorView& index,
              const Options& options) noexcept {
  return run(Picks::elements, out, input, dim, index, options);
}

Status index_select(const TensorView& out, const ConstTensorView& input, int64_t dim, const ConstTensorView& index,
                    const Options& options) noexcept {
  return run(Picks::slices, out, input, dim, index, options);
}

infer::Result infer::gather(const Type& input, int64_t dim, const Type& index) noexcept {
  return infer_result(Picks::elements, input, dim, index);
}

infer::Result infer::index_select(const Type& input, int64_t dim, const Type& index) noexcept {
  return infer_result(Picks::slices, input, dim, index);
}

}  // namespace tk

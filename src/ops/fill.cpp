#include <tk/fill.hpp>
#include <tk/infer.hpp>

#include "ops/call.hpp"
#include "passes/copy.hpp"

using namespace tk;
using namespace ops;

namespace {

[[gnu::noinline]] void fill_strided(const Run& run, const Tensor& self) {
  // The order does not matter, so a broadcast axis is dropped and a reversed one turned round.
  passes::Axes axes;
  for (int axis = 0; axis < self.shape.size(); ++axis) {
    if (self.strides[axis] != 0)
      axes.push_back(passes::make_axis(self.shape[axis], {.target = std::abs(self.strides[axis])}));
  }
  // Tasks must not write the same element, not even with the same value.
  const runtime::Threads one_thread({.max_threads = 1});
  passes::copy(run.data[op::target] + self.lowest, run.data[op::values], self.element_bytes, axes,
               may_overlap_itself(self, /*ignoring_broadcast=*/true) ? one_thread : run.context.threads, "fill");
}

void run_fill(Run& run) {
  const Tensor& self = run.tensor(op::target);
  if (self.empty() || run.is_query()) return;
  if (!self.is_row_major()) return fill_strided(run, self);
  passes::copy_line(run.data[op::target], run.data[op::values], 0, self.element_bytes, self.elements,
                    run.context.threads, "fill");
}

void fill_tensor(Call& call, Given self_given, Given value_given) {
  Tensor self;
  Tensor value;
  if (call.output(self, "self", op::target, self_given) && call.value(value, value_given)) call.launch(&run_fill);
}

}  // namespace

Status tk::fill(const TensorView& self, const Scalar& value, const Options& options) noexcept {
  return invoke("fill", options, [&](Call& call) { fill_tensor(call, self, value); });
}

tk_status tk_fill(const DLTensor* self, const DLTensor* value, const tk_options* options) {
  return invoke("fill", options, [&](Call& call) { fill_tensor(call, self, value); });
}

infer::Result infer::fill(DType dtype, const Dims& shape, const Scalar& value) noexcept {
  Result result;
  const Checks check("fill", result.status);
  if (check.type({"self", {dtype, shape}}) && check_value(check, value, dtype))
    describe_result(result, check, dtype, shape);
  return result;
}

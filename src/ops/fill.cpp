#include <tk/fill.hpp>
#include <tk/infer.hpp>

#include "ops/operands.hpp"
#include "ops/value.hpp"
#include "passes/copy.hpp"

namespace tk {

using namespace ops;

namespace {

void fill_strided(const Tensor& self, const Value& value, const Options& options) {
  // The order does not matter, so a broadcast axis is dropped and a reversed one turned round.
  std::byte* first = address_of(self);
  passes::Axes axes;
  for (int axis = 0; axis < self.shape.size(); ++axis) {
    const int64_t stride = self.stride(axis);
    if (stride < 0) first += stride * (self.shape[axis] - 1);
    if (stride != 0) axes.push_back({self.shape[axis], {std::abs(stride)}});
  }
  // Tasks must not write the same element, not even with the same value.
  const Options one_thread{.max_threads = 1};
  const runtime::Threads threads(may_overlap_itself(self, /*ignoring_broadcast=*/true) ? one_thread : options);
  passes::copy(first, value.bytes, self.element_bytes, axes, threads, "fill");
}

}  // namespace

Status fill(const TensorView& self_view, const Scalar& value, const Options& options) noexcept {
  Status status;
  const Checks check("fill", status);
  Tensor self("self", self_view);
  Value converted;
  if (!(check.options(options) && check.tensor(self) && convert(check, value, self.dtype, converted)) || self.empty() ||
      options.scratch_query != nullptr)
    return status;

  if (self.row_major) {
    passes::fill_line(address_of(self), converted.bytes, self.element_bytes, self.elements, runtime::Threads(options));
  } else {
    fill_strided(self, converted, options);
  }
  return status;
}

infer::Result infer::fill(DType dtype, const Dims& shape, const Scalar& value) noexcept {
  Result result;
  const Checks check("fill", result.status);
  const Type self{dtype, shape};
  Value converted;
  if (check.type({"self", self}) && convert(check, value, dtype, converted))
    describe_result(result, check, dtype, shape);
  return result;
}

}  // namespace tk

// plan_softmax: the softmax of each group of a plan, and the logarithm of its sum of exponentials.
#include <algorithm>
#include <limits>

#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/plan_walk.hpp"

using namespace tk;
using namespace ops;
using detail::PlanState;

namespace {

/// An exponential and a division take about as long as moving so many elements.
constexpr int64_t effort = 4;

bool check_softmax(const Checks& check, PlanShape plan, int64_t dim, const Argument& src, int& axis) {
  plan.has_sources = false;
  return (is_floating_point(src.dtype) ||
          check.fail(StatusCode::unsupported, "there is no softmax of %s", name_of(src.dtype))) &&
         (!dispatch::is_left_out(src.dtype) ||
          check.fail(StatusCode::unsupported,
                     "this build has no softmax of %s: add it to the CMake option TK_REDUCTION_DTYPES",
                     name_of(src.dtype))) &&
         check.dim(src, dim, axis) && plan.is_fed_by(check, src, axis);
}

/// Whether `out` is `src` itself, and nothing is written to it before the walk, which then needs no copy of `src`.
bool works_in_place(const Run& run, const PlanState& plan, const Tensor* out, const Tensor& src) {
  return out != nullptr && run.data[out->slot] == run.data[src.slot] && plan.groups.updates == plan.updates &&
         std::equal(src.strides, src.strides + src.rank(), out->strides);
}

void run_softmax(Run& run, const PlanState& plan, int axis, const Value& minus_infinity) {
  const Tensor* const out = run.find(role::by_update);
  const Tensor* const logsumexp = run.find(role::by_destination);
  Tensor src = run.tensor(role::by_source);
  if (((out == nullptr || out->empty()) && (logsumexp == nullptr || logsumexp->empty())) ||
      !(works_in_place(run, plan, out, src) || run.keep_apart(src)) || run.is_query()) {
    return;
  }
  passes::Groups groups = plan.groups;
  groups.sources = groups.positions;
  PlanWalk softmax(run, groups, {.by_destination = logsumexp, .by_source = &src, .by_update = out}, axis);
  if (out != nullptr && groups.updates != plan.updates) softmax.fill(*out, Value{}.bytes);
  if (logsumexp != nullptr && !has_every_destination(plan)) softmax.fill(*logsumexp, minus_infinity.bytes);
  softmax.walk().writes_empty_groups = logsumexp != nullptr;
  softmax.run("softmax", dispatch::softmax_loops(src.dtype), effort);
}

void softmax(Call& call, const PlanState* plan, Given out_given, Given logsumexp_given, int64_t dim, Given src_given) {
  const bool has_out = !out_given.is_none();
  const bool has_logsumexp = !logsumexp_given.is_none();
  Tensor out;
  Tensor logsumexp;
  Tensor src;
  PlanShape shape{};
  int axis = 0;
  const auto is_output = [&](const Tensor& output, int64_t slices) {
    return call.has_shape(output, with_extent(src, axis, slices)) && call.no_overlap(output);
  };
  constexpr float lowest = -std::numeric_limits<float>::infinity();
  Value minus_infinity;
  if (shape.read(call, plan) && (!has_out || call.output(out, "out", role::by_update, out_given)) &&
      (!has_logsumexp || call.output(logsumexp, "logsumexp", role::by_destination, logsumexp_given)) &&
      call.input(src, "src", role::by_source, src_given) && (!has_out || call.same_dtype(src, out)) &&
      (!has_logsumexp || call.same_dtype(src, logsumexp)) && check_softmax(call, shape, dim, src, axis) &&
      (!has_out || is_output(out, plan->updates)) && (!has_logsumexp || is_output(logsumexp, plan->size)) &&
      convert(call, &lowest, DType::float32, src.dtype, minus_infinity)) {
    call.launch([=](Run& run) { run_softmax(run, *plan, axis, minus_infinity); });
  }
}

infer::Result infer_softmax(const infer::PlanType& plan, int64_t dim, const infer::Type& src_type, bool of_logsumexp) {
  infer::Result result;
  const Checks check("plan_softmax", result.status);
  const Argument src("src", src_type);
  PlanShape shape{};
  int axis = 0;
  if (shape.read(check, plan) && check.type(src) && check_softmax(check, shape, dim, src, axis)) {
    // Of two extents that must be equal, the larger is the known one.
    const int64_t slices = of_logsumexp ? plan.size : std::max(plan.updates, src.extent(axis));
    describe_result(result, check, src.dtype, with_extent(src, axis, slices));
  }
  return result;
}

}  // namespace

Status tk::plan_softmax(const Plan& plan, const TensorView& out, int64_t dim, const ConstTensorView& src,
                        const Options& options) noexcept {
  return invoke("plan_softmax", options,
                [&](Call& call) { softmax(call, state_of(plan), out, Given::none(), dim, src); });
}

Status tk::plan_softmax(const Plan& plan, const TensorView& out, const TensorView& logsumexp, int64_t dim,
                        const ConstTensorView& src, const Options& options) noexcept {
  return invoke("plan_softmax", options, [&](Call& call) { softmax(call, state_of(plan), out, logsumexp, dim, src); });
}

Status tk::plan_logsumexp(const Plan& plan, const TensorView& logsumexp, int64_t dim, const ConstTensorView& src,
                          const Options& options) noexcept {
  return invoke("plan_softmax", options,
                [&](Call& call) { softmax(call, state_of(plan), Given::none(), logsumexp, dim, src); });
}

tk_status tk_plan_softmax(const tk_plan* plan, const DLTensor* out, const DLTensor* logsumexp, int64_t dim,
                          const DLTensor* src, const tk_options* options) {
  return invoke("plan_softmax", options, [&](Call& call) { softmax(call, state_of(plan), out, logsumexp, dim, src); });
}

infer::Result infer::plan_softmax(const PlanType& plan, int64_t dim, const Type& src) noexcept {
  return infer_softmax(plan, dim, src, /*of_logsumexp=*/false);
}

infer::Result infer::plan_logsumexp(const PlanType& plan, int64_t dim, const Type& src) noexcept {
  return infer_softmax(plan, dim, src, /*of_logsumexp=*/true);
}

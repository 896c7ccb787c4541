// A plan is the first half of the grouped strategy, kept; plan_reduce is the second.
#include "ops/plan.hpp"

#include <algorithm>
#include <cinttypes>
#include <limits>
#include <new>
#include <utility>

#include <tk/infer.hpp>

#include "kernels/keys.hpp"
#include "ops/describe.hpp"
#include "ops/stray_index.hpp"
#include "schedule/float_mode.hpp"
#include "schedule/strategies.hpp"

namespace tk {

using namespace ops;
using detail::PlanAccess;
using detail::PlanState;

namespace {

constexpr int64_t header_bytes = schedule::round_up(sizeof(PlanState), kernels::cache_line);

bool check_create(const Checks& check, const Argument& index, int64_t size, const Argument* sources) {
  return check.index_dtype(index) && check.vector(index) &&
         (size >= 0 || check.fail(StatusCode::invalid_argument, "size = %" PRId64 " is negative", size)) &&
         (sources == nullptr || (check.index_dtype(*sources) && check.has_shape(*sources, index.shape)));
}

/// With sources, `slices` is the least that `src` must have.
bool check_reduce(const Checks& check, int64_t size, int64_t slices, bool has_sources, const Argument& self,
                  int64_t dim, const Argument& src, Reduce reduce, int& axis) {
  if (!(check.dim(self, dim, axis) && check.same_dtype(src, self) && check.reduction(self, reduce) &&
        check.has_shape(self, with_extent(self, axis, size)) &&
        check.has_shape(src, with_extent(self, axis, has_sources ? unknown_extent : slices)))) {
    return false;
  }
  return src.extent(axis) == unknown_extent || src.extent(axis) >= slices ||
         check.fail(StatusCode::shape_mismatch,
                    "src has %" PRId64 " slices along dim %d, and the plan's sources need %" PRId64, src.extent(axis),
                    axis, slices);
}

kernels::Keys keys_of(const Tensor& vector) {
  return {vector.data(), vector.stride(0), 0, vector.dtype == DType::int64};
}

/// Gives one more than the highest source.
bool check_sources(const Checks& check, const Tensor& sources, int64_t& slices) {
  const kernels::Keys keys = keys_of(sources);
  slices = 0;
  for (int64_t e = 0; e < sources.extent(0); ++e) {
    const int64_t source = key_at(keys, e);
    if (source < 0 || source == std::numeric_limits<int64_t>::max()) {
      return check.fail(StatusCode::index_out_of_range,
                        "sources[%" PRId64 "] = %" PRId64 " is out of range for any src", e, source);
    }
    slices = std::max(slices, source + 1);
  }
  return true;
}

void create(const Checks& check, Plan& plan, const Tensor& index, int64_t size, const Tensor* sources,
            const Options& options) {
  const int64_t count = index.extent(0);
  int64_t slices = count;
  if (sources != nullptr && !check_sources(check, *sources, slices)) return;

  Call call(check, options, {count}, 0);
  call.set_slice_index(index, size);
  const schedule::Work& work = call.work();
  schedule::Context& context = call.context();
  const schedule::Sorter sorter(count, size, schedule::Sorter::tasks_for(count, context.threads),
                                std::max(count, slices));
  std::byte* const memory = context.scratch.take(sorter.memory_bytes());
  if (!call.has_memory()) return;
  const schedule::Order sorted = sorter.sort(work.keys(), memory, context.threads);
  if (!call.report(work.needs_check && sorted.count != count ? schedule::Outcome::stray_index
                                                             : schedule::Outcome::done))
    return;

  const Allocator allocator = schedule::allocator_or_default(options.allocator);
  const int64_t bytes = header_bytes + sorted.count * sorted.keys.row;
  auto* const block = static_cast<std::byte*>(allocator.allocate(allocator.context, bytes, kernels::cache_line));
  if (block == nullptr) {
    fail_for_memory(check, bytes);
    return;
  }
  const kernels::Keys source_keys = sources != nullptr ? keys_of(*sources) : kernels::Keys{};
  const schedule::Order kept =
      schedule::keep(sorted, block + header_bytes, sources != nullptr ? &source_keys : nullptr, context.threads);
  Plan made;
  PlanAccess::state(made) =
      new (block) PlanState{allocator, static_cast<std::size_t>(bytes), kept, slices, sources != nullptr};
  plan = std::move(made);
}

Status run_create(Plan& plan, const ConstTensorView& index_view, int64_t size, Tensor* sources,
                  const Options& options) {
  Status status;
  const Checks check("plan_create", status);
  Tensor index("index", index_view);
  if (check.options(options) && check.tensor(index) && (sources == nullptr || check.tensor(*sources)) &&
      check_create(check, index, size, sources)) {
    create(check, plan, index, size, sources, options);
  }
  return status;
}

}  // namespace

Plan::~Plan() {
  if (state_ == nullptr) return;
  const Allocator allocator = state_->allocator;
  allocator.deallocate(allocator.context, state_, state_->block_bytes, kernels::cache_line);
}

Status plan_create(Plan& plan, const ConstTensorView& index, int64_t size, const Options& options) noexcept {
  return run_create(plan, index, size, nullptr, options);
}

Status plan_create(Plan& plan, const ConstTensorView& index, int64_t size, const ConstTensorView& sources_view,
                   const Options& options) noexcept {
  Tensor sources("sources", sources_view);
  return run_create(plan, index, size, &sources, options);
}

Status detail::plan_reduce(const PlanState* plan, const TensorView& self_view, int64_t dim,
                           const ConstTensorView& src_view, Reduce reduce, bool include_self,
                           const Options& options) noexcept {
  Status status;
  const Checks check("plan_reduce", status);
  if (plan == nullptr) {
    check.fail(StatusCode::invalid_argument, "the plan is empty");
    return status;
  }
  Tensor self("self", self_view);
  Tensor src("src", src_view);
  int axis = 0;
  if (!(check.options(options) && check.tensor(self) && check.tensor(src) &&
        check_reduce(check, plan->order.keys.size, plan->slices, plan->has_sources, self, dim, src, reduce, axis) &&
        plan->slices != 0 && check.no_overlap(self))) {
    return status;
  }
  const infer::Type updates{self.dtype, with_extent(self, axis, plan->order.count)};
  if (!check.type({"the updates", updates})) return status;

  Call call(check, options, updates.shape, axis);
  call.set_output(self);
  schedule::Order order = plan->order;
  // A snapshot of all the slices could cost the size of `self`.
  if (src.span.meets(self.span) && order.count < plan->slices) {
    call.set_picked_src(src,
                        {std::exchange(order.positions, nullptr), order.keys.row, 0, order.keys.wide, plan->slices});
  } else {
    call.set_src(src, plan->slices);
  }
  call.set_reduction(self.dtype, reduce, include_self);
  call.work().size = self.extent(axis);
  if (call.has_work()) {
    const schedule::DefaultFloatMode mode;
    schedule::arrange(call.work());
    schedule::presorted(call.work(), order, call.context().threads);
  }
  return status;
}

Status plan_reduce(const Plan& plan, const TensorView& self, int64_t dim, const ConstTensorView& src, Reduce reduce,
                   bool include_self, const Options& options) noexcept {
  return detail::plan_reduce(PlanAccess::state(plan), self, dim, src, reduce, include_self, options);
}

infer::Result infer::plan_reduce(const Type& index_type, int64_t size, const Type* sources_type, const Type& self,
                                 int64_t dim, const Type& src, Reduce reduce) noexcept {
  Result result;
  const Checks check("plan_reduce", result.status);
  const bool has_sources = sources_type != nullptr;
  const Argument index("index", index_type);
  const Argument sources("sources", has_sources ? *sources_type : index_type);
  int axis = 0;
  if (check.type(index) && check.type(sources) && check.type({"self", self}) && check.type({"src", src}) &&
      check_create(check, index, size == unknown_extent ? 0 : size, &sources) &&
      check_reduce(check, size, has_sources ? 0 : index.extent(0), has_sources, {"self", self}, dim, {"src", src},
                   reduce, axis)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

}  // namespace tk

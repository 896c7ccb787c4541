// A plan is an index that has been checked and sorted. plan_reduce hands its groups to the planner.
#include "ops/plan.hpp"

#include <algorithm>
#include <cinttypes>
#include <limits>
#include <new>
#include <utility>

#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "kernels/keys.hpp"
#include "ops/call.hpp"
#include "ops/out_of_range.hpp"
#include "passes/keep.hpp"
#include "passes/sort.hpp"
#include "strategies/strategy.hpp"

namespace tk {

using namespace ops;
using detail::PlanAccess;
using detail::PlanState;

namespace {

constexpr int64_t header_bytes = passes::round_up(sizeof(PlanState), kernels::cache_line);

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
  runtime::Context context(options);
  const int64_t tasks = context.threads.tasks_for(runtime::product(count, passes::Sorter::bytes_per_key));
  const passes::Sorter sorter(count, size, tasks, context.threads.machine());
  std::byte* const memory = context.scratch.take(sorter.memory_bytes());
  if (context.scratch.is_query()) {
    const bool narrow = sources == nullptr || sources->element_bytes < 4 || sources->dtype == DType::int32;
    const int64_t most_slices = narrow ? int64_t{1} << 31 : std::numeric_limits<int64_t>::max();
    const passes::Keeper keeper(count, size, most_slices, sources != nullptr);
    return context.scratch.foresee(header_bytes + keeper.bytes() + kernels::cache_line);
  }
  int64_t slices = count;
  if (sources != nullptr && !check_sources(check, *sources, slices)) return;
  if (memory == nullptr) {
    fail_for_memory(check, context.scratch.refused_bytes());
    return;
  }
  const Keys keys = keys_of(index, size, options.index_policy);
  const passes::Groups sorted = sorter.sort(keys, memory, context.threads);
  if (is_checked(options.index_policy) && sorted.updates != count) {
    fail_for_index(check, index, options.index_policy, 0, size);
    return;
  }

  const passes::Keeper keeper(count, size, slices, sources != nullptr);
  const Allocator allocator = runtime::allocator_or_default(options.allocator);
  const auto bytes = static_cast<std::size_t>(header_bytes + keeper.bytes());
  auto* const block = static_cast<std::byte*>(runtime::allocate_block(allocator, header_bytes + keeper.bytes()));
  if (block == nullptr) {
    fail_for_memory(check, header_bytes + keeper.bytes());
    return;
  }
  const passes::Kept kept =
      keeper.keep(keys, sorted, sources != nullptr ? keys_of(*sources) : Keys{}, block + header_bytes, context.threads);
  Plan made;
  PlanAccess::state(made) =
      new (block) PlanState{allocator, bytes, size, kept.groups, kept.index, slices, sources != nullptr};
  plan = std::move(made);
}

/// Copies the slices of `src` that the updates read to scratch, in their order, and makes them the call's values.
/// It gathers by itself, as `index_select` would put a second call's scratch on the stack.
[[gnu::noinline]] bool pick_slices(const Checks& check, const Tensor& src, int axis, const Dims& shape,
                                   const Keys& sources, Call& call) {
  runtime::Context& context = call.context();
  int64_t bytes = src.element_bytes;
  for (const int64_t extent : shape) bytes *= extent;
  std::byte* const memory = context.scratch.take(bytes);
  if (memory == nullptr) return call.report(runtime::Outcome::out_of_memory);
  const TensorView picked_view(context.scratch.is_query() ? nullptr : memory, src.dtype, shape);
  Tensor picked("src", picked_view);
  if (!check.tensor(picked)) return false;
  call.set_src(picked);
  if (context.scratch.is_query()) return true;

  passes::Problem gather;
  gather.kernel = &dispatch::mover(src.element_bytes, /*gathers=*/true);
  passes::Block& block = gather.block;
  block.data[op::target] = address_of(src);
  block.data[op::index] = const_cast<std::byte*>(sources.data);
  block.data[op::values] = memory;
  block.index_type = sources.type;
  block.destinations = {src.extent(axis), {src.stride(axis)}};
  block.updates = {shape[axis], {0, sources.stride, picked.stride(axis)}};
  for (int other = 0; other < shape.size(); ++other) {
    if (other != axis) gather.outer.push_back({shape[other], {src.stride(other), 0, picked.stride(other)}});
  }
  passes::arrange(gather);
  return strategies::gathered.run(
      gather, {.tasks = context.threads.tasks_for(bytes), .tile = {block.planes.extent, gather.width()}},
      context.threads, nullptr);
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
        check_reduce(check, plan->size, plan->slices, plan->has_sources, self, dim, src, reduce, axis) &&
        plan->slices != 0 && check.no_overlap(self))) {
    return status;
  }
  passes::Groups groups = plan->groups;
  // A copy of all the slices could cost the size of `self`.
  const bool picks = plan->has_sources && src.span.meets(self.span) && groups.updates < plan->slices;
  const infer::Type updates{self.dtype, with_extent(self, axis, plan->has_sources ? groups.updates : plan->slices)};
  if (!check.type({"the updates", updates}) || groups.updates == 0 || self.empty()) return status;

  Call call(check, options, updates.shape, axis);
  call.set_self(self);
  if (!picks) {
    call.set_input(op::values, src, plan->slices);
  } else if (!pick_slices(check, src, axis, updates.shape.size() == 0 ? Dims{1} : updates.shape,
                          std::exchange(groups.sources, {}), call)) {
    return status;
  }
  call.set_reduction(self.dtype, reduce, include_self);
  passes::Problem& problem = call.problem();
  problem.groups = &groups;
  problem.block.data[op::index] = const_cast<std::byte*>(plan->index.data);
  problem.block.updates.stride[op::index] = plan->index.stride;
  problem.block.index_type = plan->index.type;
  call.run();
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

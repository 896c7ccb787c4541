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
#include "planner/run.hpp"

namespace tk {

using namespace ops;
using detail::PlanAccess;
using detail::PlanState;

namespace {

bool check_create(const Checks& check, const Argument& index, int64_t size, const Argument* sources) {
  return check.index_dtype(index) && check.vector(index) &&
         (size >= 0 || check.fail(StatusCode::invalid_argument, "size = %" PRId64 " is negative", size)) &&
         (sources == nullptr || (check.index_dtype(*sources) && check.has_shape(*sources, index.shape)));
}

bool check_reduce(const Checks& check, const PlanShape& plan, const Argument& self, int64_t dim, const Argument& src,
                  Reduce reduce, int& axis) {
  return check.dim(self, dim, axis) && check.same_dtype(src, self) && check.reduction(self, reduce) &&
         check.has_shape(self, with_extent(self, axis, plan.size)) &&
         check.has_shape(src, with_extent(self, axis, plan.has_sources ? unknown_extent : plan.updates)) &&
         plan.is_fed_by(check, src, axis);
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
    return context.scratch.foresee(most_plan_bytes(keeper.bytes()));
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
  PlanState* const state = allocate_plan(check, plan, options, keeper.bytes());
  if (state == nullptr) return;
  const passes::Kept kept =
      keeper.keep(keys, sorted, sources != nullptr ? keys_of(*sources) : Keys{}, arrays_of(*state), context.threads);
  *state = {state->allocator, state->block_bytes, size, count, kept.groups, kept.index, slices, sources != nullptr};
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
  planner::run_checked_gather(gather, context.threads);
  return true;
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

PlanState* ops::allocate_plan(const Checks& check, Plan& plan, const Options& options, int64_t bytes) {
  const Allocator allocator = runtime::allocator_or_default(options.allocator);
  const int64_t total = plan_header_bytes + bytes;
  void* const block = runtime::allocate_block(allocator, total);
  if (block == nullptr) {
    fail_for_memory(check, total);
    return nullptr;
  }
  plan = Plan();
  return PlanAccess::state(plan) = new (block) PlanState{allocator, static_cast<std::size_t>(total)};
}

bool ops::check_sources(const Checks& check, const Tensor& sources, int64_t& slices) {
  const Keys keys = keys_of(sources, std::numeric_limits<int64_t>::max());
  const int64_t count = sources.extent(0);
  // Most often all of them fit 31 bits, of which even SSE2 finds the highest with vectors.
  int64_t any_bits = 0;
  std::int32_t highest = -1;
  visit_keys(keys, count, [&](int64_t /*e*/, int64_t source) {
    any_bits |= source;
    highest = std::max(highest, static_cast<std::int32_t>(source));
  });
  slices = int64_t{highest} + 1;
  for (int64_t e = 0; e < count && !kernels::in_range(any_bits, int64_t{1} << 31); ++e) {
    const int64_t source = key_at(keys, e);
    if (!kernels::in_range(source, keys.size)) {
      const auto bits = static_cast<std::uint64_t>(source);
      const bool negative = source < 0 && !is_unsigned(sources.dtype);
      return check.fail(StatusCode::index_out_of_range,
                        "sources[%" PRId64 "] = %s%" PRIu64 " is out of range for any src", e, negative ? "-" : "",
                        negative ? 0 - bits : bits);
    }
    slices = std::max(slices, source + 1);
  }
  return true;
}

bool PlanShape::read(const Checks& check, const PlanState* plan) {
  if (plan == nullptr) return check.fail(StatusCode::invalid_argument, "the plan is empty");
  *this = {{plan->size, plan->updates, plan->has_sources}, plan->slices};
  return true;
}

bool PlanShape::read(const Checks& check, const infer::PlanType& plan) {
  *this = {plan};
  const auto valid = [](int64_t extent) { return extent >= 0 || extent == unknown_extent; };
  return (valid(size) && valid(updates)) ||
         check.fail(StatusCode::invalid_argument, "the plan has size = %" PRId64 " and updates = %" PRId64, size,
                    updates);
}

bool PlanShape::is_fed_by(const Checks& check, const Argument& src, int axis) const {
  const int64_t slices = src.extent(axis);
  return (has_sources ? slices == unknown_extent || slices >= least_slices : may_equal(slices, updates)) ||
         check.fail(StatusCode::shape_mismatch,
                    "%s has %" PRId64 " slices along dim %d, and the plan's %s need %" PRId64, src.name, slices, axis,
                    has_sources ? "sources" : "updates", has_sources ? least_slices : updates);
}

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
  Tensor self("self", self_view);
  Tensor src("src", src_view);
  int axis = 0;
  PlanShape shape{};
  if (!(shape.read(check, plan) && check.options(options) && check.tensor(self) && check.tensor(src) &&
        check_reduce(check, shape, self, dim, src, reduce, axis) && plan->slices != 0 && check.no_overlap(self))) {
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
      check_reduce(check, {{size, index.extent(0), has_sources}}, {"self", self}, dim, {"src", src}, reduce, axis)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

}  // namespace tk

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
#include "ops/form.hpp"
#include "ops/indexed.hpp"
#include "ops/operands.hpp"
#include "ops/out_of_range.hpp"
#include "passes/keep.hpp"
#include "passes/sort.hpp"
#include "runtime/trace.hpp"

using namespace tk;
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
  return check.dim(self, dim, axis) && find_reducer(check, self.dtype, reduce) != nullptr &&
         check.has_shape(self, with_extent(self, axis, plan.size)) &&
         check.has_shape(src, with_extent(self, axis, plan.has_sources ? unknown_extent : plan.updates)) &&
         plan.is_fed_by(check, src, axis);
}

void create(Run& run, Plan& plan, const Tensor& index, int64_t size, const Tensor* sources, const Options& options) {
  const int64_t count = index.extent(0);
  runtime::Context& context = run.context;
  const int64_t tasks = context.threads.tasks_for(runtime::product(count, passes::Sorter::bytes_per_key));
  const passes::Sorter sorter(count, size, tasks, context.threads.machine());
  std::byte* const memory = context.scratch.take(sorter.memory_bytes());
  if (context.scratch.is_query()) {
    const bool narrow = sources == nullptr || sources->element_bytes < 4 || sources->dtype == DType::int32;
    const int64_t most_slices = narrow ? int64_t{1} << 31 : std::numeric_limits<int64_t>::max();
    const passes::Keeper keeper(count, size, most_slices, sources != nullptr, /*are_padded=*/false);
    return context.scratch.foresee(most_plan_bytes(keeper.bytes_from_sort()));
  }
  if (memory == nullptr) {
    run.fail_for_memory();
    return;
  }
  const IndexPolicy policy = options.index_policy;
  const Keys keys = keys_of(index, run.data[op::index], size, policy);
  const passes::Groups sorted = sorter.sort(keys, memory, context.threads);
  if (is_checked(policy, size) && sorted.updates != count) {
    if (check_index(run, index, policy, 0, size)) fail_for_changed_index(run);
    return;
  }
  kernels::SourceSurvey found{.slices = count};
  if (sources != nullptr && !check_sources(run, *sources, policy, sorted.updates != count ? &keys : nullptr, found))
    return;

  const passes::Keeper keeper(count, size, found.slices, sources != nullptr, found.has_negatives);
  PlanState* const state = allocate_plan(run, plan, options, keeper.bytes_from_sort());
  if (state == nullptr) return;
  const passes::Kept kept =
      keeper.keep_sorted(keys, sorted, sources != nullptr ? keys_of(*sources, run.data[op::values]) : Keys{},
                         arrays_of(*state), context.threads);
  *state = {state->allocator, state->block_bytes, size,         count,
            kept.groups,      kept.index,         found.slices, sources != nullptr};
  trace_plan(run.op(), *state);
}

void make_from_index(Call& call, Plan& plan, Given index_given, int64_t size, Given sources_given) {
  Tensor index;
  Tensor given_sources;
  Tensor* const sources = sources_given.is_none() ? nullptr : &given_sources;
  if (call.input(index, "index", op::index, index_given) &&
      (sources == nullptr || call.input(*sources, "sources", op::values, sources_given)) &&
      check_create(call, index, size, sources)) {
    launch_making(call, [&](Run& run) { create(run, plan, index, size, sources, call.options()); });
  }
}

/// Copies the `count` slices of `src` that the updates read to scratch, in their order, and points `src` there.
[[gnu::noinline]] bool pick_slices(Run& run, Tensor& src, int axis, const Keys& sources, int64_t count) {
  Tensor picked = src;
  picked.shape = with_extent(src, axis, count);
  int64_t bytes = src.element_bytes;
  for (int other = picked.shape.size() - 1; other >= 0; --other)
    picked.strides[other] = std::exchange(bytes, bytes * picked.shape[other]);
  std::byte* data[op::operand_count] = {};
  data[op::target] = run.data[op::values];
  data[op::index] = const_cast<std::byte*>(sources.data);
  data[op::values] = run.data[op::values] = run.context.scratch.take(bytes);
  if (data[op::values] == nullptr) return run.fail_for_memory();

  passes::Problem gather;
  gather.kernel = &dispatch::mover(src.element_bytes, /*gathers=*/true);
  gather.nest.index_type = sources.type;
  gather.nest.updates.stride[op::index] = sources.stride;
  describe_axes(gather, {.target = &src, .values = &picked}, axis, count);
  const strategies::Decision decision{.loop = &strategies::choose_loop({*gather.kernel, gather.nest}),
                                      .tasks = run.context.threads.tasks_for(bytes),
                                      .tile = {gather.nest.planes.extent, gather.width()}};
  if (!run.is_query()) strategies::gathered.run({gather, data}, decision, run.context.threads, nullptr);
  src = picked;
  return true;
}

void run_reduce(Run& run, const PlanState& plan, int axis, const kernels::Kernel& kernel, kernels::Rule rule,
                const kernels::Conversion* conversion) {
  const Tensor& self = run.tensor(op::target);
  passes::Groups groups = plan.groups;
  if (groups.updates == 0 || self.empty()) return;
  Tensor src = run.tensor(op::values);
  if (plan.has_sources && run.shares_memory() && groups.updates < plan.slices) {
    // A copy of all the slices could cost the size of `self`.
    if (!pick_slices(run, src, axis, std::exchange(groups.sources, {}), groups.updates)) return;
  } else {
    src.shape = with_extent(src, axis, plan.slices);
    if (!run.keep_apart(src)) return;
  }
  planner::Program program;
  passes::Problem& problem = program.problem;
  problem.kernel = &kernel;
  problem.rule = rule;
  problem.groups = &groups;
  problem.has_valid_keys = groups.updates == plan.updates;
  problem.nest.conversion = conversion;
  problem.goes_by_index = plan.index.data != nullptr;
  problem.nest.index_type = plan.index.type;
  problem.nest.updates.stride[op::index] = plan.index.stride;
  run.data[op::index] = const_cast<std::byte*>(plan.index.data);
  describe_axes(problem, {.target = &self, .values = &src}, axis, plan.has_sources ? groups.updates : plan.slices);
  planner::prepare(program, run.context.scratch.stack_left(), run.context.tuning);
  if (planner::run(run.op(), program, run.data, nullptr, run.context) != runtime::Outcome::done) run.fail_for_memory();
}

void reduce_by_plan(Call& call, const PlanState* plan, Given self_given, int64_t dim, Given src_given,
                    const Form& form) {
  Tensor self;
  Tensor src;
  int axis = 0;
  PlanShape shape{};
  if (shape.read(call, plan) && call.output(self, "self", op::target, self_given) &&
      call.input(src, "src", op::values, src_given) && call.dtypes_agree(src, self, /*reduces=*/true) &&
      check_reduce(call, shape, self, dim, src, form.reduce, axis) && (plan->updates == 0 || call.no_overlap(self)) &&
      call.type({"the updates",
                 {self.dtype, with_extent(self, axis, plan->has_sources ? plan->groups.updates : plan->slices)}})) {
    call.launch(
        [plan, axis, kernel = form.kernel(call, self.dtype), rule = form.rule(call.options()),
         conversion = call.conversion()](Run& run) { run_reduce(run, *plan, axis, *kernel, rule, conversion); });
  }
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

bool ops::check_sources(const Run& run, const Tensor& sources, IndexPolicy policy, const Keys* index,
                        kernels::SourceSurvey& found) {
  const Keys keys = keys_of(sources, run.data[sources.slot], std::numeric_limits<int64_t>::max());
  const int64_t count = sources.extent(0);
  const bool pads = may_pad(&sources, policy);
  if (index == nullptr) {
    found = passes::survey_sources(keys, count, run.context.threads);
    if (found.all_fit && (pads || !found.has_negatives)) return true;
  }
  found = {};
  for (int64_t e = 0; e < count; ++e) {
    if (index != nullptr && destination_at(*index, e) < 0) continue;
    const int64_t source = key_at(keys, e);
    if (pads && source < 0) {
      found.has_negatives = true;
    } else if (kernels::in_range(source, keys.size)) {
      found.slices = std::max(found.slices, source + 1);
    } else {
      const auto bits = static_cast<std::uint64_t>(source);
      const bool negative = source < 0 && !is_unsigned(sources.dtype);
      return run.fail(StatusCode::index_out_of_range,
                      "sources[%" PRId64 "] = %s%" PRIu64 " is out of range for any src", e, negative ? "-" : "",
                      negative ? 0 - bits : bits);
    }
  }
  return true;
}

void ops::trace_plan(const char* op, const PlanState& plan) {
  if (!runtime::tracing()) return;
  runtime::Line line;
  line.append("%s of %" PRId64 " updates into %" PRId64 ": %" PRId64 " dropped, %" PRId64 " groups, %" PRId64 " bytes",
              op, plan.updates, plan.size, plan.updates - plan.groups.updates, plan.groups.count,
              static_cast<int64_t>(plan.block_bytes));
  line.print();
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

Status tk::plan_create(Plan& plan, const ConstTensorView& index, int64_t size, const Options& options) noexcept {
  return invoke("plan_create", options, [&](Call& call) { make_from_index(call, plan, index, size, Given::none()); });
}

Status tk::plan_create(Plan& plan, const ConstTensorView& index, int64_t size, const ConstTensorView& sources,
                       const Options& options) noexcept {
  return invoke("plan_create", options, [&](Call& call) { make_from_index(call, plan, index, size, sources); });
}

tk_status tk_plan_create(tk_plan** plan, const DLTensor* index, int64_t size, const DLTensor* sources,
                         const tk_options* options) {
  return invoke_making("plan_create", plan, options,
                       [&](Call& call, Plan& made) { make_from_index(call, made, index, size, sources); });
}

void tk_plan_destroy(tk_plan* plan) {
  Plan owner;
  PlanAccess::state(owner) = reinterpret_cast<PlanState*>(plan);
}

Status tk::plan_reduce(const Plan& plan, const TensorView& self, int64_t dim, const ConstTensorView& src, Reduce reduce,
                       bool include_self, const Options& options) noexcept {
  return invoke("plan_reduce", options, [&](Call& call) {
    reduce_by_plan(call, state_of(plan), self, dim, src, Form::reducing(reduce, include_self));
  });
}

tk_status tk_plan_reduce(const tk_plan* plan, const DLTensor* self, int64_t dim, const DLTensor* src, int32_t reduce,
                         bool include_self, const tk_options* options) {
  return invoke("plan_reduce", options, [&](Call& call) {
    reduce_by_plan(call, state_of(plan), self, dim, src, Form::reducing(Reduce{reduce}, include_self));
  });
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
      check.same_dtype({"src", src}, {"self", self}) &&
      check_reduce(check, {{size, index.extent(0), has_sources}}, {"self", self}, dim, {"src", src}, reduce, axis)) {
    describe_result(result, check, self.dtype, self.shape);
  }
  return result;
}

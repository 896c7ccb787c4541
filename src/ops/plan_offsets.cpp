// plan_from_offsets: offsets are groups already, so the plan is a checked copy of them, in int32 where that will do.
#include <algorithm>
#include <cinttypes>
#include <limits>

#include <tk/infer.hpp>

#include "dispatch/dispatch.hpp"
#include "ops/operands.hpp"
#include "ops/plan.hpp"
#include "passes/keep.hpp"

using namespace tk;
using namespace ops;
using detail::PlanState;

namespace {

bool check_types(const Checks& check, const Argument& offsets, const Argument* sources) {
  return check.index_dtype(offsets) && check.vector(offsets) &&
         (offsets.extent(0) != 0 ||
          check.fail(StatusCode::invalid_argument, "offsets is empty, and must start at 0")) &&
         (sources == nullptr || (check.index_dtype(*sources) && check.vector(*sources)));
}

bool check_offsets(const Run& run, const Tensor& offsets, const Tensor* sources) {
  constexpr StatusCode code = StatusCode::invalid_argument;
  const Keys keys = keys_of(offsets, run.data[op::index]);
  const int64_t size = offsets.extent(0) - 1;
  const int64_t last = key_at(keys, size);
  // They are valid if they rise from 0, as keys into an axis that ends with the last.
  Keys bounded = keys;
  bounded.size = std::clamp(last, int64_t{0}, std::numeric_limits<int64_t>::max() - 1) + 1;
  const kernels::Survey found = dispatch::index_kernels().survey(bounded, size + 1, /*order=*/true);
  int64_t i = key_at(keys, 0) != 0 ? 0 : found.in_range && found.sorted ? size + 1 : 1;
  while (i != 0 && i <= size && key_at(keys, i) >= key_at(keys, i - 1)) ++i;
  if (i > size) {
    return sources == nullptr || sources->extent(0) == last ||
           run.fail(code, "offsets[%" PRId64 "] = %" PRId64 " is not the length of sources, %" PRId64, size, last,
                    sources->extent(0));
  }
  const int64_t offset = key_at(keys, i);
  if (offset < 0 && is_unsigned(offsets.dtype))
    return run.fail(code, "offsets[%" PRId64 "] = %" PRIu64 " is beyond int64", i, static_cast<std::uint64_t>(offset));
  if (i == 0) return run.fail(code, "offsets[0] = %" PRId64 " is not 0", offset);
  return run.fail(code, "offsets[%" PRId64 "] = %" PRId64 " is below the %" PRId64 " before it", i, offset,
                  key_at(keys, i - 1));
}

void create(Run& run, Plan& plan, const Tensor& offsets, const Tensor* sources, const Options& options) {
  const int64_t size = offsets.extent(0) - 1;
  const bool has_sources = sources != nullptr;
  if (run.is_query()) {
    const passes::Keeper widest(has_sources ? sources->extent(0) : std::numeric_limits<int64_t>::max(), size,
                                std::numeric_limits<int64_t>::max(), has_sources,
                                may_pad(sources, options.index_policy));
    return run.context.scratch.foresee(most_plan_bytes(widest.bytes_from_offsets()));
  }
  if (!check_offsets(run, offsets, sources)) return;
  const Keys bounds = keys_of(offsets, run.data[op::index]);
  const int64_t updates = key_at(bounds, size);
  kernels::SourceSurvey found{.slices = updates};
  if (has_sources && !check_sources(run, *sources, options.index_policy, nullptr, found)) return;

  const passes::Keeper keeper(updates, size, found.slices, has_sources, found.has_negatives);
  PlanState* const state = allocate_plan(run, plan, options, keeper.bytes_from_offsets());
  if (state == nullptr) return;
  const passes::Groups groups =
      keeper.keep_offsets(passes::from(bounds, 1), has_sources ? keys_of(*sources, run.data[op::values]) : Keys{},
                          arrays_of(*state), run.context.threads);
  *state = {state->allocator, state->block_bytes, size, updates, groups, {}, found.slices, has_sources};
  trace_plan(run.op(), *state);
}

void make_from_offsets(Call& call, Plan& plan, Given offsets_given, Given sources_given) {
  Tensor offsets;
  Tensor given_sources;
  Tensor* const sources = sources_given.is_none() ? nullptr : &given_sources;
  if (call.input(offsets, "offsets", op::index, offsets_given) &&
      (sources == nullptr || call.input(*sources, "sources", op::values, sources_given)) &&
      check_types(call, offsets, sources)) {
    launch_making(call, [&](Run& run) { create(run, plan, offsets, sources, call.options()); });
  }
}

}  // namespace

Status tk::plan_from_offsets(Plan& plan, const ConstTensorView& offsets, const Options& options) noexcept {
  return invoke("plan_from_offsets", options,
                [&](Call& call) { make_from_offsets(call, plan, offsets, Given::none()); });
}

Status tk::plan_from_offsets(Plan& plan, const ConstTensorView& offsets, const ConstTensorView& sources,
                             const Options& options) noexcept {
  return invoke("plan_from_offsets", options, [&](Call& call) { make_from_offsets(call, plan, offsets, sources); });
}

tk_status tk_plan_from_offsets(tk_plan** plan, const DLTensor* offsets, const DLTensor* sources,
                               const tk_options* options) {
  return invoke_making("plan_from_offsets", plan, options,
                       [&](Call& call, Plan& made) { make_from_offsets(call, made, offsets, sources); });
}

Status infer::plan_from_offsets(PlanType& plan, const Type& offsets_type, const Type* sources_type) noexcept {
  Status status;
  const Checks check("plan_from_offsets", status);
  const bool has_sources = sources_type != nullptr;
  const Argument offsets("offsets", offsets_type);
  const Argument sources("sources", has_sources ? *sources_type : offsets_type);
  if (check.type(offsets) && check.type(sources) && check_types(check, offsets, &sources)) {
    plan = {offsets.extent(0) == unknown_extent ? unknown_extent : offsets.extent(0) - 1,
            has_sources ? sources.extent(0) : unknown_extent, has_sources};
  }
  return status;
}

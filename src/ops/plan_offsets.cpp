// plan_from_offsets: offsets are groups already, so the plan is a checked copy of them, in int32 where that will do.
#include <algorithm>
#include <cinttypes>
#include <limits>

#include <tk/infer.hpp>

#include "ops/operands.hpp"
#include "ops/plan.hpp"

namespace tk {

using namespace ops;
using detail::PlanState;
using runtime::product;

namespace {

bool check_types(const Checks& check, const Argument& offsets, const Argument* sources) {
  return check.index_dtype(offsets) && check.vector(offsets) &&
         (offsets.extent(0) != 0 ||
          check.fail(StatusCode::invalid_argument, "offsets is empty, and must start at 0")) &&
         (sources == nullptr || (check.index_dtype(*sources) && check.vector(*sources)));
}

bool check_offsets(const Checks& check, const Tensor& offsets, const Tensor* sources) {
  constexpr StatusCode code = StatusCode::invalid_argument;
  const Keys keys = keys_of(offsets);
  const int64_t size = offsets.extent(0) - 1;
  int64_t previous = 0;
  const int64_t i = key_at(keys, 0) != 0 ? 0 : kernels::with_any_index(keys.type, [&]<class Index>(Index) {
    int64_t next = 1;
    for (; next <= size && kernels::key_at<Index>(keys, next) >= previous; ++next)
      previous = kernels::key_at<Index>(keys, next);
    return next;
  });
  if (i > size) {
    return sources == nullptr || sources->extent(0) == previous ||
           check.fail(code, "offsets[%" PRId64 "] = %" PRId64 " is not the length of sources, %" PRId64, size, previous,
                      sources->extent(0));
  }
  const int64_t offset = key_at(keys, i);
  if (offset < 0 && is_unsigned(offsets.dtype))
    return check.fail(code, "offsets[%" PRId64 "] = %" PRIu64 " is beyond int64", i,
                      static_cast<std::uint64_t>(offset));
  if (i == 0) return check.fail(code, "offsets[0] = %" PRId64 " is not 0", offset);
  return check.fail(code, "offsets[%" PRId64 "] = %" PRId64 " is below the %" PRId64 " before it", i, offset, previous);
}

/// Copies integers that fit a Word, and gives the copy.
template <class Word>
Keys copy_keys(const Keys from, int64_t count, Word* to) {
  visit_keys(from, count, [to](int64_t i, int64_t key) { to[i] = static_cast<Word>(key); });
  return {reinterpret_cast<const std::byte*>(to), sizeof(Word),
          sizeof(Word) == 4 ? kernels::IndexType::int32 : kernels::IndexType::int64};
}

void create(const Checks& check, Plan& plan, const Tensor& offsets, const Tensor* sources, const Options& options) {
  const int64_t size = offsets.extent(0) - 1;
  const int64_t words = product(size) + (sources != nullptr ? product(sources->extent(0)) : 0);
  if (options.scratch_query != nullptr)
    return runtime::Scratch(options).foresee(most_plan_bytes(product(words, sizeof(int64_t))));
  if (!check_offsets(check, offsets, sources)) return;
  const int64_t updates = key_at(keys_of(offsets), size);
  int64_t slices = updates;
  if (sources != nullptr && !check_sources(check, *sources, slices)) return;

  const auto keep_as = [&]<class Word>(Word) {
    PlanState* const state = allocate_plan(check, plan, options, product(words, sizeof(Word)));
    if (state == nullptr) return;
    auto* const ends = reinterpret_cast<Word*>(arrays_of(*state));
    const passes::Groups groups{
        .updates = updates,
        .ends = copy_keys(passes::from(keys_of(offsets), 1), size, ends),
        .count = size,
        .sources = sources != nullptr ? copy_keys(keys_of(*sources), updates, ends + size) : Keys{}};
    *state = {state->allocator, state->block_bytes, size, updates, groups, {}, slices, sources != nullptr};
  };
  std::max(updates, slices) > std::numeric_limits<std::int32_t>::max() ? keep_as(int64_t{}) : keep_as(std::int32_t{});
}

Status run(Plan& plan, const ConstTensorView& offsets_view, Tensor* sources, const Options& options) {
  Status status;
  const Checks check("plan_from_offsets", status);
  Tensor offsets("offsets", offsets_view);
  if (check.options(options) && check.tensor(offsets) && (sources == nullptr || check.tensor(*sources)) &&
      check_types(check, offsets, sources)) {
    create(check, plan, offsets, sources, options);
  }
  return status;
}

}  // namespace

Status plan_from_offsets(Plan& plan, const ConstTensorView& offsets, const Options& options) noexcept {
  return run(plan, offsets, nullptr, options);
}

Status plan_from_offsets(Plan& plan, const ConstTensorView& offsets, const ConstTensorView& sources_view,
                         const Options& options) noexcept {
  Tensor sources("sources", sources_view);
  return run(plan, offsets, &sources, options);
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

}  // namespace tk

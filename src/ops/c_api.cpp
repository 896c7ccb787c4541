// The C ABI: it turns pointers into views and options, and keeps the message.
#include <algorithm>
#include <cstddef>
#include <cstring>
#include <utility>

#include <tk/c_api.h>
#include <tk/dlpack.hpp>
#include <tk/tk.hpp>

#include "ops/checks.hpp"
#include "ops/inline_vector.hpp"
#include "ops/plan.hpp"
#include "ops/value.hpp"

namespace {

using tk::Status;
using tk::StatusCode;
using tk::detail::PlanAccess;
using tk::detail::PlanState;
using tk::ops::Checks;

static_assert(TK_OUT_OF_MEMORY == static_cast<int>(StatusCode::out_of_memory));
static_assert(TK_REDUCE_AMIN == static_cast<int>(tk::Reduce::amin));
static_assert(TK_INDEX_TRUSTED == static_cast<int>(tk::IndexPolicy::trusted));
static_assert(TK_ROUND_TRUNC == static_cast<int>(tk::MeanRounding::trunc));

thread_local char last_error[sizeof(Status)];

/// Inlined for every argument, this would take 80 KB.
[[gnu::noinline]] tk::TensorView view(const DLTensor* tensor) {
  if (tensor != nullptr) return tk::view(*tensor);
  return tk::TensorView(tk::detail::Defect{StatusCode::invalid_argument, "is null: its address is", 0});
}

/// The size of `tk_options` in release 0.1, which the binaries built then pass for ever.
constexpr std::size_t first_options_size = offsetof(tk_options, allocator) + sizeof(void*);

/// The caller's struct may come from an older or a newer release. Fields that it lacks are zero, and those that this
/// release lacks must be.
bool read_options(const Checks& check, const tk_options* given, tk::Options& options) {
  if (given == nullptr) return true;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(given);
  const std::uint32_t size = given->struct_size;
  if (size < first_options_size) {
    return check.fail(StatusCode::invalid_argument,
                      "options has struct_size = %u, below %zu: start from TK_OPTIONS_INIT", size, first_options_size);
  }
  // Rounded down, so that no size yields half a pointer.
  const std::size_t known = std::min(size / alignof(tk_options) * alignof(tk_options), sizeof(tk_options));
  if (std::any_of(bytes + known, bytes + size, [](unsigned char byte) { return byte != 0; })) {
    return check.fail(StatusCode::invalid_argument, "options sets a field past the %zu bytes that this release knows",
                      known);
  }
  options = {given->max_threads, tk::IndexPolicy{given->index_policy}, tk::MeanRounding{given->mean_rounding},
             given->executor, given->allocator};
  if (known > offsetof(tk_options, scratch_query)) options.scratch_query = given->scratch_query;
  return true;
}

/// Runs body(options), which returns a Status.
template <class Body>
tk_status call(const char* op, const tk_options* c_options, Body body) {
  Status status;
  tk::Options options;
  if (read_options(Checks(op, status), c_options, options)) status = body(options);
  if (!status.ok()) std::memcpy(last_error, status.message(), std::strlen(status.message()) + 1);
  return static_cast<tk_status>(status.code());
}

/// Runs body(options, value).
template <class Body>
tk_status call(const char* op, const tk_options* c_options, const DLTensor* c_value, Body body) {
  return call(op, c_options, [&](const tk::Options& options) {
    Status status;
    const Checks check(op, status);
    const tk::TensorView value_view = view(c_value);
    tk::ops::Tensor value("value", value_view);
    if (!check.options(options) || !check.tensor(value)) return status;
    if (std::any_of(value.shape.begin(), value.shape.end(), [](int64_t extent) { return extent != 1; })) {
      check.fail(StatusCode::invalid_argument, "value must be one element, not of shape %s",
                 tk::ops::Text(value.shape).c_str());
      return status;
    }
    constexpr tk::ops::Value zero{};  // stands in where a scratch query has no data
    return body(options, tk::Scalar(value.data() != nullptr ? value.data() : zero.bytes, value.dtype));
  });
}

/// Runs body(options, indices).
template <class Body>
tk_status call(const char* op, const tk_options* c_options, const DLTensor* c_indices, int32_t count, Body body) {
  return call(op, c_options, [&](const tk::Options& options) {
    Status status;
    if (!Checks(op, status).index_count(c_indices, count)) return status;
    tk::ops::InlineVector<tk::ConstTensorView, tk::max_rank> indices;
    for (int32_t i = 0; i < count; ++i) indices.emplace_back(tk::view(c_indices[i]));
    return body(options, tk::List<tk::ConstTensorView>(indices.begin(), static_cast<std::size_t>(count)));
  });
}

/// Runs make(plan, options), and hands the plan over if that succeeds.
template <class Make>
tk_status make_plan(const char* op, tk_plan** plan, const tk_options* c_options, Make make) {
  return call(op, c_options, [&](const tk::Options& options) {
    Status status;
    if (plan == nullptr) {
      Checks(op, status).fail(StatusCode::invalid_argument, "plan is null");
      return status;
    }
    tk::Plan made;
    status = make(made, options);
    if (status.ok()) *plan = reinterpret_cast<tk_plan*>(std::exchange(PlanAccess::state(made), nullptr));
    return status;
  });
}

const PlanState* state_of(const tk_plan* plan) { return reinterpret_cast<const PlanState*>(plan); }

}  // namespace

tk_status tk_fill(const DLTensor* self, const DLTensor* value, const tk_options* options) {
  return call("fill", options, value, [&](auto& o, const tk::Scalar& v) { return tk::fill(view(self), v, o); });
}

tk_status tk_copy(const DLTensor* dst, const DLTensor* src, const tk_options* options) {
  return call("copy", options, [&](auto& o) { return tk::copy(view(dst), view(src), o); });
}

tk_status tk_scatter(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                     const tk_options* options) {
  return call("scatter", options, [&](auto& o) { return tk::scatter(view(self), dim, view(index), view(src), o); });
}

tk_status tk_scatter_value(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* value,
                           const tk_options* options) {
  return call("scatter", options, value,
              [&](auto& o, const tk::Scalar& v) { return tk::scatter(view(self), dim, view(index), v, o); });
}

tk_status tk_scatter_reduce(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                            int32_t reduce, bool include_self, const tk_options* options) {
  return call("scatter_reduce", options, [&](auto& o) {
    return tk::scatter_reduce(view(self), dim, view(index), view(src), tk::Reduce{reduce}, include_self, o);
  });
}

tk_status tk_scatter_arg_reduce(const DLTensor* self, const DLTensor* arg, int64_t dim, const DLTensor* index,
                                const DLTensor* src, int32_t reduce, bool include_self, const tk_options* options) {
  return call("scatter_arg_reduce", options, [&](auto& o) {
    return tk::scatter_arg_reduce(view(self), view(arg), dim, view(index), view(src), tk::Reduce{reduce}, include_self,
                                  o);
  });
}

tk_status tk_index_fill(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* value,
                        const tk_options* options) {
  return call("index_fill", options, value,
              [&](auto& o, const tk::Scalar& v) { return tk::index_fill(view(self), dim, view(index), v, o); });
}

tk_status tk_index_copy(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src,
                        const tk_options* options) {
  return call("index_copy", options,
              [&](auto& o) { return tk::index_copy(view(self), dim, view(index), view(src), o); });
}

tk_status tk_index_reduce(const DLTensor* self, int64_t dim, const DLTensor* index, const DLTensor* src, int32_t reduce,
                          bool include_self, const tk_options* options) {
  return call("index_reduce", options, [&](auto& o) {
    return tk::index_reduce(view(self), dim, view(index), view(src), tk::Reduce{reduce}, include_self, o);
  });
}

tk_status tk_scatter_nd(const DLTensor* self, const DLTensor* indices, const DLTensor* updates,
                        const tk_options* options) {
  return call("scatter_nd", options,
              [&](auto& o) { return tk::scatter_nd(view(self), view(indices), view(updates), o); });
}

tk_status tk_scatter_nd_reduce(const DLTensor* self, const DLTensor* indices, const DLTensor* updates, int32_t reduce,
                               bool include_self, const tk_options* options) {
  return call("scatter_nd_reduce", options, [&](auto& o) {
    return tk::scatter_nd_reduce(view(self), view(indices), view(updates), tk::Reduce{reduce}, include_self, o);
  });
}

tk_status tk_index_put(const DLTensor* self, int64_t dim, const DLTensor* indices, int32_t count,
                       const DLTensor* values, const tk_options* options) {
  return call("index_put", options, indices, count,
              [&](auto& o, auto list) { return tk::index_put(view(self), dim, list, view(values), o); });
}

tk_status tk_index_put_reduce(const DLTensor* self, int64_t dim, const DLTensor* indices, int32_t count,
                              const DLTensor* values, int32_t reduce, bool include_self, const tk_options* options) {
  return call("index_put_reduce", options, indices, count, [&](auto& o, auto list) {
    return tk::index_put_reduce(view(self), dim, list, view(values), tk::Reduce{reduce}, include_self, o);
  });
}

tk_status tk_index_get(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* indices, int32_t count,
                       const tk_options* options) {
  return call("index_get", options, indices, count,
              [&](auto& o, auto list) { return tk::index_get(view(out), view(input), dim, list, o); });
}

tk_status tk_masked_fill(const DLTensor* self, const DLTensor* mask, const DLTensor* value, const tk_options* options) {
  return call("masked_fill", options, value,
              [&](auto& o, const tk::Scalar& v) { return tk::masked_fill(view(self), view(mask), v, o); });
}

tk_status tk_masked_scatter(const DLTensor* self, const DLTensor* mask, const DLTensor* src,
                            const tk_options* options) {
  return call("masked_scatter", options,
              [&](auto& o) { return tk::masked_scatter(view(self), view(mask), view(src), o); });
}

tk_status tk_gather(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* index,
                    const tk_options* options) {
  return call("gather", options, [&](auto& o) { return tk::gather(view(out), view(input), dim, view(index), o); });
}

tk_status tk_index_select(const DLTensor* out, const DLTensor* input, int64_t dim, const DLTensor* index,
                          const tk_options* options) {
  return call("index_select", options,
              [&](auto& o) { return tk::index_select(view(out), view(input), dim, view(index), o); });
}

tk_status tk_plan_create(tk_plan** plan, const DLTensor* index, int64_t size, const DLTensor* sources,
                         const tk_options* options) {
  return make_plan("plan_create", plan, options, [&](tk::Plan& made, auto& o) {
    return sources != nullptr ? tk::plan_create(made, view(index), size, view(sources), o)
                              : tk::plan_create(made, view(index), size, o);
  });
}

tk_status tk_plan_from_offsets(tk_plan** plan, const DLTensor* offsets, const DLTensor* sources,
                               const tk_options* options) {
  return make_plan("plan_from_offsets", plan, options, [&](tk::Plan& made, auto& o) {
    return sources != nullptr ? tk::plan_from_offsets(made, view(offsets), view(sources), o)
                              : tk::plan_from_offsets(made, view(offsets), o);
  });
}

tk_status tk_plan_reduce(const tk_plan* plan, const DLTensor* self, int64_t dim, const DLTensor* src, int32_t reduce,
                         bool include_self, const tk_options* options) {
  return call("plan_reduce", options, [&](auto& o) {
    return plan_reduce(state_of(plan), view(self), dim, view(src), tk::Reduce{reduce}, include_self, o);
  });
}

tk_status tk_plan_aggregate(const tk_plan* plan, const DLTensor* out, const DLTensor* arg, int64_t dim,
                            const DLTensor* src, const DLTensor* weights, int32_t reduce, const tk_options* options) {
  return call("plan_aggregate", options, [&](auto& o) {
    const tk::TensorView arg_view = view(arg);
    const tk::TensorView weights_view = view(weights);
    return plan_aggregate(state_of(plan), view(out), arg != nullptr ? &arg_view : nullptr, dim, view(src),
                          weights != nullptr ? &weights_view : nullptr, tk::Reduce{reduce}, o);
  });
}

tk_status tk_plan_dot(const tk_plan* plan, const DLTensor* out, const DLTensor* by_destination,
                      const DLTensor* by_source, const tk_options* options) {
  return call("plan_dot", options,
              [&](auto& o) { return plan_dot(state_of(plan), view(out), view(by_destination), view(by_source), o); });
}

void tk_plan_destroy(tk_plan* plan) {
  tk::Plan owner;
  PlanAccess::state(owner) = reinterpret_cast<PlanState*>(plan);
}

const char* tk_last_error(void) { return last_error; }

const char* tk_isa(void) { return tk::isa(); }

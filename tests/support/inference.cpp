// What tk::infer says of a call.
#include <vector>

#include "support/call.hpp"

namespace tk::test {
namespace {

infer::Type type_of(const Tensor& tensor) { return {tensor.dtype, tensor.shape}; }

infer::Result infer_with_plan(const Call& call, const infer::Type& src) {
  const infer::Type index = type_of(call.index);
  const infer::Type given_sources = type_of(call.sources.value_or(Tensor{}));
  const infer::Type* const sources = call.sources ? &given_sources : nullptr;
  infer::PlanType plan{call.plan_size, call.index.rank() == 0 ? 1 : call.index.shape[0], sources != nullptr};
  if (call.from_offsets) {
    if (const Status status = infer::plan_from_offsets(plan, index, sources); !status.ok())
      return {.status = status, .shape = {}};
  }
  if (call.op == Op::plan_reduce) {
    return infer::plan_reduce(call.from_offsets ? infer::Type{i64, {plan.updates}} : index, plan.size, sources,
                              type_of(call.self), call.dim, src, call.reduce);
  }
  if (call.op == Op::plan_dot) return infer::plan_dot(plan, type_of(call.by_destination), src);
  if (call.op == Op::plan_softmax) return infer::plan_softmax(plan, call.dim, src);
  if (call.op == Op::plan_logsumexp) return infer::plan_logsumexp(plan, call.dim, src);
  const infer::Type weights = type_of(call.weights.value_or(Tensor{}));
  return infer::plan_aggregate(plan, call.dim, src, call.weights ? &weights : nullptr, call.reduce, call.with_arg);
}

}  // namespace

infer::Result infer_result(const Call& call) {
  const infer::Type self = type_of(call.self);
  const infer::Type index = type_of(call.index);
  infer::Type src = type_of(call.src);
  if (call.convert && may_convert(call.op)) {
    infer::Result converted = infer::convert(src, self.dtype, reduces(call.op));
    if (!converted.status.ok()) return converted;
    src = {converted.dtype, converted.shape};
  }
  std::vector<infer::Type> indices;
  for (const Tensor& each : indices_of(call)) indices.push_back(type_of(each));
  switch (call.op) {
    case Op::fill:
      return infer::fill(self.dtype, self.shape, value_of(call));
    case Op::copy:
      return infer::copy(self, src);
    case Op::index_fill:
      return infer::index_fill(self, call.dim, index, value_of(call));
    case Op::scatter:
      return infer::scatter(self, call.dim, index, src);
    case Op::scatter_value:
      return infer::scatter(self, call.dim, index, value_of(call));
    case Op::scatter_reduce:
      return infer::scatter_reduce(self, call.dim, index, src, call.reduce);
    case Op::scatter_arg_reduce:
      return infer::scatter_arg_reduce(self, call.dim, index, src, call.reduce);
    case Op::index_copy:
      return infer::index_copy(self, call.dim, index, src);
    case Op::index_reduce:
      return infer::index_reduce(self, call.dim, index, src, call.reduce);
    case Op::scatter_nd:
      return infer::scatter_nd(self, index, src);
    case Op::scatter_nd_reduce:
      return infer::scatter_nd_reduce(self, index, src, call.reduce);
    case Op::gather:
      return infer::gather(src, call.dim, index);
    case Op::index_select:
      return infer::index_select(src, call.dim, index);
    case Op::index_put:
      return infer::index_put(self, call.dim, indices, src);
    case Op::index_put_reduce:
      return infer::index_put_reduce(self, call.dim, indices, src, call.reduce);
    case Op::index_get:
      return infer::index_get(src, call.dim, indices);
    case Op::masked_fill:
      return infer::masked_fill(self, type_of(call.mask), value_of(call));
    case Op::masked_scatter:
      return infer::masked_scatter(self, type_of(call.mask), src);
    case Op::plan_reduce:
    case Op::plan_aggregate:
    case Op::plan_dot:
    case Op::plan_softmax:
    case Op::plan_logsumexp:
      break;
  }
  return infer_with_plan(call, src);
}

}  // namespace tk::test

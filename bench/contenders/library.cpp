#include "contenders/library.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <tk/tk.hpp>

namespace tk::bench {
namespace {

/// For what is made beforehand, which must not leave a second pool spinning.
constexpr Options one_thread{.max_threads = 1};

void require(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class Operator>
std::function<void()> checked(const Operator& call) {
  return [=] { require(call()); };
}

std::shared_ptr<Plan> plan_of(const Problem& problem) {
  auto plan = std::make_shared<Plan>();
  const std::int64_t size = problem.self.view().shape()[problem.workload.indexing.dim];
  require(problem.sources.size() > 0
              ? plan_create(*plan, problem.index.view(), size, problem.sources.view(), one_thread)
              : plan_create(*plan, problem.index.view(), size, one_thread));
  return plan;
}

Plan plan_of_offsets(const Problem& problem, const Options& options) {
  Plan plan;
  require(problem.sources.size() > 0 ? plan_from_offsets(plan, problem.offsets.view(), problem.sources.view(), options)
                                     : plan_from_offsets(plan, problem.offsets.view(), options));
  return plan;
}

std::function<void()> offsets_call(const Problem& problem, const Options& options) {
  return checked([=, &problem, plan = std::make_shared<Plan>(plan_of_offsets(problem, one_thread))] {
    const TensorView& out = problem.self.view();
    const TensorView& src = problem.src.view();
    const Reduce reduce = problem.workload.reduction.reduce;
    if (problem.workload.op == Op::plan_dot) return plan_dot(*plan, problem.weights.view(), out, src, options);
    if (problem.workload.op == Op::plan_softmax) return plan_softmax(*plan, problem.weights.view(), 0, src, options);
    switch (problem.workload.aggregation) {
      case Aggregation::weighted:
      case Aggregation::weighted_by_head:
      case Aggregation::weighted_by_channel:
        return plan_aggregate(*plan, out, 0, src, problem.weights.view(), reduce, options);
      case Aggregation::with_arg:
        return plan_aggregate(*plan, out, problem.arg.view(), 0, src, reduce, options);
      case Aggregation::with_planning:
        return plan_aggregate(plan_of_offsets(problem, options), out, 0, src, reduce, options);
      default:
        return plan_aggregate(*plan, out, 0, src, reduce, options);
    }
  });
}

/// The tensors that `index_put` takes.
std::vector<ConstTensorView> coordinates_of(const Problem& problem) {
  if (problem.workload.indexing.form != Form::pair) return {problem.index.view()};
  const std::int64_t count = problem.workload.indexing.count;
  return {problem.index.restrided({count}, {1}).view(), problem.index.restrided({count}, {1}, count).view()};
}

std::function<void()> index_get_call(const Problem& problem, const Options& options) {
  const TensorView out = problem.src.view();
  const TensorView input = problem.self.view();
  if (problem.workload.indexing.form == Form::pair)
    return checked([=, indices = coordinates_of(problem)] { return index_get(out, input, 0, indices, options); });
  const Dims tuples{input.shape()[0], problem.workload.indexing.count};
  const Array batch(DType::int64, {tuples[0]});
  std::iota(batch.data<std::int64_t>(), batch.data<std::int64_t>() + tuples[0], 0);
  return checked(
      [=, counting = batch.restrided(tuples, {1, 0}), picks = problem.index.restrided(tuples, {tuples[1], 1})] {
        return index_get(out, input, 0, {counting.view(), picks.view()}, options);
      });
}

}  // namespace

std::function<void()> tk_call(const Problem& problem, Options options) {
  options.index_policy = problem.workload.indexing.policy;
  options.convert = problem.workload.src_dtype.has_value();
  const TensorView self = problem.self.view();
  const TensorView index = problem.index.view();
  const TensorView broadcast = problem.broadcast.view();
  const TensorView src = problem.src.view();
  const TensorView arg = problem.arg.view();
  const TensorView mask = problem.mask.view();
  const int dim = problem.workload.indexing.dim;
  const Reduce reduce = problem.workload.reduction.reduce;
  const bool include_self = problem.workload.reduction.include_self;
  switch (problem.workload.op) {
    case Op::fill:
      return checked([=] { return fill(self, fill_value, options); });
    case Op::copy:
      return checked([=] { return copy(self, src, options); });
    case Op::index_fill:
      return checked([=] { return index_fill(self, dim, index, fill_value, options); });
    case Op::scatter:
      return checked([=] { return scatter(self, dim, broadcast, src, options); });
    case Op::scatter_value:
      return checked([=] { return scatter(self, dim, broadcast, fill_value, options); });
    case Op::scatter_reduce:
      return checked([=] { return scatter_reduce(self, dim, broadcast, src, reduce, include_self, options); });
    case Op::gather:
      return checked([=] { return gather(src, self, dim, broadcast, options); });
    case Op::index_select:
      return checked([=] { return index_select(src, self, dim, index, options); });
    case Op::index_copy:
      return checked([=] { return index_copy(self, dim, index, src, options); });
    case Op::index_reduce:
      return checked([=] { return index_reduce(self, dim, index, src, reduce, include_self, options); });
    case Op::scatter_nd:
      return checked([=] { return scatter_nd(self, index, src, options); });
    case Op::scatter_nd_reduce:
      return checked([=] { return scatter_nd_reduce(self, index, src, reduce, include_self, options); });
    case Op::scatter_arg_reduce:
      return checked([=] { return scatter_arg_reduce(self, arg, dim, broadcast, src, reduce, include_self, options); });
    case Op::plan_reduce:
      return checked(
          [=, plan = plan_of(problem)] { return plan_reduce(*plan, self, dim, src, reduce, include_self, options); });
    case Op::plan_aggregate:
    case Op::plan_dot:
    case Op::plan_softmax:
      return offsets_call(problem, options);
    case Op::index_put_reduce:
      return checked([=, indices = coordinates_of(problem)] {
        return index_put_reduce(self, dim, indices, src, reduce, include_self, options);
      });
    case Op::index_get:
      return index_get_call(problem, options);
    case Op::masked_fill:
      return checked([=] { return masked_fill(self, mask, fill_value, options); });
    case Op::masked_scatter:
      return checked([=] { return masked_scatter(self, mask, src, options); });
  }
  throw std::invalid_argument("unknown operator");
}

std::function<void()> tk_prepared_call(const Problem& problem, Options options) {
  const auto prepared = std::make_shared<Prepared>();
  Options preparing = options;
  preparing.prepare = prepared.get();
  tk_call(problem, preparing)();
  const bool backwards = gathers(problem.workload.op);
  void* const self = problem.self.view().data();
  void* const index = problem.index.view().data();
  void* const src = problem.src.view().data();
  const auto tensors = backwards ? std::array<Address, 3>{src, self, index} : std::array<Address, 3>{self, index, src};
  return checked([=] { return prepared->run(tensors, options); });
}

std::size_t peak_scratch(const Problem& problem, Options options) {
  struct Usage {
    std::size_t now = 0;
    std::size_t peak = 0;
  } usage;
  const Allocator counting{
      .context = &usage,
      .allocate =
          [](void* context, std::size_t bytes, std::size_t alignment) {
            Usage& used = *static_cast<Usage*>(context);
            used.now += bytes;
            used.peak = std::max(used.peak, used.now);
            return operator new (bytes, std::align_val_t{alignment}, std::nothrow);
          },
      .deallocate =
          [](void* context, void* block, std::size_t bytes, std::size_t alignment) {
            static_cast<Usage*>(context)->now -= bytes;
            operator delete (block, std::align_val_t{alignment});
          },
  };
  options.allocator = &counting;
  tk_call(problem, options)();
  return usage.peak;
}

}  // namespace tk::bench

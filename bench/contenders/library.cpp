#include "contenders/library.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <stdexcept>
#include <string>

#include <tk/tk.hpp>

#include "machine.hpp"

namespace tk::bench {
namespace {

void require(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <class Operator>
Call checked(const Operator& call) {
  return {[=] { require(call()); }};
}

Call bind_plan(const Problem& problem, const Options& options) {
  const auto plan = std::make_shared<Plan>();
  const int dim = problem.workload.indexing.dim;
  const auto create = [=, &problem](const Options& with) {
    const std::int64_t size = problem.self.view().shape()[dim];
    require(problem.workload.twist == Twist::sources
                ? plan_create(*plan, problem.index.view(), size, problem.sources.view(), with)
                : plan_create(*plan, problem.index.view(), size, with));
  };
  const auto reduce = [=, &problem] {
    const Reduction how = problem.workload.reduction;
    require(plan_reduce(*plan, problem.self.view(), dim, problem.src.view(), how.reduce, how.include_self, options));
  };
  if (problem.workload.op == Op::plan_create) return {.run = [=] { create(options); }, .collect = reduce};
  create({});
  return {reduce};
}

Call bind(const Problem& problem, const Options& options) {
  const TensorView self = problem.self.view();
  const TensorView index = problem.index.view();
  const TensorView broadcast = problem.broadcast.view();
  const TensorView src = problem.src.view();
  const TensorView arg = problem.arg.view();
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
    case Op::plan_create:
    case Op::plan_reduce:
      return bind_plan(problem, options);
  }
  throw std::invalid_argument("unknown operator");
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
  bind(problem, options).run();
  return usage.peak;
}

Contender measured(const std::string& name, const Options& options) {
  return {name, [=](const Problem& problem) {
            Call call = bind(problem, options);
            call.peak_scratch = [=, &problem] { return peak_scratch(problem, options); };
            return call;
          }};
}

/// An executor that runs its tasks one by one, and notes what a core for each would have saved: all but the longest.
struct CoreModel {
  Executor executor;
  double seconds_saved;

  static void run(void* context, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
    double total = 0;
    double longest = 0;
    for (std::int64_t i = 0; i < count; ++i) {
      const double seconds = seconds_of([=] { task(arg, i); });
      total += seconds;
      longest = std::max(longest, seconds);
    }
    static_cast<CoreModel*>(context)->seconds_saved += total - longest;
  }
};

Contender modelled(int threads) {
  const auto prepare = [=](const Problem& problem) {
    const auto model = std::make_shared<CoreModel>();
    model->executor = {model.get(), threads, CoreModel::run};
    Call call = bind(problem, {.executor = &model->executor});
    call.model = [model, run = call.run] {
      model->seconds_saved = 0;
      const double seconds = seconds_of(run);
      return seconds - model->seconds_saved;
    };
    return call;
  };
  return {"modelled-" + std::to_string(threads), prepare, Match::exact, Timing::modelled};
}

}  // namespace

std::vector<Contender> library_contenders(const Workload& workload) {
  std::vector<Contender> all = {measured("tk", {})};
  if (workload.indexing.count > 0 && workload.op != Op::plan_reduce) {
    all.push_back(measured("trusted", {.index_policy = IndexPolicy::trusted}));
  }
  if (in_thread_sweep(workload)) {
    for (int threads = 1; threads < 2 * cores(); threads *= 2) {
      const int limit = std::min(threads, cores());
      all.push_back(measured("threads-" + std::to_string(limit), {.max_threads = limit}));
    }
    for (const int factor : {2, 4, 8}) all.push_back(modelled(factor * cores()));
  }
  return all;
}

}  // namespace tk::bench

// The operators behind the Python package's Graph and aggregate. Their shapes and gradients are in _operators.py.
//
// A graph is a tensor `edges` of shape [2, E], with the sources above the targets, so that the operators take only
// tensors and torch.compile can trace them. Its plans ride on its storage, and are freed with it.
#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/InferenceMode.h>
#include <c10/util/accumulate.h>
#include <torch/library.h>

#include <tk/copy.hpp>
#include <tk/fill.hpp>
#include <tk/index_select.hpp>
#include <tk/plan.hpp>
#include <tk/scatter_reduce.hpp>

#include "agreement.hpp"
#include "host.hpp"
#include "routes.hpp"
#include "ties.hpp"

namespace tk_pytorch {
namespace {

using at::Tensor;

/// Raises the exception that PyTorch has for the error, with tk's message.
void check(const tk::Status& status, const char* context) {
  const tk::StatusCode code = status.code();
  TORCH_CHECK_INDEX(code != tk::StatusCode::index_out_of_range, context, ": ", status.message());
  TORCH_CHECK_VALUE(code != tk::StatusCode::invalid_argument, context, ": ", status.message());
  TORCH_CHECK_NOT_IMPLEMENTED(code != tk::StatusCode::unsupported, context, ": ", status.message());
  TORCH_CHECK_WITH(OutOfMemoryError, code != tk::StatusCode::out_of_memory, context, ": ", status.message());
  TORCH_CHECK(status.ok(), context, ": ", status.message());
}

tk::ConstTensorView checked_view(const Tensor& tensor, const char* name) {
  TORCH_CHECK_NOT_IMPLEMENTED(dtype_of(tensor), name, " has the dtype ", tensor.scalar_type(), ", which tk lacks");
  return view(tensor);
}

/// One row of `edges`.
tk::ConstTensorView endpoints(const Tensor& edges, bool targets) {
  TORCH_CHECK_VALUE(edges.dim() == 2 && edges.size(0) == 2, "edge_index must have the shape [2, E], not ",
                    edges.sizes());
  const tk::ConstTensorView both = checked_view(edges, "edge_index");
  const std::int64_t offset = targets && edges.numel() > 0 ? edges.stride(0) * edges.element_size() : 0;
  return {static_cast<const char*>(both.data()) + offset, both.dtype(), {edges.size(1)}, {edges.stride(1)}};
}

/// Checks one row of `edges` against a number of nodes, by selecting slices of nothing, which moves no data.
void check_nodes(const Tensor& edges, bool targets, std::int64_t nodes) {
  const tk::ConstTensorView index = endpoints(edges, targets);
  check(tk::index_select({nullptr, tk::DType::uint8, {edges.size(1), 0}}, {nullptr, tk::DType::uint8, {nodes, 0}}, 0,
                         index, Host().options()),
        targets ? "Graph: among the targets" : "Graph: among the sources");
}

using SharedPlan = std::shared_ptr<const tk::Plan>;

/// Groups the edges by their target, or if `transposed` by their source. There are `size` of those nodes.
SharedPlan make_plan(const Tensor& edges, bool transposed, std::int64_t size) {
  auto plan = std::make_shared<tk::Plan>();
  check(tk::plan_create(*plan, endpoints(edges, !transposed), size, endpoints(edges, transposed), Host().options()),
        "Graph");
  return plan;
}

/// What the storage of a graph's `edges` owns.
struct GraphStorage {
  Tensor memory;
  std::array<std::int64_t, 2> sizes;  // indexed by `transposed`
  SharedPlan by_target;
  std::atomic<const SharedPlan*> by_source = nullptr;  // owned, and set once

  static void destroy(void* storage) {
    const std::unique_ptr<GraphStorage> owner(static_cast<GraphStorage*>(storage));
    delete owner->by_source.load();
  }
};

/// Returns `edges`, which nobody else may hold, as a tensor whose storage keeps `plan`.
Tensor attach(const Tensor& edges, SharedPlan plan, std::int64_t sources, std::int64_t targets) {
  check_nodes(edges, /*targets=*/false, sources);  // A plan does not know how many sources there are.

  // A graph that was made for validation may serve training next, where autograd saves it.
  const c10::InferenceMode inference(false);
  auto* const owner = new GraphStorage{edges, {targets, sources}, std::move(plan)};
  at::DataPtr data(edges.mutable_data_ptr(), owner, GraphStorage::destroy, at::kCPU);
  at::Storage storage(at::Storage::use_byte_size_t(), edges.nbytes(), std::move(data), c10::GetCPUAllocator());
  Tensor result = at::detail::make_tensor<at::TensorImpl>(std::move(storage), c10::DispatchKey::CPU, edges.dtype());
  result.unsafeGetTensorImpl()->set_sizes_contiguous(edges.sizes());
  return result;
}

/// The graph's plan, made on first use. Any other tensor of edges, such as a clone, gets a plan for this call alone.
SharedPlan plan_of(const Tensor& edges, bool transposed, std::int64_t size) {
  auto* const owner = edges.storage().data_ptr().cast_context<GraphStorage>(GraphStorage::destroy);
  const bool whole = owner != nullptr && edges.sizes() == owner->memory.sizes() && edges.is_contiguous() &&
                     edges.dtype() == owner->memory.dtype();
  if (!whole || size != owner->sizes[transposed]) return make_plan(edges, transposed, size);
  if (!transposed) return owner->by_target;
  if (owner->by_source == nullptr) {
    // Nobody waits for another thread's plan, since a forked child would wait for ever. Of two, the first is kept.
    const auto* const made = new SharedPlan(make_plan(edges, transposed, size));
    if (const SharedPlan* none = nullptr; !owner->by_source.compare_exchange_strong(none, made)) delete made;
  }
  return *owner->by_source;
}

Tensor graph(const Tensor& edge_index, std::int64_t sources, std::int64_t targets) {
  SharedPlan plan = make_plan(edge_index, /*transposed=*/false, targets);
  const Tensor edges = new_result(edge_index.sizes(), edge_index.scalar_type());
  check(tk::copy(mutable_view(edges), view(edge_index), Host().options()), "Graph");
  return attach(edges, std::move(plan), sources, targets);
}

Tensor graph_from_csr(const Tensor& offsets, const Tensor& neighbours, std::int64_t sources) {
  TORCH_CHECK_VALUE(offsets.dim() == 1 && neighbours.dim() == 1, "offsets and sources must have one axis each");
  auto plan = std::make_shared<tk::Plan>();
  check(tk::plan_from_offsets(*plan, checked_view(offsets, "offsets"), checked_view(neighbours, "sources"),
                              Host().options()),
        "Graph");
  const std::int64_t targets = offsets.numel() - 1;
  const Tensor edges = new_result({2, neighbours.numel()}, at::kLong);
  edges.select(0, 0).copy_(neighbours);
  const Tensor starts = offsets.to(at::kLong).contiguous();
  const auto* const start = starts.const_data_ptr<std::int64_t>();
  auto* const target_of = edges.mutable_data_ptr<std::int64_t>() + neighbours.numel();
  for (std::int64_t node = 0; node < targets; ++node)
    std::fill(target_of + start[node], target_of + start[node + 1], node);
  return attach(edges, std::move(plan), sources, targets);
}

/// A hash of the edges and their order, whatever their dtype and strides.
std::int64_t fingerprint(const Tensor& edges) {
  const Tensor nodes = edges.to(at::kLong).contiguous();
  const auto* const node = nodes.const_data_ptr<std::int64_t>();
  const auto hash_range = [node](std::int64_t begin, std::int64_t end, std::uint64_t hash) {
    constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    for (std::int64_t i = begin; i < end; ++i) {
      const std::uint64_t mixed = (golden_ratio * i + node[i]) * golden_ratio;
      hash += (mixed ^ (mixed >> 32)) * mixed;
    }
    return hash;
  };
  return static_cast<std::int64_t>(
      at::parallel_reduce(0, nodes.numel(), elements_per_task, std::uint64_t{0}, hash_range, std::plus<>()));
}

/// tk keeps denormals, so after `torch.set_flush_denormal(True)` they are taken out of its operands and results.
Tensor flushed(const Tensor& tensor) {
  if (!flushes_denormals()) return tensor;
  const bool wide = tensor.scalar_type() == at::kDouble;
  const double least_normal = wide ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
  return tensor.masked_fill(tensor.abs().lt(least_normal), 0);
}

/// Each row is read once for each of its edges, so a copy that brings its elements together soon pays.
Tensor with_dense_rows(const Tensor& x) {
  TORCH_CHECK_VALUE(x.dim() > 0, "aggregate: x must have an axis of nodes");
  TORCH_CHECK_NOT_IMPLEMENTED(x.is_floating_point(), "aggregate: x must be floating point, not ", x.scalar_type());
  return x.stride(-1) == 1 || x.size(-1) == 1 ? x : x.contiguous();
}

Tensor new_rows_like(const Tensor& x, std::int64_t rows, at::ScalarType dtype) {
  at::DimVector sizes(x.sizes());
  sizes[0] = rows;
  return new_result(sizes, dtype);
}

Tensor add_neighbours(const Tensor& features, const std::optional<Tensor>& weight, const Tensor& edges, bool transposed,
                      std::int64_t size, bool mean) {
  const Tensor x = flushed(with_dense_rows(features));
  const tk::ConstTensorView src = checked_view(x, "x");
  const SharedPlan plan = plan_of(edges, transposed, size);
  const tk::Reduce reduce = mean ? tk::Reduce::mean : tk::Reduce::sum;
  Tensor out = new_rows_like(x, size, x.scalar_type());
  check(weight ? tk::plan_aggregate(*plan, mutable_view(out), 0, src,
                                    checked_view(flushed(*weight).unsqueeze(-1), "weight"), reduce, Host().options())
               : tk::plan_aggregate(*plan, mutable_view(out), 0, src, reduce, Host().options()),
        "aggregate");
  return flushed(out);
}

Tensor dot_neighbours(const Tensor& by_target, const Tensor& by_source, const Tensor& edges, bool transposed) {
  const Tensor left = flushed(with_dense_rows(by_target));
  const Tensor right = flushed(with_dense_rows(by_source));
  const tk::ConstTensorView left_view = checked_view(left, "x");
  const SharedPlan plan = plan_of(edges, transposed, left.size(0));
  at::DimVector sizes(left.sizes());
  sizes[0] = edges.size(1);
  sizes.pop_back();
  Tensor out = new_result(sizes, left.scalar_type());
  check(tk::plan_dot(*plan, mutable_view(out), left_view, checked_view(right, "x"), Host().options()), "aggregate");
  return flushed(out);
}

/// Also returns the source of each winner, or without `with_winners` an empty tensor.
std::tuple<Tensor, Tensor> best_neighbour(const Tensor& features, const Tensor& edges, std::int64_t size, bool largest,
                                          bool with_winners) {
  const Tensor x = with_dense_rows(features);
  const tk::ConstTensorView src = checked_view(x, "x");
  const SharedPlan plan = plan_of(edges, /*transposed=*/false, size);
  const tk::Reduce reduce = largest ? tk::Reduce::amax : tk::Reduce::amin;
  Tensor out = new_rows_like(x, size, x.scalar_type());
  Tensor winners = new_rows_like(x, with_winners ? size : 0, at::kLong);
  check(with_winners
            ? tk::plan_aggregate(*plan, mutable_view(out), mutable_view(winners), 0, src, reduce, Host().options())
            : tk::plan_aggregate(*plan, mutable_view(out), 0, src, reduce, Host().options()),
        "aggregate");
  return {std::move(out), std::move(winners)};
}

/// The gradient of best_neighbour. A node without edges has the winner -1, which is dropped.
Tensor add_to_winners(const Tensor& gradient, const Tensor& winners, std::int64_t size) {
  const Tensor rows = flushed(with_dense_rows(gradient));
  const tk::ConstTensorView src = checked_view(rows, "gradient");
  Tensor out = new_rows_like(rows, size, rows.scalar_type());
  check(tk::fill(mutable_view(out), 0, Host().options()), "aggregate");
  check(tk::scatter_reduce(mutable_view(out), 0, checked_view(winners, "winners"), src, tk::Reduce::sum,
                           /*include_self=*/true, Host().options(tk::IndexPolicy::drop)),
        "aggregate");
  return flushed(out);
}

/// The values of best_neighbour, under a name whose gradient is shared among the edges that tie.
Tensor best_shared(const Tensor& features, const Tensor& edges, std::int64_t size, bool largest) {
  return std::get<0>(best_neighbour(features, edges, size, largest, /*with_winners=*/false));
}

/// The gradient of best_shared is made of this; see add_tied_rows. `values` is float32 or float64.
Tensor add_ties(const Tensor& values, const Tensor& x, const Tensor& best, const Tensor& edges, bool transposed) {
  TORCH_CHECK(x.dim() > 0 && best.dim() > 0 && x.sizes().slice(1) == best.sizes().slice(1) &&
                  values.sizes() == (transposed ? best : x).sizes(),
              "aggregate: the shapes ", values.sizes(), ", ", x.sizes(), " and ", best.sizes(), " do not fit");
  check_nodes(edges, /*targets=*/false, x.size(0));
  check_nodes(edges, /*targets=*/true, best.size(0));
  const at::ScalarType dtype = values.scalar_type();
  const std::int64_t width = c10::multiply_integers(x.sizes().slice(1));
  const auto matrix = [&](const Tensor& rows) {
    return with_dense_rows(flushed(rows.to(dtype)).reshape({rows.size(0), width}));
  };
  const Tensor out = new_result((transposed ? x : best).sizes(), dtype);
  const auto add = dtype == at::kDouble ? add_tied_rows<double> : add_tied_rows<float>;
  add(out.view({out.size(0), width}), matrix(values), matrix(x), matrix(best), edges.to(at::kLong).contiguous(),
      transposed);
  return flushed(out);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(tk_kernels, library) {
  define_controls("tk_kernels");
  library.set_python_module("tk_kernels.torch._operators");
  library.def("graph(Tensor edge_index, SymInt sources, SymInt targets) -> Tensor");
  library.def("graph_from_csr(Tensor offsets, Tensor neighbours, SymInt sources) -> Tensor");
  library.def(
      "add_neighbours(Tensor x, Tensor? weight, Tensor edges, bool transposed, SymInt size, bool mean) -> Tensor");
  library.def("dot_neighbours(Tensor by_target, Tensor by_source, Tensor edges, bool transposed) -> Tensor");
  library.def(
      "best_neighbour(Tensor x, Tensor edges, SymInt size, bool largest, bool with_winners) -> (Tensor, Tensor)");
  library.def("add_to_winners(Tensor gradient, Tensor winners, SymInt size) -> Tensor");
  library.def("best_shared(Tensor x, Tensor edges, SymInt size, bool largest) -> Tensor");
  library.def("add_ties(Tensor values, Tensor x, Tensor best, Tensor edges, bool transposed) -> Tensor");
  library.def("fingerprint(Tensor edges) -> int");
  library.def("mend_gather() -> ()", mend_gather);
}

TORCH_LIBRARY_IMPL(tk_kernels, CPU, library) {
  library.impl("graph", graph);
  library.impl("graph_from_csr", graph_from_csr);
  library.impl("add_neighbours", add_neighbours);
  library.impl("dot_neighbours", dot_neighbours);
  library.impl("best_neighbour", best_neighbour);
  library.impl("add_to_winners", add_to_winners);
  library.impl("best_shared", best_shared);
  library.impl("add_ties", add_ties);
  library.impl("fingerprint", fingerprint);
}

}  // namespace tk_pytorch

// A graph is a tensor `edges` of shape [2, E], with the sources above the targets, so that the operators take only
// tensors and torch.compile can trace them. Its plans ride on its storage, and are freed with it.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include <ATen/Parallel.h>
#include <ATen/core/Tensor.h>
#include <c10/core/InferenceMode.h>

#include <tk/copy.hpp>
#include <tk/index_select.hpp>
#include <tk/plan.hpp>

#include "host.hpp"
#include "operands.hpp"

namespace tk_pytorch {

/// One row of `edges`.
inline tk::ConstTensorView endpoints(const Tensor& edges, bool targets) {
  TORCH_CHECK_VALUE(edges.dim() == 2 && edges.size(0) == 2, "edge_index must have the shape [2, E], not ",
                    edges.sizes());
  const tk::ConstTensorView both = checked_view(edges, "edge_index");
  const std::int64_t offset = targets && edges.numel() > 0 ? edges.stride(0) * edges.element_size() : 0;
  return {static_cast<const char*>(both.data()) + offset, both.dtype(), {edges.size(1)}, {edges.stride(1)}};
}

/// Checks one row of `edges` against a number of nodes, by selecting slices of nothing, which moves no data.
inline void check_nodes(const Tensor& edges, bool targets, std::int64_t nodes) {
  const tk::ConstTensorView index = endpoints(edges, targets);
  check(tk::index_select({nullptr, tk::DType::uint8, {edges.size(1), 0}}, {nullptr, tk::DType::uint8, {nodes, 0}}, 0,
                         index, Host().options()),
        targets ? "Graph: among the targets" : "Graph: among the sources");
}

/// Groups the edges by their target, or if `transposed` by their source. There are `size` of those nodes.
inline tk::Plan make_plan(const Tensor& edges, bool transposed, std::int64_t size) {
  tk::Plan plan;
  check(tk::plan_create(plan, endpoints(edges, !transposed), size, endpoints(edges, transposed), Host().options()),
        "Graph");
  return plan;
}

/// The groups of a plan, which tk keeps to itself, for the loops in ties.hpp.
struct Adjacency {
  std::vector<std::int64_t> offsets;     ///< node i has the neighbours from `offsets[i]` to before `offsets[i + 1]`
  std::vector<std::int64_t> neighbours;  ///< in the order of the edges
  std::int64_t least_rows = 0;           ///< the highest neighbour plus 1
};

inline Adjacency make_adjacency(const Tensor& edges, bool transposed, std::int64_t size) {
  check_nodes(edges, !transposed, size);
  const Tensor ends = edges.to(at::kLong).contiguous();
  const std::int64_t count = ends.size(1);
  const auto* const node = ends.const_data_ptr<std::int64_t>() + (transposed ? 0 : count);
  const auto* const neighbour = ends.const_data_ptr<std::int64_t>() + (transposed ? count : 0);

  Adjacency adjacency{std::vector<std::int64_t>(size + 1), std::vector<std::int64_t>(count)};
  std::vector<std::int64_t>& offsets = adjacency.offsets;
  for (std::int64_t edge = 0; edge < count; ++edge) ++offsets[node[edge]];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (std::int64_t edge = count - 1; edge >= 0; --edge) {
    TORCH_CHECK_INDEX(neighbour[edge] >= 0, "Graph: the node ", neighbour[edge], " is out of range");
    adjacency.neighbours[--offsets[node[edge]]] = neighbour[edge];
    adjacency.least_rows = std::max(adjacency.least_rows, neighbour[edge] + 1);
  }
  return adjacency;
}

/// A value that is made on first use. Nobody waits for another thread's, since a forked child would wait for ever. Of
/// two, the first is kept.
template <class T>
class Lazy {
 public:
  ~Lazy() { delete value_.load(); }

  const T& get(const auto& make) {
    if (value_ == nullptr) {
      const T* const made = new T(make());
      if (const T* none = nullptr; !value_.compare_exchange_strong(none, made)) delete made;
    }
    return *value_;
  }

 private:
  std::atomic<const T*> value_ = nullptr;
};

/// The edges by their target, or by their source.
struct Grouping {
  std::int64_t size = 0;
  Lazy<tk::Plan> plan;
  Lazy<Adjacency> adjacency;
};

using Groupings = std::array<Grouping, 2>;  // indexed by `transposed`

/// What the storage of a graph's `edges` owns.
struct GraphStorage {
  Tensor memory;
  std::shared_ptr<Groupings> groupings;

  static void destroy(void* storage) { delete static_cast<GraphStorage*>(storage); }
};

/// Null for any tensor of edges that is not a whole graph, such as a clone.
inline std::shared_ptr<Groupings> groupings_of(const Tensor& edges) {
  const auto* const owner = edges.storage().data_ptr().cast_context<GraphStorage>(GraphStorage::destroy);
  const bool whole = owner != nullptr && edges.sizes() == owner->memory.sizes() && edges.is_contiguous() &&
                     edges.dtype() == owner->memory.dtype();
  return whole ? owner->groupings : nullptr;
}

/// The groups of the edges for one call: those that the graph keeps, or else ones for this call alone.
class Groups {
 public:
  Groups(const Tensor& edges, bool transposed, std::int64_t size)
      : edges_(edges), transposed_(transposed), groupings_(groupings_of(edges)) {
    if (groupings_ && grouping().size == size) return;
    groupings_ = std::make_shared<Groupings>();
    grouping().size = size;
  }

  const tk::Plan& plan() const {
    return grouping().plan.get([this] { return make_plan(edges_, transposed_, grouping().size); });
  }
  const Adjacency& adjacency() const {
    return grouping().adjacency.get([this] { return make_adjacency(edges_, transposed_, grouping().size); });
  }

 private:
  Grouping& grouping() const { return (*groupings_)[transposed_]; }

  const Tensor& edges_;
  bool transposed_;
  std::shared_ptr<Groupings> groupings_;
};

/// Returns `edges`, which nobody else may hold, as a tensor whose storage keeps `groupings`.
inline Tensor attach(const Tensor& edges, std::shared_ptr<Groupings> groupings) {
  // A graph that was made for validation may serve training next, where autograd saves it.
  const c10::InferenceMode inference(false);
  auto* const owner = new GraphStorage{edges, std::move(groupings)};
  at::DataPtr data(edges.mutable_data_ptr(), owner, GraphStorage::destroy, at::kCPU);
  at::Storage storage(at::Storage::use_byte_size_t(), edges.nbytes(), std::move(data), c10::GetCPUAllocator());
  Tensor result = at::detail::make_tensor<at::TensorImpl>(std::move(storage), c10::DispatchKey::CPU, edges.dtype());
  result.unsafeGetTensorImpl()->set_sizes_contiguous(edges.sizes());
  return result;
}

inline Tensor new_graph(const Tensor& edges, tk::Plan by_target, std::int64_t sources, std::int64_t targets) {
  check_nodes(edges, /*targets=*/false, sources);  // A plan does not know how many sources there are.
  auto groupings = std::make_shared<Groupings>();
  (*groupings)[0].size = targets;
  (*groupings)[1].size = sources;
  (*groupings)[0].plan.get([&] { return std::move(by_target); });
  return attach(edges, std::move(groupings));
}

inline Tensor copy_of(const Tensor& edges) {
  Tensor copy = new_result(edges.sizes(), edges.scalar_type());
  check(tk::copy(mutable_view(copy), view(edges), Host().options()), "Graph");
  return copy;
}

inline Tensor graph(const Tensor& edge_index, std::int64_t sources, std::int64_t targets) {
  tk::Plan plan = make_plan(edge_index, /*transposed=*/false, targets);
  return new_graph(copy_of(edge_index), std::move(plan), sources, targets);
}

/// The same graph with the same plans, in new memory. Compiled code writes over a result that it has finished with.
inline Tensor copy_graph(const Tensor& edges) {
  std::shared_ptr<Groupings> groupings = groupings_of(edges);
  TORCH_CHECK_VALUE(groupings, "copy_graph: these edges are not those of a Graph");
  return attach(copy_of(edges), std::move(groupings));
}

inline Tensor graph_from_csr(const Tensor& offsets, const Tensor& neighbours, std::int64_t sources) {
  TORCH_CHECK_VALUE(offsets.dim() == 1 && neighbours.dim() == 1, "offsets and sources must have one axis each");
  tk::Plan plan;
  check(tk::plan_from_offsets(plan, checked_view(offsets, "offsets"), checked_view(neighbours, "sources"),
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
  return new_graph(edges, std::move(plan), sources, targets);
}

/// A hash of the edges and their order, whatever their dtype and strides.
inline std::int64_t fingerprint(const Tensor& edges) {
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

}  // namespace tk_pytorch

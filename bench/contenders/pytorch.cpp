#include "contenders/pytorch.hpp"

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>

#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/_convert_indices_from_coo_to_csr.h>
#include <ATen/ops/_sparse_mm.h>
#include <ATen/ops/addmm.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gather.h>
#include <ATen/ops/index.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/sparse_csr_tensor.h>
#include <ATen/ops/where.h>

namespace tk::bench {
namespace {

using at::Tensor;

at::ScalarType scalar_type(DType dtype) {
  switch (dtype) {  // clang-format off
    case DType::int64:    return at::kLong;
    case DType::float16:  return at::kHalf;
    case DType::bfloat16: return at::kBFloat16;
    case DType::float32:  return at::kFloat;
    case DType::float64:  return at::kDouble;
    default:              throw std::invalid_argument(std::string("the benchmark lacks ") + name_of(dtype));
  }  // clang-format on
}

const char* name_of(Reduce reduce) {
  switch (reduce) {  // clang-format off
    case Reduce::sum:  return "sum";
    case Reduce::prod: return "prod";
    case Reduce::mean: return "mean";
    case Reduce::amax: return "amax";
    case Reduce::amin: return "amin";
  }  // clang-format on
  return "unknown";
}

Tensor borrow(const Array& array) {
  if (array.size() == 0) return {};
  const TensorView& view = array.view();
  return at::from_blob(view.data(), {view.shape().begin(), view.shape().end()},
                       at::IntArrayRef(view.strides().begin(), view.strides().end()), scalar_type(view.dtype()));
}

/// A problem as PyTorch's tensors, on the same memory.
struct Args {
  Tensor self, index, broadcast, src, sources, arg;
  Tensor value;
  std::int64_t dim;
  const char* reduce;
  bool include_self;
};

Args args_of(const Problem& problem) {
  const Workload& workload = problem.workload;
  return {.self = borrow(problem.self),
          .index = borrow(problem.index),
          .broadcast = borrow(problem.broadcast),
          .src = borrow(problem.src),
          .sources = borrow(problem.sources),
          .arg = borrow(problem.arg),
          .value = at::ones({}, scalar_type(workload.dtype)).mul(fill_value),
          .dim = workload.indexing.dim,
          .reduce = name_of(workload.reduction.reduce),
          .include_self = workload.reduction.include_self};
}

/// The subscript of `self[:, index]`, shown for dim 1, or of `self[index[:, 0], index[:, 1]]`.
c10::List<std::optional<Tensor>> subscript(const Args& a) {
  if (a.index.dim() == 2) return {a.index.select(1, 0), a.index.select(1, 1)};
  c10::List<std::optional<Tensor>> indices;
  indices.resize(static_cast<std::size_t>(a.dim));
  indices.push_back(a.index);
  return indices;
}

/// Turns pairs of coordinates into a 1-D index, on a view of `self` with those axes merged.
Args flattened(Args a) {
  a.index = a.index.select(1, 1).add(a.index.select(1, 0), a.self.size(1));
  a.broadcast = a.index.unsqueeze(1).expand_as(a.src);
  a.self = a.self.flatten(0, 1);
  return a;
}

void scatter_reduce(const Args& a) { a.self.scatter_reduce_(a.dim, a.broadcast, a.src, a.reduce, a.include_self); }

/// Reduces the rows, and marks the updates that equal their destination's result.
Tensor winners(const Args& a) {
  scatter_reduce(a);
  return a.self.index_select(0, a.index).eq(a.src);
}

/// The least position of a winner, by a second reduction over all the updates.
void positions_by_where(const Args& a) {
  constexpr std::int32_t nowhere = std::numeric_limits<std::int32_t>::max();
  const Tensor positions = at::arange(a.src.size(0), at::kInt).as_strided(a.src.sizes(), a.broadcast.strides());
  // float32 holds these positions exactly, and PyTorch's fast path for rows takes no integers.
  const Tensor candidates = at::where(winners(a), positions.to(at::kFloat), nowhere);
  a.arg.copy_(a.self.new_full(a.self.sizes(), -1).scatter_reduce_(0, a.broadcast, candidates, "amin", false));
}

/// The same, by a second reduction over the winners alone.
void positions_by_nonzero(const Args& a) {
  const std::int64_t width = a.src.numel() / a.src.size(0);
  const Tensor found = winners(a).view({-1, width}).nonzero();
  const Tensor positions = found.select(1, 0);
  const Tensor destinations = found.select(1, 1).add(a.index.index_select(0, positions), width);
  a.arg.fill_(-1).view(-1).scatter_reduce_(0, destinations, positions, "amin", false);
}

/// What a plan holds: the updates in order of destination, and where each destination's begin.
struct Grouping {
  Tensor order;
  Tensor starts;
};

Grouping group(const Args& a) {
  const auto [sorted, order] = a.index.sort(/*stable=*/true, 0, /*descending=*/false);
  return {order, at::_convert_indices_from_coo_to_csr(sorted, a.self.size(0))};
}

Call sort_index(const Problem& problem) {
  const Args a = args_of(problem);
  const auto grouping = std::make_shared<Grouping>();
  return {.run = [=] { *grouping = group(a); },
          .collect =
              [=] {
                const Tensor destinations = at::arange(a.self.size(0)).repeat_interleave(grouping->starts.diff());
                a.self.index_add_(0, destinations, a.src.index_select(0, grouping->order));
              }};
}

/// A one for each edge, with the int32 indices that MKL works on.
Tensor adjacency(const Args& a) {
  const Tensor columns = a.sources.index_select(0, a.sources.add(a.index, a.src.size(0)).argsort());
  return at::sparse_csr_tensor(group(a).starts.to(at::kInt), columns.to(at::kInt),
                               at::ones(columns.sizes(), a.src.options()), {a.self.size(0), a.src.size(0)},
                               a.src.options().layout(at::kSparseCsr));
}

/// `torch.sparse.mm(matrix, src, reduce)`. Merging its new tensor into `self` is not timed.
Call sparse_mm(const Problem& problem) {
  const Args a = args_of(problem);
  const Tensor matrix = adjacency(a);
  const auto product = std::make_shared<Tensor>();
  return {.run = [=] { *product = at::_sparse_mm(matrix, a.src, a.reduce); },
          .collect =
              [=] {
                const Tensor named = matrix.crow_indices().diff().gt(0).unsqueeze(1);
                a.self.copy_(a.include_self ? a.self.add(*product) : at::where(named, *product, a.self));
              }};
}

Call sparse_addmm(const Problem& problem) {
  Args a = args_of(problem);
  return {[a, matrix = adjacency(a)]() mutable { at::addmm_out(a.self, a.self, matrix, a.src); }};
}

/// Collects the ways for one workload.
class Ways {
 public:
  explicit Ways(const Workload& workload)
      : pairs_(workload.indexing.form == Form::pair),
        slices_(workload.indexing.form == Form::slice || pairs_),
        adds_(workload.reduction.reduce == Reduce::sum && workload.reduction.include_self) {
    if (workload.twist == Twist::sources) {
      add_message_passing();
    } else {
      add_ways_of(workload);
    }
  }

  [[nodiscard]] const std::vector<Contender>& all() const { return all_; }

 private:
  using Way = void (*)(Args&);

  void add(const std::string& name, Call (*prepare)(const Problem&)) { all_.push_back({name, prepare, Match::close}); }

  void add(const std::string& name, Way way) {
    const auto prepare = [=](const Problem& problem) {
      return Call{[way, a = args_of(problem)]() mutable { way(a); }};
    };
    all_.push_back({name, prepare, Match::close});
  }

  /// For an operator that indexes one axis: pairs of coordinates are flattened first, as part of the call.
  void add_along_axis(const std::string& name, Way way) {
    if (!pairs_) return add(name, way);
    const auto prepare = [=](const Problem& problem) {
      return Call{[way, a = args_of(problem)] {
        Args flat = flattened(a);
        way(flat);
      }};
    };
    all_.push_back({"flatten," + name, prepare, Match::close});
  }

  void add_ways_of(const Workload& workload) {
    switch (workload.op) {
      case Op::fill:
        return add("fill_", [](Args& a) { a.self.fill_(fill_value); });
      case Op::copy:
        return add("copy_", [](Args& a) { a.self.copy_(a.src); });
      case Op::index_fill:
      case Op::scatter_value:
        return add_fills();
      case Op::scatter:
      case Op::index_copy:
      case Op::scatter_nd:
        return add_moves();
      case Op::gather:
      case Op::index_select:
        return add_gathers();
      case Op::scatter_reduce:
      case Op::index_reduce:
      case Op::scatter_nd_reduce:
      case Op::plan_reduce:
        return add_reductions(workload);
      case Op::scatter_arg_reduce:
        add("scatter_reduce_,where", [](Args& a) { positions_by_where(a); });
        return add("scatter_reduce_,nonzero", [](Args& a) { positions_by_nonzero(a); });
      case Op::plan_create:
        return add("sort", sort_index);
    }
  }

  void add_fills() {
    add("scatter_", [](Args& a) { a.self.scatter_(a.dim, a.broadcast, fill_value); });
    if (!slices_) return;
    add("index_fill_", [](Args& a) { a.self.index_fill_(a.dim, a.index, fill_value); });
    add("index_put_", [](Args& a) { a.self.index_put_(subscript(a), a.value); });
  }

  void add_moves() {
    add_along_axis("scatter_", [](Args& a) { a.self.scatter_(a.dim, a.broadcast, a.src); });
    if (!slices_) return;
    add_along_axis("index_copy_", [](Args& a) { a.self.index_copy_(a.dim, a.index, a.src); });
    add("index_put_", [](Args& a) { a.self.index_put_(subscript(a), a.src); });
  }

  void add_gathers() {
    add("gather", [](Args& a) { at::gather_out(a.src, a.self, a.dim, a.broadcast); });
    if (!slices_) return;
    add("index_select", [](Args& a) { at::index_select_out(a.src, a.self, a.dim, a.index); });
    add("index", [](Args& a) { at::index_out(a.src, a.self, subscript(a)); });
  }

  void add_reductions(const Workload& workload) {
    add_along_axis("scatter_reduce_", [](Args& a) { scatter_reduce(a); });
    if (adds_) add_along_axis("scatter_add_", [](Args& a) { a.self.scatter_add_(a.dim, a.broadcast, a.src); });
    if (!slices_) return;
    if (adds_) add_along_axis("index_add_", [](Args& a) { a.self.index_add_(a.dim, a.index, a.src); });
    // It adds element by element, atomically, so it stands a chance only where slices are a few elements.
    if (adds_ && (pairs_ || workload.shape.size() == 1)) {
      add("index_put_", [](Args& a) { a.self.index_put_(subscript(a), a.src, /*accumulate=*/true); });
    }
    if (workload.reduction.reduce != Reduce::sum) {
      add_along_axis("index_reduce_",
                     [](Args& a) { a.self.index_reduce_(a.dim, a.index, a.src, a.reduce, a.include_self); });
    }
  }

  void add_message_passing() {
    add("index_select,scatter_reduce_", [](Args& a) {
      a.self.scatter_reduce_(a.dim, a.broadcast, a.src.index_select(a.dim, a.sources), a.reduce, a.include_self);
    });
    add("csr.sparse.mm", sparse_mm);
    if (adds_) add("csr.addmm", sparse_addmm);
  }

  bool pairs_;
  bool slices_;
  bool adds_;
  std::vector<Contender> all_;
};

}  // namespace

std::vector<Contender> pytorch_contenders(const Workload& workload) { return Ways(workload).all(); }

}  // namespace tk::bench

#include "contenders/pytorch.hpp"

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <vector>

#include <ATen/core/List.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/_convert_indices_from_coo_to_csr.h>
#include <ATen/ops/_sparse_mm.h>
#include <ATen/ops/_sparse_mm_reduce_impl.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/embedding_bag.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/gather.h>
#include <ATen/ops/index.h>
#include <ATen/ops/index_select.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/segment_reduce.h>
#include <ATen/ops/sparse_csr_tensor.h>
#include <ATen/ops/where.h>

namespace tk::bench {
namespace {

using at::Tensor;

at::ScalarType scalar_type(DType dtype) {
  switch (dtype) {  // clang-format off
    case DType::boolean: return at::kBool;
    case DType::uint8:     return at::kByte;
    case DType::int32:     return at::kInt;
    case DType::int64:     return at::kLong;
    case DType::float16:   return at::kHalf;
    case DType::bfloat16:  return at::kBFloat16;
    case DType::float32:   return at::kFloat;
    case DType::float64:   return at::kDouble;
    default:               throw std::invalid_argument(std::string("the benchmark lacks ") + name_of(dtype));
  }  // clang-format on
}

Tensor borrow(const Array& array) {
  if (array.size() == 0) return {};
  const TensorView& view = array.view();
  return at::from_blob(view.data(), {view.shape().begin(), view.shape().end()},
                       at::IntArrayRef(view.strides().begin(), view.strides().end()), scalar_type(view.dtype()));
}

/// A problem as PyTorch's tensors, on the same memory.
struct Args {
  Tensor self, index, src, sources, offsets, weights, mask, arg;
  Tensor wide_index, broadcast;  ///< as int64, which most of its operators need
  Tensor value;
  std::int64_t dim;
  const char* reduce;
  bool include_self;
};

Args args_of(const Problem& problem) {
  const Workload& workload = problem.workload;
  const Tensor index = borrow(problem.index);
  const Tensor wide_index = index.defined() ? index.to(at::kLong) : index;
  const Tensor broadcast = borrow(problem.broadcast);
  return {.self = borrow(problem.self),
          .index = index,
          .src = borrow(problem.src),
          .sources = borrow(problem.sources),
          .offsets = borrow(problem.offsets),
          .weights = borrow(problem.weights),
          .mask = borrow(problem.mask),
          .arg = borrow(problem.arg),
          .wide_index = wide_index,
          .broadcast = broadcast.defined() ? wide_index.as_strided(broadcast.sizes(), broadcast.strides()) : broadcast,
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
  indices.push_back(a.wide_index);
  return indices;
}

/// Turns pairs of coordinates into a 1-D index, on a view of `self` with those axes merged.
Args flattened(Args a) {
  a.wide_index = a.index = a.index.select(1, 1).add(a.index.select(1, 0), a.self.size(1));
  std::vector<std::int64_t> strides(static_cast<std::size_t>(a.src.dim()));
  strides.front() = 1;
  a.broadcast = a.index.as_strided(a.src.sizes(), strides);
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

/// A one for each edge, with the int32 indices that MKL works on.
Tensor adjacency(const Args& a) {
  const auto [sorted, order] = a.index.sort(/*stable=*/true, 0, /*descending=*/false);
  const Tensor columns = a.sources.index_select(0, order);
  const Tensor starts = at::_convert_indices_from_coo_to_csr(sorted, a.self.size(0));
  return at::sparse_csr_tensor(starts.to(at::kInt), columns.to(at::kInt), at::ones(columns.sizes(), a.src.options()),
                               {a.self.size(0), a.src.size(0)}, a.src.options().layout(at::kSparseCsr));
}

/// Collects the ways for one workload.
class Ways {
 public:
  explicit Ways(const Workload& workload)
      : workload_(workload),
        pairs_(workload_.indexing.form == Form::pair),
        slices_(workload_.indexing.form == Form::slice || pairs_) {
    const Reduce reduce = workload_.reduction.reduce;
    const bool rounds = reduces(workload_.op) && reduce != Reduce::amax && reduce != Reduce::amin;
    if (rounds) match_ = size_of(workload_.dtype) == 2 ? Match::none : Match::close;
    add_ways();
  }

  [[nodiscard]] const std::vector<Contender>& all() const { return all_; }

 private:
  template <class Run>
  void add(const std::string& name, Run run) {
    const auto set_up = [=](const Problem& problem) { return Call{[run, a = args_of(problem)]() mutable { run(a); }}; };
    all_.push_back({"torch." + name, set_up, match_});
  }

  /// For a way that returns a new tensor. `make(args)` does what may be done beforehand, and gives the function to
  /// time. `merge(args, result)` brings its result into the outputs, and is not timed.
  template <class Make, class Merge>
  void add(const std::string& name, Make make, Merge merge) {
    const auto set_up = [=](const Problem& problem) {
      const Args a = args_of(problem);
      const auto compute = make(a);
      const auto result = std::make_shared<decltype(compute())>();
      const auto run = [=] {
        *result = decltype(compute())();  // so that the new result can reuse the memory
        *result = compute();
      };
      return Call{run, [=] { merge(a, *result); }};
    };
    all_.push_back({"torch." + name, set_up, match_});
  }

  /// For an operator that indexes one axis: pairs of coordinates are flattened first, as part of the call.
  void add_along_axis(const std::string& name, void (*call)(Args&)) {
    if (!pairs_) return add(name, call);
    if (!workload_.layout.order.empty()) return;  // those axes cannot be merged
    add("flatten + " + name, [=](Args& a) {
      Args flat = flattened(a);
      call(flat);
    });
  }

  /// It converts the rows that are moved, and no others.
  void add_conversions() {
    if (gathers(workload_.op))
      return add("index_select + copy_", [](Args& a) { a.src.copy_(a.self.index_select(0, a.index)); });
    add("to + index_copy_", [](Args& a) { a.self.index_copy_(0, a.index, a.src.to(a.self.scalar_type())); });
    add("to + index_put_", [](Args& a) { a.self.index_put_(subscript(a), a.src.to(a.self.scalar_type())); });
  }

  /// PyTorch skips no index. So the padding is picked out, or else adds zeros to the first row.
  void add_padded_sums() {
    match_ = Match::close;
    add("nonzero + index_add_", [](Args& a) {
      const Tensor kept = a.index.ge(0).nonzero().flatten();
      a.self.index_add_(0, a.index.index_select(0, kept), a.src.index_select(0, kept));
    });
    add("masked_fill + index_add_",
        [](Args& a) { a.self.index_add_(0, a.index.clamp_min(0), a.src.masked_fill(a.index.lt(0).unsqueeze(1), 0)); });
  }

  void add_ways() {
    if (workload_.src_dtype) return add_conversions();
    if (workload_.indexing.keys == Keys::padded) return add_padded_sums();
    switch (workload_.op) {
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
        return workload_.indexing.dtype == DType::uint8 ? add_lookups() : add_gathers();
      case Op::index_get:
        if (!pairs_) return add_gathers();
        add_along_axis("index_select", [](Args& a) { at::index_select_out(a.src, a.self, 0, a.index); });
        return add("index", [](Args& a) { at::index_out(a.src, a.self, subscript(a)); });
      case Op::scatter_reduce:
      case Op::index_reduce:
      case Op::scatter_nd_reduce:
      case Op::index_put_reduce:
      case Op::plan_reduce:
        return workload_.indexing.sources > 0 ? add_message_passing() : add_reductions();
      case Op::plan_aggregate:
        if (workload_.aggregation == Aggregation::with_arg) add_message_passing_with_arg();
        return workload_.indexing.sources > 0 ? add_bags() : add_segments();
      case Op::plan_dot:
      case Op::plan_softmax:
        return;
      case Op::masked_fill:
        add("where", [](Args& a) { at::where_out(a.self, a.mask, a.value, a.self); });
        return add("masked_fill_", [](Args& a) { a.self.masked_fill_(a.mask, fill_value); });
      case Op::masked_scatter:
        return add("masked_scatter_", [](Args& a) { a.self.masked_scatter_(a.mask, a.src); });
      case Op::scatter_arg_reduce:
        add("scatter_reduce_ + where", [](Args& a) { positions_by_where(a); });
        return add("scatter_reduce_ + nonzero", [](Args& a) { positions_by_nonzero(a); });
    }
  }

  void add_fills() {
    add("scatter_", [](Args& a) { a.self.scatter_(a.dim, a.broadcast, fill_value); });
    if (!slices_) return;
    add("index_fill_", [](Args& a) { a.self.index_fill_(a.dim, a.wide_index, fill_value); });
    add("index_put_", [](Args& a) { a.self.index_put_(subscript(a), a.value); });
  }

  void add_moves() {
    add_along_axis("scatter_", [](Args& a) { a.self.scatter_(a.dim, a.broadcast, a.src); });
    if (!slices_) return;
    if (workload_.indexing.keys != Keys::unique) match_ = Match::none;
    add_along_axis("index_copy_", [](Args& a) { a.self.index_copy_(a.dim, a.wide_index, a.src); });
    add("index_put_", [](Args& a) { a.self.index_put_(subscript(a), a.src); });
  }

  void add_gathers() {
    add("gather", [](Args& a) { at::gather_out(a.src, a.self, a.dim, a.broadcast); });
    if (!slices_) return;
    add("index_select", [](Args& a) { at::index_select_out(a.src, a.self, a.dim, a.index); });
    add("index", [](Args& a) { at::index_out(a.src, a.self, subscript(a)); });
  }

  /// PyTorch takes no uint8 index.
  void add_lookups() {
    for (const at::ScalarType wide : {at::kInt, at::kLong}) {
      const std::string widen = wide == at::kInt ? "int + " : "long + ";
      add(widen + "index_select", [=](Args& a) { at::index_select_out(a.src, a.self, 0, a.index.to(wide)); });
      add(widen + "gather", [=](Args& a) { at::gather_out(a.src, a.self, 0, a.index.to(wide)); });
    }
  }

  /// PyTorch 2.14 does so on a product of 16-bit slices that have axes, and one element.
  [[nodiscard]] bool index_reduce_crashes() const {
    const Dims shape = workload_.shape;
    return workload_.reduction.reduce == Reduce::prod && size_of(workload_.dtype) == 2 && shape.size() > 1 &&
           volume(shape) == shape[workload_.indexing.dim];
  }

  void add_reductions() {
    const bool adds = workload_.reduction == Reduction{Reduce::sum, true};
    add_along_axis("scatter_reduce_", [](Args& a) { scatter_reduce(a); });
    if (adds) add_along_axis("scatter_add_", [](Args& a) { a.self.scatter_add_(a.dim, a.broadcast, a.src); });
    if (!slices_) return;
    if (adds) add_along_axis("index_add_", [](Args& a) { a.self.index_add_(a.dim, a.index, a.src); });
    // It adds element by element, atomically, so it stands no chance on wide slices.
    if (adds && (pairs_ || workload_.shape.size() == 1 || workload_.op == Op::index_put_reduce)) {
      add("index_put_", [](Args& a) { a.self.index_put_(subscript(a), a.src, /*accumulate=*/true); });
    }
    if (workload_.reduction.reduce != Reduce::sum && !index_reduce_crashes()) {
      add_along_axis("index_reduce_",
                     [](Args& a) { a.self.index_reduce_(a.dim, a.index, a.src, a.reduce, a.include_self); });
    }
  }

  /// On a CSR matrix that is made beforehand, as a plan is. Gathering the messages first takes several times as long.
  void add_message_passing() {
    add(
        "sparse.mm",
        [](const Args& a) { return [a, matrix = adjacency(a)] { return at::_sparse_mm(matrix, a.src, a.reduce); }; },
        [](const Args& a, const Tensor& product) {
          const Tensor named = adjacency(a).crow_indices().diff().gt(0).unsqueeze(1);
          a.self.copy_(at::where(named, product, a.self));
        });
  }

  /// `sparse.mm` notes each winner's place among the edges only when a gradient is wanted.
  void add_message_passing_with_arg() {
    add(
        "sparse.mm",
        [](const Args& a) {
          return [a, matrix = adjacency(a), features = a.src.detach().requires_grad_()] {
            return at::_sparse_mm_reduce_impl(matrix, features, a.reduce);
          };
        },
        [](const Args& a, const std::tuple<Tensor, Tensor>& result) {
          const Tensor edges = std::get<1>(result).to(at::kLong);
          const Tensor none = edges.eq(a.sources.numel());
          a.self.copy_(std::get<0>(result).detach());
          a.arg.copy_(a.sources.take(edges.masked_fill(none, 0)).masked_fill(none, -1));
        });
  }

  void add_bags() {
    const Aggregation how = workload_.aggregation;
    if (how == Aggregation::weighted_by_head || how == Aggregation::weighted_by_channel) return;
    const Reduce reduce = workload_.reduction.reduce;
    const int mode = reduce == Reduce::amax ? 2 : static_cast<int>(reduce == Reduce::mean);
    const auto merge = [](const Args& a, const std::tuple<Tensor, Tensor, Tensor, Tensor>& result) {
      a.self.copy_(std::get<0>(result));
      if (a.arg.defined()) a.arg.copy_(std::get<3>(result).masked_fill(a.offsets.diff().eq(0).unsqueeze(1), -1));
    };
    for (const at::ScalarType width : {at::kInt, at::kLong}) {
      const auto make = [=](const Args& a) {
        const Tensor weights = a.weights.defined() ? a.weights.flatten() : Tensor();
        return [=, sources = a.sources.to(width), offsets = a.offsets.to(width)] {
          return at::embedding_bag(a.src, sources, offsets, /*scale_grad_by_freq=*/false, mode, /*sparse=*/false,
                                   weights, /*include_last_offset=*/true);
        };
      };
      add(width == at::kInt ? "embedding_bag(int32)" : "embedding_bag(int64)", make, merge);
    }
  }

  void add_segments() {
    const auto make = [](const Args& a) {
      return [a] { return at::segment_reduce(a.src, a.reduce, {}, {}, a.offsets, 0, /*unsafe=*/true, /*initial=*/0); };
    };
    add("segment_reduce", make, [](const Args& a, const Tensor& result) { a.self.copy_(result); });
  }

  Workload workload_;
  bool pairs_;
  bool slices_;
  Match match_ = Match::exact;  ///< of the ways that are added from now on
  std::vector<Contender> all_;
};

}  // namespace

std::vector<Contender> pytorch_contenders(const Workload& workload) { return Ways(workload).all(); }

}  // namespace tk::bench

// A call of any operator as a value, which the library, the reference and the generators all understand.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <dlpack/dlpack.h>

#include <tk/infer.hpp>
#include <tk/options.hpp>
#include <tk/reduce.hpp>
#include <tk/status.hpp>

#include "support/tensor.hpp"

namespace tk::test {

enum class Op {
  fill,
  copy,
  index_fill,
  scatter,
  scatter_value,
  scatter_reduce,
  scatter_arg_reduce,
  index_copy,
  index_reduce,
  scatter_nd,
  scatter_nd_reduce,
  gather,
  index_select,
  index_put,
  index_put_reduce,
  index_get,
  masked_fill,
  masked_scatter,
  // Each of these first makes its plan.
  plan_reduce,
  plan_aggregate,
  plan_dot,
  plan_softmax,
  plan_logsumexp,
};

inline constexpr std::array all_ops = {
    Op::fill,          Op::copy,           Op::index_fill,         Op::scatter,
    Op::scatter_value, Op::scatter_reduce, Op::scatter_arg_reduce, Op::index_copy,
    Op::index_reduce,  Op::scatter_nd,     Op::scatter_nd_reduce,  Op::gather,
    Op::index_select,  Op::index_put,      Op::index_put_reduce,   Op::index_get,
    Op::masked_fill,   Op::masked_scatter, Op::plan_reduce,        Op::plan_aggregate,
    Op::plan_dot,      Op::plan_softmax,   Op::plan_logsumexp};
inline constexpr std::array all_reductions = {Reduce::sum, Reduce::prod, Reduce::mean, Reduce::amax, Reduce::amin};

const char* name_of(Op op);
const char* name_of(Reduce reduce);

constexpr bool takes_mask(Op op) { return op == Op::masked_fill || op == Op::masked_scatter; }
constexpr bool takes_plan(Op op) { return op >= Op::plan_reduce; }
constexpr bool is_softmax(Op op) { return op == Op::plan_softmax || op == Op::plan_logsumexp; }
constexpr bool takes_index(Op op) { return op != Op::fill && op != Op::copy && !takes_mask(op); }
constexpr bool takes_tuples(Op op) { return op == Op::scatter_nd || op == Op::scatter_nd_reduce; }
constexpr bool takes_index_list(Op op) {
  return op == Op::index_put || op == Op::index_put_reduce || op == Op::index_get;
}
constexpr bool takes_dim(Op op) { return takes_index(op) && !takes_tuples(op) && op != Op::plan_dot; }
constexpr bool takes_value(Op op) {
  return op == Op::fill || op == Op::index_fill || op == Op::scatter_value || op == Op::masked_fill;
}
constexpr bool gathers(Op op) { return op == Op::gather || op == Op::index_select || op == Op::index_get; }
constexpr bool reduces(Op op) {
  return op == Op::scatter_reduce || op == Op::scatter_arg_reduce || op == Op::index_reduce ||
         op == Op::scatter_nd_reduce || op == Op::index_put_reduce || op == Op::plan_reduce || op == Op::plan_aggregate;
}
/// Whether the index has rank 0 or 1, and names whole slices.
constexpr bool takes_slices(Op op) {
  return op == Op::index_fill || op == Op::index_copy || op == Op::index_reduce || op == Op::index_select ||
         takes_plan(op);
}
/// Whether what it reads may have another dtype, under `Options::convert`.
constexpr bool may_convert(Op op) { return !takes_value(op) && op != Op::plan_dot && !is_softmax(op); }
/// Whether inference gives the shape of the output, and is not told of it.
constexpr bool infers_output(Op op) { return gathers(op) || (takes_plan(op) && op != Op::plan_reduce); }

/// Whether the contract gives the operator this reduction of this dtype.
bool supports(Op op, DType dtype, Reduce reduce);

/// An operator ignores the members that it does not take.
struct Call {
  Op op = Op::scatter;
  Tensor self = {};  ///< what is written: also `dst` and `out`
  std::int64_t dim = 0;
  Tensor index = {};  ///< also the first of `indices`, and `offsets`
  Tensor src = {};    ///< what is read: also `value`, `updates`, `values`, `input` and `by_source`
  Reduce reduce = Reduce::sum;
  bool include_self = true;
  IndexPolicy policy = IndexPolicy::wrap;
  MeanRounding rounding = MeanRounding::floor;
  Tensor arg = {};
  std::int64_t plan_size = 0;
  std::optional<Tensor> sources = {};
  bool from_offsets = false;  ///< how the plan is made
  bool with_arg = false;      ///< whether plan_aggregate is given `arg`
  std::optional<Tensor> weights = {};
  Tensor by_destination = {};
  std::vector<Tensor> more_indices = {};
  Tensor mask = {};
  std::optional<Tensor> logsumexp = {};  ///< of plan_softmax; that of plan_logsumexp is `self`
  bool convert = false;
};

inline Scalar value_of(const Call& call) { return {call.src.data, call.src.dtype}; }

inline bool has_arg(const Call& call) {
  return call.op == Op::scatter_arg_reduce || (call.op == Op::plan_aggregate && call.with_arg);
}

/// `index`, and then `more_indices`.
std::vector<Tensor> indices_of(const Call& call);

/// The tensors that the call's operator takes, `self` first.
std::vector<Tensor*> tensors_of(Call& call);

std::string to_string(Call call);

/// False for a `value` that cannot be a tk::Scalar, and for `arg` with `weights`. Only the C ABI can express those.
bool fits_cpp_api(const Call& call);

enum class Api { cpp, c };

/// How a call is made: nothing here may change its result.
struct Host {
  std::int32_t max_threads = 0;
  const Executor* executor = nullptr;
  const Allocator* allocator = nullptr;
  Api api = Api::cpp;
  const detail::Tuning* tuning = nullptr;  ///< for the C++ API alone
  std::size_t* scratch_query = nullptr;
  bool plan_apart = false;  ///< the allocator and the query are for using a plan, and not for making it
  /// The call is prepared without its data, on the default heap, and then run with the rest of these.
  bool prepared = false;
};

Status run(const Call& call, const Host& host = {});

/// What tk::infer says of the call's dtypes and shapes.
infer::Result infer_result(const Call& call);

/// Points into `tensor`, which must outlive it.
DLTensor to_dlpack(const Tensor& tensor);

}  // namespace tk::test

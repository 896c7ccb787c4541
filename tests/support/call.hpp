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
  plan_reduce,  ///< plan_create, and then plan_reduce
};

inline constexpr std::array all_ops = {Op::fill,          Op::copy,           Op::index_fill,         Op::scatter,
                                       Op::scatter_value, Op::scatter_reduce, Op::scatter_arg_reduce, Op::index_copy,
                                       Op::index_reduce,  Op::scatter_nd,     Op::scatter_nd_reduce,  Op::gather,
                                       Op::index_select,  Op::plan_reduce};
inline constexpr std::array all_reductions = {Reduce::sum, Reduce::prod, Reduce::mean, Reduce::amax, Reduce::amin};

const char* name_of(Op op);
const char* name_of(Reduce reduce);

constexpr bool takes_plan(Op op) { return op >= Op::plan_reduce; }
constexpr bool takes_index(Op op) { return op != Op::fill && op != Op::copy; }
constexpr bool takes_tuples(Op op) { return op == Op::scatter_nd || op == Op::scatter_nd_reduce; }
constexpr bool takes_dim(Op op) { return takes_index(op) && !takes_tuples(op); }
constexpr bool takes_value(Op op) { return op == Op::fill || op == Op::index_fill || op == Op::scatter_value; }
constexpr bool gathers(Op op) { return op == Op::gather || op == Op::index_select; }
constexpr bool reduces(Op op) {
  return op == Op::scatter_reduce || op == Op::scatter_arg_reduce || op == Op::index_reduce ||
         op == Op::scatter_nd_reduce || op == Op::plan_reduce;
}
/// Whether the index has rank 0 or 1, and names whole slices.
constexpr bool takes_slices(Op op) {
  return op == Op::index_fill || op == Op::index_copy || op == Op::index_reduce || op == Op::index_select ||
         op == Op::plan_reduce;
}

/// Whether the contract gives the operator this reduction of this dtype.
bool supports(Op op, DType dtype, Reduce reduce);

/// An operator ignores the members that it does not take.
struct Call {
  Op op = Op::scatter;
  Tensor self = {};  ///< what is written: also `dst` and `out`
  std::int64_t dim = 0;
  Tensor index = {};
  Tensor src = {};  ///< what is read: also `value`, `updates` and `input`
  Reduce reduce = Reduce::sum;
  bool include_self = true;
  IndexPolicy policy = IndexPolicy::wrap;
  MeanRounding rounding = MeanRounding::floor;
  Tensor arg = {};
  std::int64_t plan_size = 0;
  std::optional<Tensor> sources = {};
};

/// The tensors that the call's operator takes, `self` first.
std::vector<Tensor*> tensors_of(Call& call);

std::string to_string(Call call);

/// Whether the operator's `value`, if it takes one, can be a tk::Scalar. If not, only the C ABI can express the call.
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
};

Status run(const Call& call, const Host& host = {});

/// What tk::infer says of the call's dtypes and shapes.
infer::Result infer_result(const Call& call);

/// Points into `tensor`, which must outlive it.
DLTensor to_dlpack(const Tensor& tensor);

}  // namespace tk::test

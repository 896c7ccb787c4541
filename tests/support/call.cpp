#include "support/call.hpp"

#include <tk/c_api.h>
#include <tk/tk.hpp>

namespace tk::test {
namespace {

Scalar value_of(const Call& call) { return {call.src.data, call.src.dtype}; }

template <class AnyOptions>
AnyOptions for_making_plan(AnyOptions options, const Host& host) {
  if (!host.plan_apart) return options;
  options.allocator = nullptr;
  options.scratch_query = nullptr;
  return options;
}

Status run_cpp(const Call& call, const Host& host) {
  const Options options{host.max_threads, call.policy,        call.rounding, host.executor,
                        host.allocator,   host.scratch_query, host.tuning};
  const TensorView self = call.self.view();
  const TensorView index = call.index.view();
  const TensorView src = call.src.view();
  switch (call.op) {
    case Op::fill:
      return fill(self, value_of(call), options);
    case Op::copy:
      return copy(self, src, options);
    case Op::index_fill:
      return index_fill(self, call.dim, index, value_of(call), options);
    case Op::scatter:
      return scatter(self, call.dim, index, src, options);
    case Op::scatter_value:
      return scatter(self, call.dim, index, value_of(call), options);
    case Op::scatter_reduce:
      return scatter_reduce(self, call.dim, index, src, call.reduce, call.include_self, options);
    case Op::scatter_arg_reduce:
      return scatter_arg_reduce(self, call.arg.view(), call.dim, index, src, call.reduce, call.include_self, options);
    case Op::index_copy:
      return index_copy(self, call.dim, index, src, options);
    case Op::index_reduce:
      return index_reduce(self, call.dim, index, src, call.reduce, call.include_self, options);
    case Op::scatter_nd:
      return scatter_nd(self, index, src, options);
    case Op::scatter_nd_reduce:
      return scatter_nd_reduce(self, index, src, call.reduce, call.include_self, options);
    case Op::gather:
      return gather(self, src, call.dim, index, options);
    case Op::index_select:
      return index_select(self, src, call.dim, index, options);
    case Op::plan_reduce:
      break;
  }
  Plan plan;
  const Options making = for_making_plan(options, host);
  const Status created = call.sources ? plan_create(plan, index, call.plan_size, call.sources->view(), making)
                                      : plan_create(plan, index, call.plan_size, making);
  return created.ok() ? plan_reduce(plan, self, call.dim, src, call.reduce, call.include_self, options) : created;
}

tk_status run_c(const Call& call, const Host& host) {
  tk_options options = TK_OPTIONS_INIT;
  options.max_threads = host.max_threads;
  options.index_policy = static_cast<std::int32_t>(call.policy);
  options.mean_rounding = static_cast<std::int32_t>(call.rounding);
  options.executor = host.executor;
  options.allocator = host.allocator;
  options.scratch_query = host.scratch_query;
  const DLTensor self = to_dlpack(call.self);
  const DLTensor index = to_dlpack(call.index);
  const DLTensor src = to_dlpack(call.src);
  const DLTensor arg = to_dlpack(call.arg);
  const auto reduce = static_cast<std::int32_t>(call.reduce);
  switch (call.op) {
    case Op::fill:
      return tk_fill(&self, &src, &options);
    case Op::copy:
      return tk_copy(&self, &src, &options);
    case Op::index_fill:
      return tk_index_fill(&self, call.dim, &index, &src, &options);
    case Op::scatter:
      return tk_scatter(&self, call.dim, &index, &src, &options);
    case Op::scatter_value:
      return tk_scatter_value(&self, call.dim, &index, &src, &options);
    case Op::scatter_reduce:
      return tk_scatter_reduce(&self, call.dim, &index, &src, reduce, call.include_self, &options);
    case Op::scatter_arg_reduce:
      return tk_scatter_arg_reduce(&self, &arg, call.dim, &index, &src, reduce, call.include_self, &options);
    case Op::index_copy:
      return tk_index_copy(&self, call.dim, &index, &src, &options);
    case Op::index_reduce:
      return tk_index_reduce(&self, call.dim, &index, &src, reduce, call.include_self, &options);
    case Op::scatter_nd:
      return tk_scatter_nd(&self, &index, &src, &options);
    case Op::scatter_nd_reduce:
      return tk_scatter_nd_reduce(&self, &index, &src, reduce, call.include_self, &options);
    case Op::gather:
      return tk_gather(&self, &src, call.dim, &index, &options);
    case Op::index_select:
      return tk_index_select(&self, &src, call.dim, &index, &options);
    case Op::plan_reduce:
      break;
  }
  const DLTensor sources = call.sources ? to_dlpack(*call.sources) : DLTensor{};
  tk_plan* plan = nullptr;
  const tk_options making = for_making_plan(options, host);
  tk_status status = tk_plan_create(&plan, &index, call.plan_size, call.sources ? &sources : nullptr, &making);
  if (status == TK_OK) status = tk_plan_reduce(plan, &self, call.dim, &src, reduce, call.include_self, &options);
  tk_plan_destroy(plan);
  return status;
}

bool is_row_major(const Tensor& tensor) {
  std::uint64_t stride = 1;  // unsigned, since the shape may be one that overflows
  for (std::int64_t axis = tensor.rank() - 1; axis >= 0; --axis) {
    if (static_cast<std::uint64_t>(tensor.strides[axis]) != stride) return false;
    stride *= static_cast<std::uint64_t>(tensor.shape[axis]);
  }
  return true;
}

std::uint8_t dlpack_code(DType dtype) {
  constexpr std::uint8_t dlpack_bool = 6;
  if (size_of(dtype) == 0) return kDLOpaqueHandle;
  if (dtype == DType::boolean) return dlpack_bool;
  if (is_integer(dtype)) return lowest_integer(dtype) < 0 ? kDLInt : kDLUInt;
  if (is_complex(dtype)) return kDLComplex;
  return dtype == DType::bfloat16 ? kDLBfloat : kDLFloat;
}

}  // namespace

const char* name_of(Op op) {
  constexpr std::array names = {"fill",         "copy",           "index_fill",         "scatter",
                                "scatter",      "scatter_reduce", "scatter_arg_reduce", "index_copy",
                                "index_reduce", "scatter_nd",     "scatter_nd_reduce",  "gather",
                                "index_select", "plan_reduce"};
  return names.at(static_cast<std::size_t>(op));
}

const char* name_of(Reduce reduce) {
  constexpr std::array names = {"sum", "prod", "mean", "amax", "amin"};
  const auto number = static_cast<std::size_t>(reduce);
  return number < names.size() ? names.at(number) : "unknown";
}

bool supports(Op op, DType dtype, Reduce reduce) {
  if (!reduces(op)) return true;
  if (reduce == Reduce::amax || reduce == Reduce::amin) return !is_complex(dtype);
  return op != Op::scatter_arg_reduce && (reduce != Reduce::mean || dtype != DType::boolean);
}

std::vector<Tensor*> tensors_of(Call& call) {
  std::vector<Tensor*> tensors = {&call.self, &call.src};
  if (takes_index(call.op)) tensors.push_back(&call.index);
  if (call.op == Op::scatter_arg_reduce) tensors.push_back(&call.arg);
  if (call.op == Op::plan_reduce && call.sources) tensors.push_back(&*call.sources);
  return tensors;
}

std::string to_string(Call call) {
  std::string text = name_of(call.op);
  if (reduces(call.op)) text.append(" ").append(name_of(call.reduce)).append(call.include_self ? " with self" : "");
  text.append(", dim ").append(std::to_string(call.dim));
  text.append(", policy ").append(std::to_string(static_cast<int>(call.policy)));
  const std::array names = {"self", "src", "index", call.op == Op::plan_reduce ? "sources" : "arg"};
  std::size_t next = 0;
  for (const Tensor* tensor : tensors_of(call)) {
    text.append("\n  ").append(names.at(next++)).append(" ").append(layout_of(*tensor));
    if (tensor != &call.self && tensor->memory.block == call.self.memory.block) text.append(", in self's memory");
  }
  return text;
}

bool fits_cpp_api(const Call& call) {
  if (!takes_value(call.op)) return true;
  const Tensor& value = call.src;
  const std::size_t alignment = size_of(component_of(value.dtype));
  return value.rank() <= max_rank && value.shape == Shape::filled(value.rank(), 1) && value.data != nullptr &&
         alignment != 0 && reinterpret_cast<std::uintptr_t>(value.data) % alignment == 0;
}

Status run(const Call& call, const Host& host) {
  if (host.api == Api::cpp) return run_cpp(call, host);
  const tk_status status = run_c(call, host);
  return {static_cast<StatusCode>(status), status == TK_OK ? "" : tk_last_error()};
}

infer::Result infer_result(const Call& call) {
  const infer::Type self{call.self.dtype, call.self.shape};
  const infer::Type index{call.index.dtype, call.index.shape};
  const infer::Type src{call.src.dtype, call.src.shape};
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
    case Op::plan_reduce:
      break;
  }
  if (!call.sources) return infer::plan_reduce(index, call.plan_size, nullptr, self, call.dim, src, call.reduce);
  const infer::Type sources{call.sources->dtype, call.sources->shape};
  return infer::plan_reduce(index, call.plan_size, &sources, self, call.dim, src, call.reduce);
}

DLTensor to_dlpack(const Tensor& tensor) {
  DLTensor result{};
  result.data = tensor.data;
  if (tensor.data != nullptr && tensor.memory.block != nullptr) {
    result.data = tensor.memory.block.get();
    result.byte_offset = static_cast<std::uint64_t>(tensor.data - tensor.memory.block.get());
  }
  result.device = {kDLCPU, 0};
  result.ndim = static_cast<int>(tensor.rank());
  result.dtype = {dlpack_code(tensor.dtype), static_cast<std::uint8_t>(8 * size_of(tensor.dtype)), 1};
  result.shape = const_cast<std::int64_t*>(tensor.shape.data());
  result.strides = is_row_major(tensor) ? nullptr : const_cast<std::int64_t*>(tensor.strides.data());
  return result;
}

}  // namespace tk::test

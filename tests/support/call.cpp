#include "support/call.hpp"

#include <new>
#include <utility>

#include <tk/c_api.h>
#include <tk/tk.hpp>

namespace tk::test {
namespace {

template <class AnyOptions>
AnyOptions for_making_plan(AnyOptions options, const Host& host) {
  if (!host.plan_apart) return options;
  options.allocator = nullptr;
  options.scratch_query = nullptr;
  return options;
}

/// What `convert` makes of each index tensor.
template <class Convert>
auto convert_indices(const Call& call, Convert convert) {
  std::vector converted = {convert(call.index)};
  for (const Tensor& index : call.more_indices) converted.push_back(convert(index));
  return converted;
}

/// They lie in neither the heap nor the stack, where a test would count them as the library's.
List<ConstTensorView> views_of_indices(const Call& call) {
  thread_local union Views {
    Views() {}  // NOLINT(modernize-use-equals-default): a view has no default
    ConstTensorView of[max_rank + 1];
  } views;
  ConstTensorView* next = views.of;
  new (next++) ConstTensorView(call.index.view());
  for (const Tensor& index : call.more_indices) new (next++) ConstTensorView(index.view());
  return {views.of, static_cast<std::size_t>(next - views.of)};
}

[[gnu::noinline]] Status make_plan(Plan& plan, const Call& call, const Options& options) {
  const TensorView index = call.index.view();
  if (call.from_offsets) {
    return call.sources ? plan_from_offsets(plan, index, call.sources->view(), options)
                        : plan_from_offsets(plan, index, options);
  }
  return call.sources ? plan_create(plan, index, call.plan_size, call.sources->view(), options)
                      : plan_create(plan, index, call.plan_size, options);
}

[[gnu::noinline]] Status use_plan(const Plan& plan, const Call& call, const Options& options) {
  const TensorView self = call.self.view();
  const TensorView src = call.src.view();
  if (call.op == Op::plan_reduce)
    return plan_reduce(plan, self, call.dim, src, call.reduce, call.include_self, options);
  if (call.op == Op::plan_dot) return plan_dot(plan, self, call.by_destination.view(), src, options);
  if (call.op == Op::plan_logsumexp) return plan_logsumexp(plan, self, call.dim, src, options);
  if (call.logsumexp) return plan_softmax(plan, self, call.logsumexp->view(), call.dim, src, options);
  if (call.op == Op::plan_softmax) return plan_softmax(plan, self, call.dim, src, options);
  if (call.with_arg) return plan_aggregate(plan, self, call.arg.view(), call.dim, src, call.reduce, options);
  if (call.weights) return plan_aggregate(plan, self, call.dim, src, call.weights->view(), call.reduce, options);
  return plan_aggregate(plan, self, call.dim, src, call.reduce, options);
}

/// The address of each tensor, in the order of the operator's arguments.
std::vector<void*> addresses_of(const Call& call) {
  std::vector<void*> addresses = {call.self.data};
  if (has_arg(call)) addresses.push_back(call.arg.data);
  if (call.logsumexp) addresses.push_back(call.logsumexp->data);
  if (call.op == Op::plan_dot) addresses.push_back(call.by_destination.data);
  if (gathers(call.op)) addresses.push_back(call.src.data);
  if (takes_mask(call.op)) addresses.push_back(call.mask.data);
  if (takes_index(call.op) && !takes_plan(call.op)) {
    for (const Tensor& index : indices_of(call)) addresses.push_back(index.data);
  }
  if (!gathers(call.op)) addresses.push_back(call.src.data);
  if (call.weights) addresses.push_back(call.weights->data);
  return addresses;
}

/// A Scalar has to be made from some value, so that alone stays.
Call without_data(Call call) {
  for (Tensor* tensor : tensors_of(call)) {
    if (tensor != &call.src || !takes_value(call.op)) tensor->data = nullptr;
  }
  return call;
}

Status call_cpp(const Call& call, const Plan& plan, const Options& options) {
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
    case Op::index_put:
      return index_put(self, call.dim, views_of_indices(call), src, options);
    case Op::index_put_reduce:
      return index_put_reduce(self, call.dim, views_of_indices(call), src, call.reduce, call.include_self, options);
    case Op::index_get:
      return index_get(self, src, call.dim, views_of_indices(call), options);
    case Op::masked_fill:
      return masked_fill(self, call.mask.view(), value_of(call), options);
    case Op::masked_scatter:
      return masked_scatter(self, call.mask.view(), src, options);
    case Op::plan_reduce:
    case Op::plan_aggregate:
    case Op::plan_dot:
    case Op::plan_softmax:
    case Op::plan_logsumexp:
      break;
  }
  return use_plan(plan, call, options);
}

[[gnu::noinline]] Status prepare_and_run(const Call& call, const Plan& plan, Options options) {
  Prepared prepared;
  const Status status = call_cpp(without_data(call), plan,
                                 {.index_policy = call.policy,
                                  .mean_rounding = call.rounding,
                                  .prepare = &prepared,
                                  .convert = call.convert,
                                  .tuning = options.tuning});
  if (!status.ok()) return status;
  options.index_policy = {};  // a run ignores these
  options.mean_rounding = {};
  options.convert = false;
  const std::vector<void*> data = addresses_of(call);
  return prepared.run(std::vector<Address>(data.begin(), data.end()), options);
}

Status run_cpp(const Call& call, const Host& host) {
  const Options options{host.max_threads,   call.policy, call.rounding, host.executor, host.allocator,
                        host.scratch_query, nullptr,     call.convert,  host.tuning};
  Plan plan;
  if (takes_plan(call.op)) {
    if (const Status made = make_plan(plan, call, for_making_plan(options, host)); !made.ok()) return made;
  }
  return host.prepared ? prepare_and_run(call, plan, options) : call_cpp(call, plan, options);
}

tk_status make_c_plan(tk_plan*& plan, const Call& call, const tk_options& making) {
  const DLTensor index = to_dlpack(call.index);
  const DLTensor given_sources = call.sources ? to_dlpack(*call.sources) : DLTensor{};
  const DLTensor* const sources = call.sources ? &given_sources : nullptr;
  return call.from_offsets ? tk_plan_from_offsets(&plan, &index, sources, &making)
                           : tk_plan_create(&plan, &index, call.plan_size, sources, &making);
}

tk_status use_c_plan(const tk_plan* plan, const Call& call, const tk_options& options) {
  const DLTensor self = to_dlpack(call.self);
  const DLTensor src = to_dlpack(call.src);
  const auto reduce = static_cast<std::int32_t>(call.reduce);
  if (call.op == Op::plan_reduce)
    return tk_plan_reduce(plan, &self, call.dim, &src, reduce, call.include_self, &options);
  if (call.op == Op::plan_dot) {
    const DLTensor by_destination = to_dlpack(call.by_destination);
    return tk_plan_dot(plan, &self, &by_destination, &src, &options);
  }
  if (call.op == Op::plan_logsumexp) return tk_plan_softmax(plan, nullptr, &self, call.dim, &src, &options);
  if (call.op == Op::plan_softmax) {
    const DLTensor logsumexp = call.logsumexp ? to_dlpack(*call.logsumexp) : DLTensor{};
    return tk_plan_softmax(plan, &self, call.logsumexp ? &logsumexp : nullptr, call.dim, &src, &options);
  }
  const DLTensor arg = to_dlpack(call.arg);
  const DLTensor weights = call.weights ? to_dlpack(*call.weights) : DLTensor{};
  return tk_plan_aggregate(plan, &self, call.with_arg ? &arg : nullptr, call.dim, &src,
                           call.weights ? &weights : nullptr, reduce, &options);
}

tk_status call_c(const Call& call, const tk_plan* plan, const tk_options& options) {
  const DLTensor self = to_dlpack(call.self);
  const DLTensor index = to_dlpack(call.index);
  const DLTensor src = to_dlpack(call.src);
  const DLTensor arg = to_dlpack(call.arg);
  const DLTensor mask = to_dlpack(call.mask);
  const auto indices = [&] { return convert_indices(call, to_dlpack); };
  const auto count = static_cast<std::int32_t>(1 + call.more_indices.size());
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
    case Op::index_put:
      return tk_index_put(&self, call.dim, indices().data(), count, &src, &options);
    case Op::index_put_reduce:
      return tk_index_put_reduce(&self, call.dim, indices().data(), count, &src, reduce, call.include_self, &options);
    case Op::index_get:
      return tk_index_get(&self, &src, call.dim, indices().data(), count, &options);
    case Op::masked_fill:
      return tk_masked_fill(&self, &mask, &src, &options);
    case Op::masked_scatter:
      return tk_masked_scatter(&self, &mask, &src, &options);
    case Op::plan_reduce:
    case Op::plan_aggregate:
    case Op::plan_dot:
    case Op::plan_softmax:
    case Op::plan_logsumexp:
      break;
  }
  return use_c_plan(plan, call, options);
}

[[gnu::noinline]] tk_status prepare_and_run(const Call& call, const tk_plan* plan, tk_options options) {
  tk_prepared* prepared = nullptr;
  tk_options preparing = TK_OPTIONS_INIT;
  preparing.index_policy = std::exchange(options.index_policy, 0);
  preparing.mean_rounding = std::exchange(options.mean_rounding, 0);
  preparing.flags = std::exchange(options.flags, 0);
  preparing.prepare = &prepared;
  tk_status status = call_c(without_data(call), plan, preparing);
  const std::vector<void*> data = addresses_of(call);
  if (status == TK_OK)
    status = tk_prepared_run(prepared, data.data(), static_cast<std::int32_t>(data.size()), &options);
  tk_prepared_destroy(prepared);
  return status;
}

tk_status run_c(const Call& call, const Host& host) {
  const tk_options options{sizeof(tk_options),
                           host.max_threads,
                           static_cast<std::int32_t>(call.policy),
                           static_cast<std::int32_t>(call.rounding),
                           host.executor,
                           host.allocator,
                           host.scratch_query,
                           nullptr,
                           call.convert ? std::uint64_t{TK_FLAG_CONVERT} : 0};
  tk_plan* plan = nullptr;
  tk_status status = takes_plan(call.op) ? make_c_plan(plan, call, for_making_plan(options, host)) : TK_OK;
  if (status == TK_OK) status = host.prepared ? prepare_and_run(call, plan, options) : call_c(call, plan, options);
  tk_plan_destroy(plan);
  return status;
}

/// The tensors that the call's operator takes, each with its name.
std::vector<std::pair<const char*, Tensor*>> arguments_of(Call& call) {
  std::vector<std::pair<const char*, Tensor*>> arguments = {{"self", &call.self}, {"src", &call.src}};
  if (takes_index(call.op)) arguments.emplace_back(call.from_offsets ? "offsets" : "index", &call.index);
  for (Tensor& index : call.more_indices) arguments.emplace_back("index", &index);
  if (takes_mask(call.op)) arguments.emplace_back("mask", &call.mask);
  if (has_arg(call)) arguments.emplace_back("arg", &call.arg);
  if (call.logsumexp) arguments.emplace_back("logsumexp", &*call.logsumexp);
  if (call.sources) arguments.emplace_back("sources", &*call.sources);
  if (call.weights) arguments.emplace_back("weights", &*call.weights);
  if (call.op == Op::plan_dot) arguments.emplace_back("by_destination", &call.by_destination);
  return arguments;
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
  if (is_float8(dtype))
    return static_cast<std::uint8_t>(7 + static_cast<int>(dtype) - static_cast<int>(DType::float8_e3m4));
  if (is_integer(dtype)) return lowest_integer(dtype) < 0 ? kDLInt : kDLUInt;
  if (is_complex(dtype)) return kDLComplex;
  return dtype == DType::bfloat16 ? kDLBfloat : kDLFloat;
}

}  // namespace

const char* name_of(Op op) {
  constexpr std::array names = {"fill",         "copy",           "index_fill",         "scatter",
                                "scatter",      "scatter_reduce", "scatter_arg_reduce", "index_copy",
                                "index_reduce", "scatter_nd",     "scatter_nd_reduce",  "gather",
                                "index_select", "index_put",      "index_put_reduce",   "index_get",
                                "masked_fill",  "masked_scatter", "plan_reduce",        "plan_aggregate",
                                "plan_dot",     "plan_softmax",   "plan_softmax"};
  return names.at(static_cast<std::size_t>(op));
}

const char* name_of(Reduce reduce) {
  constexpr std::array names = {"sum", "prod", "mean", "amax", "amin"};
  const auto number = static_cast<std::size_t>(reduce);
  return number < names.size() ? names.at(number) : "unknown";
}

bool supports(Op op, DType dtype, Reduce reduce) {
  if (op == Op::plan_dot || is_softmax(op)) return is_real(dtype);
  if (!reduces(op)) return true;
  if (is_float8(dtype)) return false;
  if (reduce == Reduce::amax || reduce == Reduce::amin) return !is_complex(dtype);
  return op != Op::scatter_arg_reduce && (reduce != Reduce::mean || dtype != DType::boolean);
}

std::vector<Tensor> indices_of(const Call& call) {
  return convert_indices(call, [](const Tensor& index) { return index; });
}

std::vector<Tensor*> tensors_of(Call& call) {
  std::vector<Tensor*> tensors;
  for (const auto& [name, tensor] : arguments_of(call)) tensors.push_back(tensor);
  return tensors;
}

std::string to_string(Call call) {
  std::string text = name_of(call.op);
  if (reduces(call.op)) text.append(" ").append(name_of(call.reduce)).append(call.include_self ? " with self" : "");
  text.append(", dim ").append(std::to_string(call.dim));
  text.append(", policy ").append(std::to_string(static_cast<int>(call.policy)));
  for (const auto& [name, tensor] : arguments_of(call)) {
    text.append("\n  ").append(name).append(" ").append(layout_of(*tensor));
    if (tensor != &call.self && tensor->memory.block == call.self.memory.block) text.append(", in self's memory");
  }
  return text;
}

bool fits_cpp_api(const Call& call) {
  if (!takes_value(call.op)) return !(call.with_arg && call.weights);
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

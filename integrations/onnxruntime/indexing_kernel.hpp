// What the scatters and the gathers share: a node's attributes, and the way from tk to the built-in kernel.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <onnxruntime_cxx_api.h>

#include <tk/tk.hpp>

#include "host.hpp"
#include "shape_cache.hpp"

namespace tk_onnxruntime {

/// Not every operator, nor every version of one, has each attribute.
template <class T>
T attribute_or(const OrtKernelInfo* info, const char* name, T otherwise) {
  return unless_absent([&] { return Ort::ConstKernelInfo(info).GetAttribute<T>(name); }, otherwise);
}

/// Empty for "none".
inline std::optional<tk::Reduce> parse_reduction(const std::string& name) {
  if (name == "add") return tk::Reduce::sum;
  if (name == "mul") return tk::Reduce::prod;
  if (name == "max") return tk::Reduce::amax;
  if (name == "min") return tk::Reduce::amin;
  if (name == "none") return std::nullopt;
  throw Ort::Exception("reduction must be none, add, mul, max or min, not '" + name + "'", ORT_INVALID_GRAPH);
}

struct Attributes {
  explicit Attributes(const OrtKernelInfo* info)
      : axis(attribute_or<std::int64_t>(info, "axis", 0)),
        batch_dims(attribute_or<std::int64_t>(info, "batch_dims", 0)),
        reduction(attribute_or<std::string>(info, "reduction", "none")),
        reduce(parse_reduction(reduction)) {}

  std::int64_t axis;
  std::int64_t batch_dims;
  std::string reduction;
  std::optional<tk::Reduce> reduce;
};

/// An operator derives from this and overrides what differs. It adds `name`, `output_shape(data, indices, node)`, and
/// `run(out, inputs..., node, options)`, which makes one call of tk's and returns false if the built-in should take
/// over.
struct IndexingOperator {
  static constexpr std::array type_constraints{"T", "Tind"};  ///< the built-in kernel's names for inputs 0 and 1
  static constexpr int first_version = 11;
  static constexpr int last_version = 13;
  static constexpr std::size_t inputs = 2;
  static constexpr bool starts_from_data = false;  ///< `out` is a copy of `data` before `run`, or `data` itself
  static constexpr bool takes_scalar_index = false;
  static constexpr bool built_in_crashes_on_empty_tuples = false;

  /// Runs what `run` has prepared for these shapes.
  static bool run_prepared(const tk::Prepared& call, void* out, const Tensor& data, const Tensor& indices,
                           const Attributes&, const tk::Options& options) {
    return call.run({out, data.data(), indices.data()}, options).ok();
  }
};

/// One node: tk first, then the built-in kernel, which has strings and ranks above 16, and words the errors.
template <class Operator>
class IndexingKernel {
 public:
  static constexpr const char* name = Operator::name;
  static constexpr int first_version = Operator::first_version;
  static constexpr int last_version = Operator::last_version;
  static constexpr bool may_work_in_place = Operator::starts_from_data;

  static bool is_available() { return true; }

  explicit IndexingKernel(const OrtKernelInfo* info)
      : host_(info),
        node_(info),
        flushes_denormals_(node_.reduce && config_entry(info, "session.set_denormal_as_zero") == "1"),
        built_in_(create_built_in(info)) {}

  Served compute(OrtKernelContext* context) { return compute(context, std::make_index_sequence<Operator::inputs>()); }

 private:
  using Inputs = std::array<Tensor, Operator::inputs>;

  struct Preparation {
    std::vector<std::int64_t> output_shape;
    tk::Prepared copy;
    tk::Prepared call;
  };

  /// A built-in kernel ignores the attributes that it does not have.
  Ort::Op create_built_in(const OrtKernelInfo* info) const {
    const auto type_of = [&](std::size_t input) {
      return Ort::ConstKernelInfo(info).GetInputTypeInfo(input).GetTensorTypeAndShapeInfo().GetElementType();
    };
    std::array constraints = Operator::type_constraints;
    const std::array types{type_of(0), type_of(1)};
    const std::array attributes{Ort::OpAttr("axis", &node_.axis, 1, ORT_OP_ATTR_INT),
                                Ort::OpAttr("batch_dims", &node_.batch_dims, 1, ORT_OP_ATTR_INT),
                                Ort::OpAttr("reduction", node_.reduction.c_str(),
                                            static_cast<int>(node_.reduction.size()), ORT_OP_ATTR_STRING)};
    return Ort::Op::Create(info, Operator::name, "", Operator::last_version, constraints.data(), types.data(),
                           constraints.size(), attributes.data(), attributes.size(), Operator::inputs, 1);
  }

  /// To tk, rank 0 is shape [1]; ONNX has no such rule.
  static bool tk_can_view(const Tensor& tensor, bool may_be_scalar) {
    return dtype_of(tensor.type) && (may_be_scalar || !tensor.shape.empty()) && tensor.shape.size() <= tk::max_rank;
  }

  /// tk passes empty indices of any shape, and keeps denormals.
  bool tk_would_differ(const Tensor& data, const Tensor& indices) const {
    const bool is_float = dtype_of(data.type) == tk::DType::float32 || dtype_of(data.type) == tk::DType::float64;
    return std::count(indices.shape.begin(), indices.shape.end(), 0) > 0 || (flushes_denormals_ && is_float);
  }

  static bool built_in_would_crash(const Tensor& indices) {
    return Operator::built_in_crashes_on_empty_tuples && !indices.shape.empty() && indices.shape.back() == 0;
  }

  bool suits_tk(const Inputs& inputs) const {
    return tk_can_view(inputs[0], false) && tk_can_view(inputs[1], Operator::takes_scalar_index) &&
           (built_in_would_crash(inputs[1]) || !tk_would_differ(inputs[0], inputs[1]));
  }

  /// Makes the node's calls, or prepares them if there is a `preparation`.
  template <std::size_t... input>
  bool call_tk(OrtKernelContext* context, void* output, Shape shape, const Inputs& inputs,
               Preparation* preparation) const {
    if (!suits_tk(inputs)) return false;
    const tk::TensorView out(output, dtype_of(inputs[0].type).value(), shape);
    const auto copy = [&](const tk::Options& options) { return tk::copy(out, inputs[0].view(), options).ok(); };
    const auto run = [&](const tk::Options& options) {
      return Operator::run(out, inputs[input].view()..., node_, options);
    };
    const bool prepares = preparation != nullptr;
    return (!needs_copy(output, inputs) ||
            host_.with_options(context, copy, prepares ? &preparation->copy : nullptr)) &&
           host_.with_options(context, run, prepares ? &preparation->call : nullptr);
  }

  /// The session may have given the output the memory of `data`. While a call is prepared, there is no output yet.
  static bool needs_copy(const void* output, const Inputs& inputs) {
    return Operator::starts_from_data && (output == nullptr || output != inputs[0].data());
  }

  template <std::size_t... input>
  Served compute(OrtKernelContext* context, std::index_sequence<input...>) {
    const Ort::KernelContext call(context);
    const Inputs inputs{Tensor{call.GetInput(input)}...};

    const auto prepared = cache_.find({inputs[input].shape...}, [&](Preparation& made) {
      const auto shape = Operator::output_shape(inputs[0].shape, inputs[1].shape, node_);
      made.output_shape.assign(shape.begin(), shape.end());
      return call_tk<input...>(context, nullptr, shape, inputs, &made);
    });
    const auto run_prepared = [&](const tk::Options& options) {
      void* const out = call.GetOutput(0, prepared->output_shape).GetTensorMutableRawData();
      return (!needs_copy(out, inputs) || prepared->copy.run({out, inputs[0].data()}, options).ok()) &&
             Operator::run_prepared(prepared->call, out, inputs[input]..., node_, options);
    };
    if (prepared && host_.with_options(context, run_prepared)) return Served::by_prepared_call;

    const auto shape = Operator::output_shape(inputs[0].shape, inputs[1].shape, node_);
    Ort::UnownedValue output = call.GetOutput(0, shape.data(), shape.size());
    if (call_tk<input...>(context, output.GetTensorMutableRawData(), shape, inputs, nullptr)) return Served::by_call;
    require(!built_in_would_crash(inputs[1]),
            "index tuples of no coordinates need numbers of rank 1 to 16, and one update of that shape for each tuple");

    const std::array<const OrtValue*, Operator::inputs> values{inputs[input].value...};
    OrtValue* const outputs = output;
    built_in_.Invoke(context, values.data(), values.size(), &outputs, 1);
    return Served::by_built_in;
  }

  Host host_;
  Attributes node_;
  bool flushes_denormals_;
  Ort::Op built_in_;
  ShapeCache<Preparation, Operator::inputs> cache_;
};

}  // namespace tk_onnxruntime

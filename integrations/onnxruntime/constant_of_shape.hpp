// ConstantOfShape. tk has every type that the built-in kernel has, so nothing falls back.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <string>

#include <onnxruntime_cxx_api.h>

#include <tk/tk.hpp>

#include "host.hpp"
#include "shape_cache.hpp"
#include "without_files.hpp"

namespace tk_onnxruntime {

class ConstantOfShapeKernel {
 public:
  static constexpr const char* name = "ConstantOfShape";
  static constexpr int first_version = 9;
  static constexpr int last_version = 25;
  static constexpr bool may_work_in_place = false;

  static bool is_available() { return can_run_without_files(); }

  explicit ConstantOfShapeKernel(const OrtKernelInfo* info) : host_(info), value_(read_value(info)) {}

  Served compute(OrtKernelContext* context) {
    const Ort::KernelContext call(context);
    const Ort::ConstValue input = call.GetInput(0);
    require(!Tensor(input).shape.empty(), "the input of ConstantOfShape must not have rank 0");
    const std::span shape(input.GetTensorData<std::int64_t>(), element_count(input));
    Ort::UnownedValue output = call.GetOutput(0, shape.data(), shape.size());

    require(dtype_of(Tensor(output).type) == value_.dtype(),
            "the output of ConstantOfShape must have its value's type");

    // Flat, so that any rank will do.
    const tk::TensorView out(output.GetTensorMutableRawData(), value_.dtype(), {element_count(output)});
    const auto fill = [&](const tk::Options& options) { return tk::fill(out, value_, options); };
    const auto prepared =
        cache_.find({shape}, [&](tk::Prepared& made) { return host_.with_options(context, fill, &made).ok(); });
    const tk::Status status = host_.with_options(context, [&](const tk::Options& options) {
      return prepared ? prepared->run({out.data(), value_.data()}, options) : fill(options);
    });
    require(status.ok(), status.message());
    return prepared ? Served::by_prepared_call : Served::by_call;
  }

 private:
  static std::size_t element_count(const OrtValue* tensor) {
    const auto shape = Tensor(tensor).shape;
    return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies<>());
  }

  /// ONNX Runtime does not say whether an attribute is in external data, and would look for that in the working folder.
  /// The built-in kernel refuses such a value, and without files so does this one.
  static Ort::Value value_in_model(const OrtKernelInfo* info) try {
    return without_files(
        [&] { return Ort::ConstKernelInfo(info).GetTensorAttribute("value", Ort::AllocatorWithDefaultOptions()); });
  } catch (const Ort::Exception& error) {
    if (is_absent_attribute(error)) throw;
    throw Ort::Exception(
        std::string("the value of ConstantOfShape must be whole, and not in external data: ") + error.what(),
        ORT_INVALID_GRAPH);
  }

  static tk::Scalar read_value(const OrtKernelInfo* info) {
    const auto read = [&] {
      const Ort::Value value = value_in_model(info);
      const std::optional<tk::DType> dtype = dtype_of(Tensor(value).type);
      require(dtype && element_count(value) == 1,
              "the value of ConstantOfShape must be one element, of a dtype that tk has");
      return tk::Scalar(value.GetTensorRawData(), *dtype);
    };
    return unless_absent(read, tk::Scalar(0.0F));
  }

  Host host_;
  tk::Scalar value_;
  ShapeCache<tk::Prepared, 1> cache_;
};

}  // namespace tk_onnxruntime

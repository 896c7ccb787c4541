// Registers tk's kernels ahead of the built-in ones, under ONNX's own schemas.
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <string_view>

#include <onnxruntime_cxx_api.h>

#include "constant_of_shape.hpp"
#include "gathers.hpp"
#include "indexing_kernel.hpp"
#include "scatters.hpp"

namespace tk_onnxruntime {
namespace {

/// Runs `body`, and hands what it throws to ONNX Runtime as a status.
template <class Body>
OrtStatus* status_of(Body body) noexcept {
  try {
    body();
    return nullptr;
  } catch (const Ort::Exception& error) {
    return Ort::GetApi().CreateStatus(error.GetOrtErrorCode(), error.what());
  } catch (const std::exception& error) {
    return Ort::GetApi().CreateStatus(ORT_FAIL, error.what());
  }
}

/// Counts the runs of an operator's nodes, by who served them.
template <class Kernel>
struct Counted : Kernel {
  using Kernel::Kernel;

  static std::atomic<std::int64_t>& count(Served how) {
    static std::array<std::atomic<std::int64_t>, 3> counts;
    return counts[static_cast<std::size_t>(how)];
  }

  OrtStatus* ComputeV2(OrtKernelContext* context) {
    return status_of([&] { count(this->compute(context)).fetch_add(1, std::memory_order_relaxed); });
  }
};

/// A kernel for a range of the operator's versions. It declares no inputs or outputs, and so no type constraints,
/// whose names would have to be those of the node's schema.
template <class Kernel>
struct CustomOp : Ort::CustomOpBase<CustomOp<Kernel>, Counted<Kernel>, /*WithStatus=*/true> {
  CustomOp(int first_version, int last_version) {
    this->start_ver_ = first_version;
    this->end_ver_ = last_version;
    if constexpr (Kernel::may_work_in_place) {
      // Output 0 may take the memory of input 0, if no later node reads that.
      this->GetMayInplace = [](int** inputs, int** outputs) -> std::size_t {
        static int first = 0;
        *inputs = *outputs = &first;
        return 1;
      };
      this->ReleaseMayInplace = [](int*, int*) {};
    }
  }

  static const char* GetName() { return Kernel::name; }
  static std::size_t GetInputTypeCount() { return 0; }
  static std::size_t GetOutputTypeCount() { return 0; }
  static ONNXTensorElementDataType GetInputType(std::size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }
  static ONNXTensorElementDataType GetOutputType(std::size_t) { return ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED; }

  static OrtStatus* CreateKernelV2(const OrtApi&, const OrtKernelInfo* info, void** kernel) {
    return status_of([&] { *kernel = new Counted<Kernel>(info); });
  }
};

/// ONNX Runtime makes a schema from the first op of each name, and a node that got it would lose its shape inference
/// and make constant folding fail. So the first op is for a version that no model has.
template <class Kernel>
void add_kernel(Ort::CustomOpDomain& domain) {
  if (!Kernel::is_available()) return;
  constexpr int unused_version = 1000;
  static const CustomOp<Kernel> for_schema(unused_version, unused_version);
  static const CustomOp<Kernel> for_nodes(Kernel::first_version, Kernel::last_version);
  domain.Add(&for_schema);
  domain.Add(&for_nodes);
}

template <class... Kernels>
struct KernelList {
  static Ort::CustomOpDomain domain() {
    Ort::CustomOpDomain onnx("");
    (add_kernel<Kernels>(onnx), ...);
    return onnx;
  }

  static std::int64_t served(std::string_view name, Served how) {
    return ((name == Kernels::name ? Counted<Kernels>::count(how).load() : 0) + ...);
  }
};

using AllKernels =
    KernelList<IndexingKernel<ScatterElements>, IndexingKernel<ScatterND>, IndexingKernel<GatherElements>,
               IndexingKernel<Gather>, IndexingKernel<GatherND>, ConstantOfShapeKernel>;

}  // namespace

/// ONNX Runtime calls this from `register_custom_ops_library`.
extern "C" [[gnu::visibility("default")]] OrtStatus* RegisterCustomOps(OrtSessionOptions* options,
                                                                       const OrtApiBase* base) {
  const OrtApi* const api = base->GetApi(ORT_API_VERSION);
  if (api == nullptr) return base->GetApi(1)->CreateStatus(ORT_FAIL, "tk was built for a newer ONNX Runtime");
  Ort::InitApi(api);
  return status_of([&] {
    static const Ort::CustomOpDomain domain = AllKernels::domain();
    Ort::UnownedSessionOptions(options).Add(domain);
  });
}

/// The calls of an operator that tk has served in this process.
extern "C" [[gnu::visibility("default")]] std::int64_t tk_onnxruntime_calls(const char* op_type) {
  return AllKernels::served(op_type, Served::by_call) + AllKernels::served(op_type, Served::by_prepared_call);
}

/// Those of them that were prepared.
extern "C" [[gnu::visibility("default")]] std::int64_t tk_onnxruntime_prepared_calls(const char* op_type) {
  return AllKernels::served(op_type, Served::by_prepared_call);
}

}  // namespace tk_onnxruntime

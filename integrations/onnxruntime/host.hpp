// ONNX Runtime's tensors, threads and memory, as tk takes them.
#pragma once

#include <sched.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <onnxruntime_cxx_api.h>

#include <tk/tk.hpp>

namespace tk_onnxruntime {

inline std::optional<tk::DType> dtype_of(ONNXTensorElementDataType type) {
  switch (type) {  // clang-format off
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL:     return tk::DType::boolean;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8:     return tk::DType::int8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16:    return tk::DType::int16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32:    return tk::DType::int32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64:    return tk::DType::int64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8:    return tk::DType::uint8;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16:   return tk::DType::uint16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32:   return tk::DType::uint32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64:   return tk::DType::uint64;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16:  return tk::DType::float16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16: return tk::DType::bfloat16;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT:    return tk::DType::float32;
    case ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE:   return tk::DType::float64;
    default:                                     return std::nullopt;
  }  // clang-format on
}

/// ONNX Runtime tells an attribute that a node lacks from one that cannot be read by the message alone.
inline bool is_absent_attribute(const Ort::Exception& error) {
  return std::string_view(error.what()).starts_with("No attribute with name");
}

/// Returns `read()`, or `otherwise` if the node lacks the attribute that it reads.
template <class T, class Read>
T unless_absent(Read read, T otherwise) {
  try {
    return read();
  } catch (const Ort::Exception& error) {
    if (!is_absent_attribute(error)) throw;
    return otherwise;
  }
}

inline void require(bool holds, const char* message) {
  if (!holds) throw Ort::Exception(message, ORT_INVALID_ARGUMENT);
}

/// An entry of the session's configuration.
inline std::optional<std::string> config_entry(const OrtKernelInfo* info, const char* key) {
  const Ort::KeyValuePairs config = Ort::ConstKernelInfo(info).GetConfigEntries();
  const char* const text = config.GetValue(key);
  return text != nullptr ? std::optional<std::string>(text) : std::nullopt;
}

/// Who did the work of one run of a node.
enum class Served { by_built_in, by_call, by_prepared_call };

using Shape = std::span<const std::int64_t>;

/// A tensor with its type and shape, read once and without a copy.
struct Tensor {
  explicit Tensor(const OrtValue* tensor) : value(tensor) {
    const std::int64_t* extents = nullptr;
    std::size_t rank = 0;
    Ort::ThrowOnError(Ort::GetApi().GetTensorElementTypeAndShapeDataReference(tensor, &type, &extents, &rank));
    shape = {extents, rank};
  }

  const void* data() const { return value.GetTensorRawData(); }
  tk::ConstTensorView view() const { return {data(), dtype_of(type).value(), shape}; }

  Ort::ConstValue value;
  ONNXTensorElementDataType type = ONNX_TENSOR_ELEMENT_DATA_TYPE_UNDEFINED;
  Shape shape;
};

/// What a node borrows from its session: the intra-op thread pool and the arena.
class Host {
 public:
  explicit Host(const OrtKernelInfo* info) : threads_(thread_count(info)) {
    OrtAllocator* arena = nullptr;
    Ort::ThrowOnError(Ort::GetApi().KernelInfoGetAllocator(info, OrtMemTypeDefault, &arena));
    arena_ = Ort::Allocator(arena);
  }

  /// Returns `call(options)`. ONNX counts negative indices from the end, as tk does by default. What `prepare` receives
  /// lies in the arena, and so must not outlive this.
  template <class Call>
  auto with_options(OrtKernelContext* context, Call call, tk::Prepared* prepare = nullptr) const {
    const tk::Executor executor{context, threads_, run_tasks};
    const tk::Allocator allocator{static_cast<OrtAllocator*>(arena_), allocate, deallocate};
    return call(tk::Options{.executor = &executor, .allocator = &allocator, .prepare = prepare});
  }

 private:
  static constexpr std::size_t arena_alignment = 64;

  /// How many CPUs the process may run on.
  static std::int32_t allowed_cpus() {
    std::array<cpu_set_t, 8> cpus{};  // Linux refuses a set with less room than it has CPUs, which is 8,192 at most
    sched_getaffinity(getpid(), sizeof(cpus), cpus.data());
    return CPU_COUNT_S(sizeof(cpus), cpus.data());
  }

  /// A custom operator cannot ask for the size of the pool. Any count gives the same result.
  static std::int32_t thread_count(const OrtKernelInfo* info) {
    const std::optional<std::string> text = config_entry(info, "tk.threads");
    if (!text) return allowed_cpus();
    const std::string_view digits(*text);
    std::int32_t count = 0;
    if (std::from_chars(digits.begin(), digits.end(), count).ptr != digits.end() || count < 1) {
      throw Ort::Exception("tk.threads must be a positive integer, not '" + std::string(digits) + "'",
                           ORT_INVALID_ARGUMENT);
    }
    return count;
  }

  static void run_tasks(void* context, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
    auto body = [=](std::size_t i) { task(arg, static_cast<std::int64_t>(i)); };
    const auto call_body = [](void* erased, std::size_t i) { (*static_cast<decltype(body)*>(erased))(i); };
    Ort::KernelContext(static_cast<OrtKernelContext*>(context)).ParallelFor(call_body, count, /*num_batch=*/0, &body);
  }

  static void* allocate(void* context, std::size_t bytes, std::size_t alignment) {
    auto* const arena = static_cast<OrtAllocator*>(context);
    try {
      return alignment <= arena_alignment ? arena->Alloc(arena, bytes) : nullptr;
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  static void deallocate(void* context, void* block, std::size_t, std::size_t) {
    auto* const arena = static_cast<OrtAllocator*>(context);
    arena->Free(arena, block);
  }

  std::int32_t threads_;
  Ort::Allocator arena_{nullptr};
};

}  // namespace tk_onnxruntime

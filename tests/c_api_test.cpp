// What is particular to the C ABI and to <tk/dlpack.hpp>. The other tests make their calls through it as well.
#include <array>
#include <functional>
#include <new>
#include <string>
#include <thread>

#include <tk/c_api.h>
#include <tk/dlpack.hpp>
#include <tk/tk.hpp>

#include "support/call.hpp"
#include "support/catch.hpp"
#include "support/system.hpp"

namespace tk::test {
namespace {

struct Arguments {
  Tensor numbers = tensor(f32, {2, 2}, {1, 2, 3, 4});
  Tensor seven = scalar(f32, 7);
  Tensor zero = tensor(i64, {0});
  DLTensor self = to_dlpack(numbers);
  DLTensor value = to_dlpack(seven);
  DLTensor index = to_dlpack(zero);
};

TEST_CASE("a view of a DLTensor has its dtype, shape, strides and address") {
  for (const DType dtype : all_dtypes) {
    const Tensor original = allocate(dtype, {2, 3}, {-1, 4});
    const TensorView seen = view(to_dlpack(original));
    CHECK((seen.dtype() == dtype && seen.data() == original.data));
    CHECK((seen.shape() == Dims{2, 3} && seen.strides() == Dims{-1, 4}));
  }
}

TEST_CASE("null strides mean row-major, byte_offset counts, and an axis of size 1 has any stride") {
  const Tensor whole = tensor(f32, {8}, {0});
  const Tensor matrix = whole.as_strided({3, 2}, {0, 0});
  const Tensor row = tensor(i32, {1}).as_strided({1}, {-INT64_MAX});
  Arguments good;
  DLTensor self = to_dlpack(matrix);
  self.strides = nullptr;
  self.byte_offset = 8;
  const DLTensor index = to_dlpack(row);
  CHECK(tk_index_fill(&self, 0, &index, &good.value, nullptr) == TK_OK);
  CHECK(values_of(whole) == "0 0 0 0 7 7 0 0");
}

TEST_CASE("a DLTensor that tk cannot use is refused, in C and in C++") {
  const auto check = [](tk_status expected, const char* naming, const std::function<void(DLTensor&)>& change) {
    Arguments bad;
    change(bad.self);
    INFO(naming);
    CHECK(tk_fill(&bad.self, &bad.value, nullptr) == expected);
    CHECK(std::string(tk_last_error()).find(naming) != std::string::npos);
    CHECK(static_cast<tk_status>(fill(view(bad.self), 7).code()) == expected);
    CHECK(values_of(bad.numbers) == "1 2 3 4");
  };
  check(TK_UNSUPPORTED, "device", [](DLTensor& self) { self.device.device_type = kDLCUDA; });
  check(TK_UNSUPPORTED, "lane", [](DLTensor& self) { self.dtype.lanes = 2; });
  check(TK_UNSUPPORTED, "12", [](DLTensor& self) { self.dtype.bits = 12; });
  check(TK_UNSUPPORTED, "99", [](DLTensor& self) { self.dtype.code = 99; });
  check(TK_UNSUPPORTED, "1000", [](DLTensor& self) { self.ndim = 1000; });
  check(TK_INVALID_ARGUMENT, "-1", [](DLTensor& self) { self.ndim = -1; });
  check(TK_INVALID_ARGUMENT, "shape", [](DLTensor& self) { self.shape = nullptr; });
  check(TK_INVALID_ARGUMENT, "self", [](DLTensor& self) { self.byte_offset = 2; });
  check(TK_INVALID_ARGUMENT, "byte_offset", [](DLTensor& self) { self.byte_offset = UINT64_MAX - 3; });
  check(TK_INVALID_ARGUMENT, "self", [](DLTensor& self) {
    self.data = nullptr;
    self.byte_offset = 64;
  });
}

TEST_CASE("a versioned tensor that is flagged read-only is read and never written, in C and in C++") {
  float cell = 1;
  float two = 2;
  const DLTensor other{&two, {kDLCPU, 0}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0};
  // As DLPack 1 lays it out, which this header may be too old for.
  struct {
    std::uint32_t version[2];
    void* manager_ctx;
    void (*deleter)();
    std::uint64_t flags;
    DLTensor dl_tensor;
  } laid_out{{1, 2}, nullptr, nullptr, 1, other};
  laid_out.dl_tensor.data = &cell;
  const auto& managed = reinterpret_cast<const DLManagedTensorVersioned&>(laid_out);

  CHECK(tk_copy(tk_output(&managed), &other, nullptr) == TK_INVALID_ARGUMENT);
  CHECK(std::string(tk_last_error()).starts_with("copy: dst is read-only"));
  CHECK(fill(view(managed), 5).code() == StatusCode::invalid_argument);
  CHECK(tk_copy(&other, tk_input(&managed), nullptr) == TK_OK);
  CHECK(copy(view(other), view(managed)).ok());
  CHECK((cell == 1 && two == 1));

  laid_out.flags = 2;  // it is a copy
  CHECK((fill(view(managed), 5).ok() && cell == 5));
  CHECK((tk_copy(tk_output(&managed), &other, nullptr) == TK_OK && cell == 1));

  laid_out.version[0] = 2;
  CHECK(fill(view(managed), 5).code() == StatusCode::unsupported);
  CHECK(tk_copy(&other, tk_input(&managed), nullptr) == TK_UNSUPPORTED);
  CHECK(std::string(tk_last_error()) == "copy: src must have the major DLPack version 1");
  CHECK(tk_copy(tk_output(nullptr), &other, nullptr) == TK_INVALID_ARGUMENT);
}

TEST_CASE("the library tells its version") {
  CHECK(tk_version() / 10000 == TK_KERNELS_VERSION_MAJOR);
  CHECK(tk_version() / 100 % 100 == TK_KERNELS_VERSION_MINOR);
  CHECK(tk_version() % 100 == TK_KERNELS_VERSION_PATCH);
}

TEST_CASE("a null argument is refused") {
  Arguments good;
  using Pointers = std::array<const DLTensor*, 4>;
  const auto check = [&](std::size_t count, tk_status (*call)(const Pointers&)) {
    for (std::size_t missing = 0; missing < count; ++missing) {
      Pointers pointers = {&good.index, &good.index, &good.index, &good.index};
      pointers.at(missing) = nullptr;
      CHECK(call(pointers) == TK_INVALID_ARGUMENT);
    }
  };
  check(2, [](const Pointers& p) { return tk_fill(p[0], p[1], nullptr); });
  check(2, [](const Pointers& p) { return tk_copy(p[0], p[1], nullptr); });
  check(3, [](const Pointers& p) { return tk_index_fill(p[0], 0, p[1], p[2], nullptr); });
  check(3, [](const Pointers& p) { return tk_scatter(p[0], 0, p[1], p[2], nullptr); });
  check(3, [](const Pointers& p) { return tk_scatter_value(p[0], 0, p[1], p[2], nullptr); });
  check(3, [](const Pointers& p) { return tk_scatter_reduce(p[0], 0, p[1], p[2], TK_REDUCE_SUM, true, nullptr); });
  check(3, [](const Pointers& p) { return tk_index_copy(p[0], 0, p[1], p[2], nullptr); });
  check(3, [](const Pointers& p) { return tk_index_reduce(p[0], 0, p[1], p[2], TK_REDUCE_SUM, true, nullptr); });
  check(3, [](const Pointers& p) { return tk_scatter_nd(p[0], p[1], p[2], nullptr); });
  check(3, [](const Pointers& p) { return tk_scatter_nd_reduce(p[0], p[1], p[2], TK_REDUCE_SUM, true, nullptr); });
  check(3, [](const Pointers& p) { return tk_gather(p[0], p[1], 0, p[2], nullptr); });
  check(3, [](const Pointers& p) { return tk_index_select(p[0], p[1], 0, p[2], nullptr); });
  check(4, [](const Pointers& p) {
    return tk_scatter_arg_reduce(p[0], p[1], 0, p[2], p[3], TK_REDUCE_AMAX, true, nullptr);
  });

  tk_plan* plan = nullptr;
  CHECK(tk_plan_create(nullptr, &good.index, 1, nullptr, nullptr) == TK_INVALID_ARGUMENT);
  CHECK(tk_plan_create(&plan, nullptr, 1, nullptr, nullptr) == TK_INVALID_ARGUMENT);
  CHECK(plan == nullptr);
  CHECK(tk_plan_reduce(nullptr, &good.index, 0, &good.index, TK_REDUCE_SUM, true, nullptr) == TK_INVALID_ARGUMENT);
  REQUIRE(tk_plan_create(&plan, &good.index, 1, nullptr, nullptr) == TK_OK);
  CHECK(tk_plan_reduce(plan, nullptr, 0, &good.index, TK_REDUCE_SUM, true, nullptr) == TK_INVALID_ARGUMENT);
  CHECK(tk_plan_reduce(plan, &good.index, 0, nullptr, TK_REDUCE_SUM, true, nullptr) == TK_INVALID_ARGUMENT);
  tk_plan_destroy(plan);
}

TEST_CASE("an executor or an allocator without its functions is refused") {
  Arguments good;
  const tk_executor executor{nullptr, 4, nullptr};
  const tk_allocator allocator{nullptr, nullptr, nullptr};
  tk_options options = TK_OPTIONS_INIT;
  options.executor = &executor;
  CHECK(tk_fill(&good.self, &good.value, &options) == TK_INVALID_ARGUMENT);
  options.executor = nullptr;
  options.allocator = &allocator;
  CHECK(tk_fill(&good.self, &good.value, &options) == TK_INVALID_ARGUMENT);
}

/// `tk_options` as release 0.1 declared it. Never change it: it stands for the binaries that were built then.
struct FirstOptions {
  std::uint32_t struct_size;
  std::int32_t max_threads;
  std::int32_t index_policy;
  std::int32_t mean_rounding;
  const tk_executor* executor;
  const tk_allocator* allocator;
};

TEST_CASE("the first release's options are accepted, and what follows them in memory is not read") {
  Arguments good;
  const Tensor last = tensor(i64, {-1});
  const DLTensor index = to_dlpack(last);
  struct {
    FirstOptions options{sizeof(FirstOptions), 1, TK_INDEX_STRICT, 0, nullptr, nullptr};
    std::array<std::int64_t, 4> neighbours = {-1, -1, -1, -1};
  } older;
  const auto fill_last_row = [&] {
    return tk_index_fill(&good.self, 0, &index, &good.value, reinterpret_cast<const tk_options*>(&older));
  };
  CHECK(fill_last_row() == TK_INDEX_OUT_OF_RANGE);
  older.options.index_policy = TK_INDEX_WRAP;
  CHECK(fill_last_row() == TK_OK);
  CHECK(values_of(good.numbers) == "1 2 7 7");

  const tk_allocator without_functions{nullptr, nullptr, nullptr};
  older.options.allocator = &without_functions;
  CHECK(fill_last_row() == TK_INVALID_ARGUMENT);
}

TEST_CASE("the first release's options may end where the memory does") {
  Arguments good;
  const Memory memory = mapped_memory(sizeof(FirstOptions));
  const auto* const options = new (memory.block.get() + memory.size - sizeof(FirstOptions))
      FirstOptions{sizeof(FirstOptions), 1, TK_INDEX_WRAP, 0, nullptr, nullptr};
  CHECK(tk_fill(&good.self, &good.value, reinterpret_cast<const tk_options*>(options)) == TK_OK);
  CHECK(values_of(good.numbers) == "7 7 7 7");
}

TEST_CASE("options may be longer than tk knows, if their tail is zero, but not shorter than the first release's") {
  Arguments good;
  struct {
    tk_options known = TK_OPTIONS_INIT;
    std::array<unsigned char, 24> tail = {};
  } newer;
  const auto fill_with_size = [&](std::size_t size) {
    newer.known.struct_size = static_cast<std::uint32_t>(size);
    return tk_fill(&good.self, &good.value, &newer.known);
  };
  CHECK(fill_with_size(0) == TK_INVALID_ARGUMENT);
  CHECK(fill_with_size(sizeof(FirstOptions) - 1) == TK_INVALID_ARGUMENT);
  newer.tail.back() = 1;
  CHECK(fill_with_size(sizeof newer) != TK_OK);
  CHECK(values_of(good.numbers) == "1 2 3 4");
  CHECK(fill_with_size(sizeof newer - 1) == TK_OK);
  CHECK(values_of(good.numbers) == "7 7 7 7");
}

TEST_CASE("each thread has its own last error, which outlasts a success", "[threads]") {
  Arguments good;
  REQUIRE(tk_index_fill(&good.self, 55, &good.index, &good.value, nullptr) == TK_INVALID_ARGUMENT);
  const std::string mine = tk_last_error();
  CHECK(mine.find("55") != std::string::npos);

  std::string theirs_at_first;
  std::string theirs;
  std::thread([&] {
    theirs_at_first = tk_last_error();
    tk_index_fill(&good.self, 66, &good.index, &good.value, nullptr);
    theirs = tk_last_error();
  }).join();
  CHECK(theirs_at_first.empty());
  CHECK(theirs.find("66") != std::string::npos);

  CHECK(tk_fill(&good.self, &good.value, nullptr) == TK_OK);
  CHECK(tk_last_error() == mine);
}

}  // namespace
}  // namespace tk::test

// The edges of memory: unmapped neighbours, offsets past 32 bits, and scratch that is scarce.
#include <array>
#include <cstdint>
#include <string_view>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"

namespace tk::test {
namespace {

/// Zeros, of which only the pages that a call touches ever exist.
Tensor lazy_zeros(DType dtype, const Shape& shape, const Shape& strides) {
  const Tensor layout{dtype, shape, strides};
  return layout.placed_in(mapped_memory(layout.footprint()), 0);
}

TEST_CASE("nothing beyond a view is touched, at any length up to two of the widest vectors") {
  Random random(1);
  for (const DType dtype : {u8, f16, f32, f64, DType::complex128}) {
    for (std::int64_t length = 1; length <= 128 / width_of(dtype) + 3; ++length) {
      for (const Op op : all_ops) {
        // The length is that of the rows, and then that of the index.
        Recipe recipe{.op = op, .dtype = dtype, .shape = {3, length}, .count = 4};
        recipe.index_dtype = random.pick(index_dtypes);
        recipe.with_sources = random.one_in(2);
        recipe.from_offsets = random.one_in(2);
        recipe.with_weights = recipe.with_arg = recipe.with_logsumexp = random.one_in(2);
        recipe.form = random.pick({Form::broadcast, Form::broadcast, Form::copied_out, Form::elementwise});
        recipe.reduce = random.pick(all_reductions);
        recipe.include_self = random.one_in(2);
        if (!supports(op, dtype, recipe.reduce)) recipe.reduce = is_complex(dtype) ? Reduce::prod : Reduce::amax;
        if (!supports(op, dtype, recipe.reduce)) continue;
        REQUIRE(faults_beside_guard_pages(make_call(recipe, random)) == "");
        recipe.shape = {recipe.count = length};
        REQUIRE(faults_beside_guard_pages(make_call(recipe, random)) == "");
      }
    }
  }
}

#if UINTPTR_MAX > UINT32_MAX

constexpr std::int64_t past_32_bits = (INT64_C(1) << 32) + 5;

TEST_CASE("rows may lie more than 2^32 elements apart, in any argument") {
  // Mapped once, since an emulator keeps books on every page.
  std::array<Memory, 4> regions;
  for (Memory& region : regions) region = mapped_memory(past_32_bits + 4096);
  for (const Op op : all_ops) {
    for (const std::int64_t stride : {past_32_bits, -past_32_bits}) {
      const Call near = make_call({.op = op,
                                   .dtype = supports(op, i8, Reduce::amin) ? i8 : f16,
                                   .shape = {2, 40},
                                   .count = 2,
                                   .form = Form::elementwise,
                                   .index_dtype = i32,
                                   .reduce = Reduce::amin,
                                   .include_self = false});
      Call far = near;
      std::size_t next = 0;
      for (Tensor* tensor : tensors_of(far)) {
        if (tensor->rank() == 0 || tensor->shape[0] > 2) continue;
        Tensor spread = *tensor;
        spread.strides[0] = stride / width_of(spread.dtype);
        spread = spread.placed_in(regions.at(next++), 0);
        assign(spread, *tensor);
        *tensor = spread;
      }
      INFO(to_string(far));
      REQUIRE(run(far).ok());
      CHECK(values_of(far.self) + (has_arg(far) ? " arg " + values_of(far.arg) : "") == outcome(near));
    }
  }
}

TEST_CASE("an axis may be longer than 2^32") {
  const Tensor self = lazy_zeros(u8, {past_32_bits}, {1});
  const Tensor ends = self.as_strided({2, 3}, {past_32_bits - 5, 1}, 2);
  // Cut to 32 bits, the first index would be the second.
  for (const std::int64_t count : {3, 3000}) {
    const Tensor index = tensor(i64, {count}, {past_32_bits - 2, 3, -1});
    const Tensor src = tensor(u8, {count}, {7, 8, 9});
    for (const Op op : {Op::scatter, Op::scatter_reduce, Op::index_reduce, Op::scatter_nd_reduce, Op::plan_reduce}) {
      REQUIRE(run({.op = Op::fill, .self = ends, .src = scalar(u8, 0)}).ok());
      Call call{op, self, 0, takes_tuples(op) ? index.as_strided({count, 1}, {1, 1}) : index, src, Reduce::mean, false};
      call.plan_size = past_32_bits;
      INFO(to_string(call));
      REQUIRE(run(call).ok());
      CHECK(values_of(ends) == "0 8 0 0 7 9");

      const Tensor out = tensor(u8, {count}, {0});
      REQUIRE(run({Op::gather, out, 0, index, self}).ok());
      CHECK(values_of(out) == values_of(src));
    }
  }
}

#else

// Cut to 32 bits, each size in these would be small, and the call would seem to succeed.
constexpr std::int64_t two_to_32 = INT64_C(1) << 32;

bool names_address_space(const Status& status) {
  return status.code() == StatusCode::invalid_argument &&
         std::string_view(status.message()).find("does not fit the address space") != std::string_view::npos;
}

TEST_CASE("a view or a result that does not fit the address space is refused") {
  std::array<std::uint8_t, 4> data = {};
  CHECK(names_address_space(fill({data.data(), {two_to_32 + 4}}, 1)));
  CHECK(names_address_space(fill({data.data(), {two_to_32 / 2}}, 1)));
  CHECK(names_address_space(fill({data.data(), {2}, {two_to_32 + 1}}, 1)));
  CHECK(names_address_space(fill({data.data() + 1, {2}, {-two_to_32 - 1}}, 1)));
  CHECK(data == std::array<std::uint8_t, 4>{});
  CHECK(names_address_space(infer::index_select({u8, {2, 1 << 16}}, 0, {i32, {1 << 16}}).status));
}

TEST_CASE("scratch or a plan that does not fit the address space is never asked for") {
  const std::int64_t key = 0;
  for (const std::int64_t count : {two_to_32 + 1, two_to_32 / 4 + 1}) {
    const ConstTensorView index(&key, {count}, {0});
    TestAllocator allocator;
    Plan plan;
    CHECK(plan_create(plan, index, 5, {.allocator = allocator.get()}).code() == StatusCode::out_of_memory);
    CHECK(allocator.requests() == 0);

    std::size_t bytes = 0;
    CHECK(plan_create(plan, index, 5, {.scratch_query = &bytes}).ok());
    CHECK(bytes == SIZE_MAX);
  }
}

#endif

TEST_CASE("a broadcast element is visited once, however often it repeats") {
  const Shape vast = {INT64_C(1) << 50, 2};
  const Tensor self = tensor(f32, {1, 2}, {1, 2});
  REQUIRE(run({.op = Op::fill, .self = self.broadcast_to(vast), .src = scalar(f32, 5)}).ok());
  CHECK(values_of(self) == "5 5");
  const Call call{Op::scatter, self, 0, tensor(i64, {1, 2}, {0, 1}).broadcast_to(vast), self.broadcast_to(vast)};
  CHECK(run(call).code() == StatusCode::index_out_of_range);
}

TEST_CASE("scratch follows the updates, and not the size of self") {
  for (const DType dtype : {f32, bf16, i8}) {
    for (const std::int64_t width : {1, 24}) {
      Call call = make_call(
          {.dtype = dtype, .shape = {50, width}, .count = 300, .reduce = Reduce::mean, .include_self = false});
      call.self = lazy_zeros(dtype, {10'000'000, width}, {width, 1});
      for (std::int64_t row = 0; row < 300; ++row) store(i64, call.index.at({row, 0}), row * 7 % 200 * 49'999);
      TestAllocator allocator;
      TestExecutor executor(TestExecutor::Kind::shuffled, 64);
      REQUIRE(run(call, {0, executor.get(), allocator.get()}).ok());
      CHECK(allocator.peak_bytes() < 200'000);
    }
  }
}

TEST_CASE("when an allocation fails, the call writes nothing or finds another way") {
  for (const Op op : all_ops) {
    Call call = make_call({.op = op, .dtype = f16, .shape = {500, 41}, .count = 500, .reduce = Reduce::amax});
    CHECK(faults_short_of_memory(Trial(call)) == "");
    if (takes_value(op) || op == Op::plan_dot) continue;

    // Reading self in reverse, a call cannot do without a copy of it, which is too large for the stack.
    call.src = call.self.as_strided({500, 41}, {-41, 1}, INT64_C(499) * 41);
    const Trial aliased(call);
    CHECK(faults_short_of_memory(aliased) == "");
    TestAllocator exhausted(0, forever);
    CHECK(run(call, {.allocator = exhausted.get()}).code() == StatusCode::out_of_memory);
  }
}

}  // namespace
}  // namespace tk::test

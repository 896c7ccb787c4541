// Bad input: each gets its own status and a message that names the cause, and writes nothing.
#include <functional>
#include <string>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"

namespace tk::test {
namespace {

/// Five indices into the rows of a [4, 3] tensor. For plan_dot it has one more axis, to sum over.
Call valid_call(Op op, DType dtype = f32) {
  const Shape shape = op == Op::plan_dot ? Shape{4, 3, 2} : Shape{4, 3};
  return make_call(
      {.op = op, .dtype = dtype, .shape = shape, .count = 5, .form = Form::elementwise, .reduce = Reduce::amax});
}

Tensor zeros(DType dtype, const Shape& shape) { return tensor(dtype, shape, {0}); }

bool any(Op /*op*/) { return true; }
bool takes_src(Op op) { return !takes_value(op); }
bool takes_elements(Op op) { return takes_dim(op) && !takes_slices(op) && !takes_index_list(op); }

/// Makes `change` to a valid call of each operator that `applies`.
void check_each(bool (*applies)(Op), const char* expected, const std::function<void(Call&)>& change) {
  for (const Op op : all_ops) {
    if (!applies(op)) continue;
    Call call = valid_call(op);
    change(call);
    INFO(to_string(call));
    CHECK(outcome(call) == expected);
    const std::string message = run(call, {.api = Api::c}).message();
    CHECK(message.starts_with(takes_plan(op) ? "plan_" : name_of(op)));
  }
}

/// The same for each tensor of each operator.
void check_each_tensor(const char* expected, const std::function<void(Tensor&)>& change) {
  for (const Op op : all_ops) {
    Call call = valid_call(op);
    if (takes_value(op)) call.src = zeros(f32, {1});
    if (takes_plan(op)) call.sources = zeros(i32, {5});
    for (Tensor* victim : tensors_of(call)) {
      const Tensor intact = *victim;
      change(*victim);
      INFO(to_string(call));
      CHECK(outcome(call) == expected);
      *victim = intact;
    }
  }
}

TEST_CASE("numbers outside their range are invalid arguments") {
  for (const std::int64_t dim : Shape{2, -3, INT64_C(1) << 32, INT64_MIN}) {
    check_each(takes_dim, "invalid_argument", [&](Call& call) { call.dim = dim; });
  }
  for (const int number : {-1, 5}) {
    check_each(reduces, "invalid_argument", [&](Call& call) { call.reduce = static_cast<Reduce>(number); });
  }
  for (const int number : {-1, 7}) {
    check_each(any, "invalid_argument", [&](Call& call) { call.policy = static_cast<IndexPolicy>(number); });
  }
  for (const int number : {-1, 2}) {
    check_each(any, "invalid_argument", [&](Call& call) { call.rounding = static_cast<MeanRounding>(number); });
  }
  for (const Op op : all_ops) CHECK(run(valid_call(op), {.max_threads = -1}).code() == StatusCode::invalid_argument);
}

TEST_CASE("a view that cannot be read is refused, whichever argument it is") {
  check_each_tensor("invalid_argument", [](Tensor& view) { view.data = nullptr; });
  check_each_tensor("invalid_argument",
                    [](Tensor& view) { view.data = view.dtype == DType::boolean ? nullptr : view.data + 1; });
  check_each_tensor("invalid_argument", [](Tensor& view) { view.shape[0] = -4; });
  check_each_tensor("unsupported", [](Tensor& view) { view.dtype = static_cast<DType>(23); });
  check_each_tensor("unsupported", [](Tensor& view) { view.shape = view.strides = Shape::filled(17, 1); });

  check_each(any, "invalid_argument", [](Call& call) { call.self.strides[0] = INT64_C(1) << 61; });
  check_each(any, "invalid_argument", [](Call& call) { call.self.strides[1] = INT64_MIN; });
  const Tensor vast = zeros(f32, {1}).as_strided({INT64_C(1) << 32, INT64_C(1) << 32}, {0, 0});
  CHECK(outcome({.op = Op::fill, .self = vast, .src = scalar(f32, 1)}) == "invalid_argument");

  float element = 0;
  CHECK(fill({&element, {1, 1}, {1}}, 1).code() == StatusCode::invalid_argument);
}

TEST_CASE("a value is one element, which fits") {
  check_each(takes_value, "invalid_argument", [](Call& call) { call.src = zeros(f32, {3}); });
  check_each(takes_value, "invalid_argument", [](Call& call) { call.src = zeros(f32, {0}); });
  check_each(takes_value, "value_out_of_range", [](Call& call) { call.src = scalar(f64, -1e39); });
}

TEST_CASE("dtypes must match, and support the reduction") {
  check_each(takes_src, "dtype_mismatch", [](Call& call) { call.src.dtype = i32; });
  for (const DType dtype : {f64, f16, c64, DType::float8_e5m2, DType::boolean}) {
    check_each(takes_index, "dtype_mismatch", [&](Call& call) { call.index = zeros(dtype, call.index.shape); });
  }
  for (const DType dtype : {c64, DType::complex128, DType::boolean}) {
    check_each(reduces, "unsupported", [&](Call& call) {
      call = valid_call(call.op, dtype);
      call.reduce = dtype == c64 ? Reduce::amax : is_complex(dtype) ? Reduce::amin : Reduce::mean;
    });
  }
}

TEST_CASE("a float8 is moved, and neither reduced nor converted") {
  for (const DType dtype : float8_dtypes) {
    CHECK(outcome({Op::scatter_value, zeros(dtype, {3}), 0, tensor(u8, {1}), scalar(dtype, 0xFF)}) == "0 255 0");
    check_each(reduces, "unsupported", [&](Call& call) { call = valid_call(call.op, dtype); });
    check_each(takes_value, "unsupported", [&](Call& call) { call.self.dtype = dtype; });
    check_each(takes_value, "unsupported", [&](Call& call) { call.src.dtype = dtype; });
  }
  CHECK(outcome({.op = Op::copy, .self = zeros(DType::float8_e4m3fn, {2}), .src = zeros(DType::float8_e4m3, {2})}) ==
        "dtype_mismatch");
}

TEST_CASE("an unsigned index is never negative") {
  for (const DType dtype : {u8, DType::uint16, DType::uint32, u64}) {
    check_each(takes_index, "index_out_of_range", [&](Call& call) {
      call.index = zeros(dtype, call.index.shape);
      store_integer(dtype, call.index.data, -1);
    });
  }
  const Call call{Op::index_fill, zeros(f32, {4}), 0, tensor(u64, {0, UINT64_MAX}), scalar(f32, 1)};
  CHECK(run(call).message() ==
        std::string("index_fill: index[1] = 18446744073709551615 is out of range for dim 0 of size 4"));
}

TEST_CASE("shapes must match") {
  const auto has_src = [](Op op) { return takes_src(op) && !gathers(op); };
  check_each(has_src, "shape_mismatch", [](Call& call) { --call.src.shape[0]; });
  const auto has_shaped_src = [](Op op) { return takes_src(op) && op != Op::masked_scatter; };
  check_each(has_shaped_src, "shape_mismatch", [](Call& call) { --call.src.shape[1]; });
  check_each(has_shaped_src, "shape_mismatch", [](Call& call) { call.src = zeros(f32, {15}); });
  check_each(takes_index, "shape_mismatch", [](Call& call) { call.index = zeros(i64, {5, 1, 1}); });
  check_each(takes_elements, "shape_mismatch", [](Call& call) { call.index = zeros(i64, {5}); });
  check_each(takes_elements, "shape_mismatch",
             [](Call& call) { call.self.shape[1] = call.arg.shape.empty() ? 2 : call.arg.shape[1] = 2; });
  check_each(gathers, "shape_mismatch", [](Call& call) { --call.self.shape[0]; });
  check_each(takes_tuples, "shape_mismatch", [](Call& call) { call.index = zeros(i64, {5, 3}); });

  // Unlike the element-wise operators, these take no src with room to spare, and no empty index as an excuse.
  const auto is_exact = [](Op op) { return takes_src(op) && takes_index(op) && !takes_elements(op); };
  check_each(is_exact, "shape_mismatch", [](Call& call) { call.src = zeros(f32, {5, 4}); });
  check_each(is_exact, "shape_mismatch", [](Call& call) { call.index.shape[0] = 0; });
}

TEST_CASE("an empty index does not excuse a bad dim, dtype or value") {
  const Tensor self = zeros(i8, {3});
  CHECK(outcome({Op::scatter, self, 1, zeros(i64, {0}), self}) == "invalid_argument");
  CHECK(outcome({Op::scatter, self, 0, zeros(i64, {0}), zeros(u8, {3})}) == "dtype_mismatch");
  CHECK(outcome({Op::index_fill, self, 0, zeros(f32, {0}), scalar(i8, 1)}) == "dtype_mismatch");
  CHECK(outcome({Op::scatter_value, self, 0, zeros(i64, {0}), scalar(i32, 200)}) == "value_out_of_range");
}

TEST_CASE("a bad index is refused though it comes last, or self is empty") {
  for (const std::int64_t bad : Shape{4, -5, INT64_MAX, INT64_MIN}) {
    check_each(takes_index, "index_out_of_range",
               [&](Call& call) { store(i64, call.index.data + call.index.footprint() - 8, bad); });
  }
  CHECK(outcome({Op::scatter, zeros(f32, {2, 0}), 1, zeros(i64, {2, 1}), zeros(f32, {2, 1})}) == "index_out_of_range");
  CHECK(outcome({Op::index_fill, zeros(f32, {0, 2}), 1, tensor(i32, {2}), scalar(f32, 1)}) == "index_out_of_range");
  CHECK(outcome({Op::index_select, zeros(f32, {0, 1}), 1, tensor(i32, {2}), zeros(f32, {0, 2})}) ==
        "index_out_of_range");
}

TEST_CASE("the message names the first bad index in row-major order, on any threads and in any layout") {
  TestExecutor executor(TestExecutor::Kind::shuffled, 8);
  for (const Shape& strides : {Shape{40, 1}, Shape{1, 3000}}) {
    const Tensor index = zeros(i32, {120000}).as_strided({3000, 40}, strides);
    store(i32, index.at({1700, 31}), 61);
    store(i32, index.at({1701, 0}), 62);
    store(i32, index.at({2999, 5}), 63);
    const Call call{Op::scatter_reduce, zeros(f32, {9, 40}), 0, index, zeros(f32, {1, 1}).broadcast_to(index.shape)};
    for (const Host& host : {Host{.max_threads = 1}, Host{.executor = executor.get()}}) {
      CHECK(run(call, host).message() ==
            std::string("scatter_reduce: index[1700, 31] = 61 is out of range for dim 0 of size 9"));
    }
  }
}

TEST_CASE("a self that may overlap itself is refused, except by fill") {
  for (const Shape& strides : {Shape{0, 1}, Shape{3, 0}, Shape{1, 1}, Shape{2, 1}, Shape{2, 3}}) {
    check_each([](Op op) { return op != Op::fill; }, "overlap", [&](Call& call) { call.self.strides = strides; });
  }
}

TEST_CASE("arg is int64, shaped like self and apart from it, and takes only amax or amin") {
  const auto check = [](const char* expected, const std::function<void(Call&)>& change) {
    check_each([](Op op) { return op == Op::scatter_arg_reduce; }, expected, change);
  };
  check("dtype_mismatch", [](Call& call) { call.arg = zeros(i32, {4, 3}); });
  check("shape_mismatch", [](Call& call) { call.arg = zeros(i64, {3, 4}); });
  check("overlap", [](Call& call) { call.arg.strides[0] = 0; });
  check("overlap", [](Call& call) {
    call.self = call.self.placed_in(call.arg.memory, call.arg.data - call.arg.memory.block.get() + 44);
  });
  for (const Reduce reduce : {Reduce::sum, Reduce::prod, Reduce::mean}) {
    check("unsupported", [&](Call& call) { call.reduce = reduce; });
  }
}

}  // namespace
}  // namespace tk::test

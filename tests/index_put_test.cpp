// index_put, index_put_reduce and index_get: worked examples, and what they refuse.
#include <array>
#include <string>
#include <vector>

#include <tk/c_api.h>
#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"

namespace tk::test {
namespace {

Call listed(Op op, const Tensor& self, std::int64_t dim, const std::vector<Tensor>& indices, const Tensor& src) {
  return {.op = op,
          .self = self,
          .dim = dim,
          .index = indices[0],
          .src = src,
          .more_indices = {indices.begin() + 1, indices.end()}};
}

TEST_CASE("index_put and index_put_reduce") {
  const std::vector indices = {tensor(u8, {1, 0, 1}), tensor(i64, {0, -1, 0})};
  Call call = listed(Op::index_put, two_by_three(), 0, indices, tensor(f32, {10, 20, 30}));
  CHECK(outcome(call) == "1 2 20 30 5 6");
  call.op = Op::index_put_reduce;
  CHECK(outcome(call) == "1 2 23 44 5 6");
  call.reduce = Reduce::mean;
  call.include_self = false;
  CHECK(outcome(call) == "1 2 20 20 5 6");
  call.policy = IndexPolicy::drop;
  CHECK(outcome(call) == "1 2 3 20 5 6");
}

TEST_CASE("the shape of the indices stands in place of the axes that they index") {
  const Tensor cube = tensor(i32, {2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
  const std::vector diagonal = {tensor(i32, {0, 1}), tensor(i32, {0, 1})};
  CHECK(outcome(listed(Op::index_get, tensor(i32, {2, 2}, {0}), 0, diagonal, cube)) == "1 2 7 8");
  CHECK(outcome(listed(Op::index_get, tensor(i32, {2, 2}, {0}), -2, diagonal, cube)) == "1 4 5 8");

  // NumPy's x[rows[:, None], columns].
  const std::vector grid = {tensor(i32, {2, 1}, {1, 0}).broadcast_to({2, 2}),
                            tensor(i32, {1, 2}, {2, 0}).broadcast_to({2, 2})};
  CHECK(outcome(listed(Op::index_get, tensor(f32, {2, 2}, {0}), 0, grid, two_by_three())) == "6 4 3 1");

  // An index of rank 0 stands for no axis, or for one of size 1.
  for (const Shape& shape : {Shape{3}, Shape{1, 3}}) {
    CHECK(outcome(listed(Op::index_get, tensor(f32, shape, {0}), 0, {scalar(i64, 1)}, two_by_three())) == "4 5 6");
  }
  CHECK(infer::index_get({f32, {2, 3}}, 0, {{i64, {}}}).shape == Dims{3});
  CHECK(infer::index_get({f32, {9, 2, 3, 8}}, 1, {{i64, {unknown_extent, 5}}, {u8, {4, unknown_extent}}}).shape ==
        Dims{9, 4, 5, 8});
}

TEST_CASE("indices are a braced list or a range") {
  std::array<float, 4> cells = {};
  const std::array rows = {0, 1, 0};
  const std::array<std::uint8_t, 3> columns = {1, 1, 1};
  const float one = 1;
  const TensorView self(cells.data(), {2, 2});
  const ConstTensorView ones(&one, {3}, {0});
  CHECK(index_put_reduce(self, 0, {{rows.data(), {3}}, {columns.data(), {3}}}, ones, Reduce::sum, true).ok());
  const std::vector<ConstTensorView> swapped = {{columns.data(), {3}}, {rows.data(), {3}}};
  CHECK(index_put_reduce(self, 0, swapped, ones, Reduce::sum, true).ok());
  CHECK(cells == std::array<float, 4>{0, 2, 2, 2});
}

TEST_CASE("each coordinate is checked against its own axis, and the message names the first bad tuple") {
  for (const Op op : {Op::index_put, Op::index_put_reduce, Op::index_get}) {
    const Tensor moved = tensor(f32, {2, 2}, {0});
    const std::vector indices = {tensor(i32, {2, 2}, {0, 0, 0, 2}), tensor(i8, {2, 2}, {2, 0, 3, 0})};
    const Call call =
        gathers(op) ? listed(op, moved, 0, indices, two_by_three()) : listed(op, two_by_three(), 0, indices, moved);
    CHECK(outcome(call) == "index_out_of_range");
    CHECK(run(call).message() ==
          name_of(op) + std::string(": indices[1][1, 0] = 3 is out of range for dim 1 of size 3"));
  }
}

TEST_CASE("indices have one shape, and an axis each") {
  const Tensor pair = tensor(i32, {0, 1});
  const auto put = [](std::int64_t dim, const std::vector<Tensor>& indices) {
    const Call call = listed(Op::index_put, two_by_three(), dim, indices, tensor(f32, {7, 8}));
    return outcome(call) + ", " + run(call).message();
  };
  CHECK(put(0, {pair, tensor(i32, {0})}) == "shape_mismatch, index_put: indices[1] must have the shape [2], not [1]");
  CHECK(put(1, {pair, pair}) ==
        "shape_mismatch, index_put: indices has 2 tensors from dim 1 of self, which has rank 2");
  CHECK(put(0, {pair}) == "shape_mismatch, index_put: values must have the shape [2, 3], not [2]");
  CHECK(put(0, {pair, tensor(f32, {0, 1})}).starts_with("dtype_mismatch, index_put: indices[1] "));
  CHECK(put(0, std::vector(17, pair)).starts_with("shape_mismatch, index_put: indices has 17 tensors"));

  const Tensor self = two_by_three();
  const DLTensor c_self = to_dlpack(self);
  const DLTensor c_pair = to_dlpack(pair);
  CHECK(tk_index_put(&c_self, 0, nullptr, 1, &c_self, nullptr) == TK_INVALID_ARGUMENT);
  for (const std::int32_t count : {0, -1})
    CHECK(tk_index_get(&c_self, &c_self, 0, &c_pair, count, nullptr) == TK_INVALID_ARGUMENT);
}

}  // namespace
}  // namespace tk::test

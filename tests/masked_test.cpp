// masked_fill and masked_scatter: worked examples, and what they refuse.
#include <string>

#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"

namespace tk::test {
namespace {

Tensor mask_of(const Shape& shape, Numbers marks) { return tensor(DType::boolean, shape, marks); }

Call masked(Op op, const Tensor& self, const Tensor& mask, const Tensor& src) {
  return {.op = op, .self = self, .src = src, .mask = mask};
}

TEST_CASE("masked_fill") {
  const auto zeroed = [](const Tensor& mask) {
    return outcome(masked(Op::masked_fill, two_by_three(), mask, scalar(i32, 0)));
  };
  CHECK(zeroed(mask_of({2, 3}, {1, 0, 0, 0, 1, 1})) == "0 2 3 4 0 0");
  CHECK(zeroed(mask_of({1, 3}, {0, 1, 0}).broadcast_to({2, 3})) == "1 0 3 4 0 6");
  CHECK(zeroed(mask_of({2, 1}, {0, 1}).broadcast_to({2, 3})) == "1 2 3 0 0 0");

  const Tensor flags = mask_of({4}, {1, 1, 0, 1});
  CHECK(outcome(masked(Op::masked_fill, flags, flags, scalar(i32, 0))) == "0 0 0 0");
  CHECK(outcome(masked(Op::masked_fill, flags, flags.as_strided({4}, {-1}, 3), scalar(i32, 0))) == "0 1 0 0");
}

TEST_CASE("masked_scatter takes both tensors in row-major order, whatever their strides") {
  const Tensor mask = mask_of({2, 3}, {1, 0, 1, 0, 1, 0});
  const Tensor src = tensor(f32, {2, 2}, {10, 20, 30, 40});
  CHECK(outcome(masked(Op::masked_scatter, two_by_three(), mask, src)) == "10 2 20 4 30 6");
  CHECK(outcome(masked(Op::masked_scatter, two_by_three(), mask, src.as_strided({2, 2}, {1, 2}))) == "10 2 30 4 20 6");
  CHECK(outcome(masked(Op::masked_scatter, two_by_three().as_strided({2, 3}, {1, 2}), mask, src)) == "10 3 20 2 30 6");

  const Tensor self = two_by_three();
  CHECK(outcome(masked(Op::masked_scatter, self, mask, self)) == "1 2 2 4 3 6");
  CHECK(outcome(masked(Op::masked_scatter, self, mask_of({2, 3}, {0}), tensor(f32, {0}, {0}))) == "1 2 3 4 5 6");
}

TEST_CASE("a mask is bool, and has the shape of self") {
  for (const Op op : {Op::masked_fill, Op::masked_scatter}) {
    const auto with = [&](const Tensor& mask) { return masked(op, two_by_three(), mask, scalar(f32, 1)); };
    CHECK(outcome(with(tensor(u8, {2, 3}, {0}))) == "dtype_mismatch");
    CHECK(outcome(with(mask_of({6}, {0}))) == "shape_mismatch");
    CHECK(outcome(with(mask_of({1, 3}, {0}))) == "shape_mismatch");
    CHECK(run(with(mask_of({3, 2}, {0}))).message() ==
          name_of(op) + std::string(": mask must have the shape [2, 3], not [3, 2]"));
  }
}

TEST_CASE("a src that is one element short is refused, and nothing is written on any thread") {
  const Trial trial(masked(Op::masked_scatter, tensor(f32, {600, 1000}, {1}), mask_of({600, 1000}, {0, 1, 1}),
                           tensor(f32, {399'999}, {2})));
  TestExecutor executor(TestExecutor::Kind::shuffled, 5);
  const Status status = run(trial.call(), {.executor = executor.get()});
  CHECK(status.code() == StatusCode::shape_mismatch);
  CHECK(status.message() == std::string("masked_scatter: mask marks 400000 elements, and src has 399999"));
  CHECK(trial.judge(status) == "");
}

TEST_CASE("masks of every density, over lines of many vectors") {
  Random random(1);
  for (const Op op : {Op::masked_fill, Op::masked_scatter}) {
    for (const DType dtype : {u8, bf16, f32, i64, DType::complex128}) {
      for (const Pattern pattern :
           {Pattern::uniform, Pattern::skewed, Pattern::skewed, Pattern::sorted, Pattern::single}) {
        const Call call =
            make_call({.op = op, .dtype = dtype, .shape = {700 + random.below(64)}, .pattern = pattern}, random);
        CHECK(faults_beside_guard_pages(call) == "");
      }
    }
  }
}

}  // namespace
}  // namespace tk::test

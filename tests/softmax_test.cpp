// plan_softmax: worked examples, what it refuses, and the accuracy of its exp and log. The reference takes those one
// number at a time, so each call that agrees with it also shows that this instruction set's vectors give the same bits.
#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include <tk/c_api.h>
#include <tk/tk.hpp>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"
#include "support/hosts.hpp"
#include "support/reference.hpp"

namespace tk::test {
namespace {

/// Four destinations, which get the updates 0 and 2, none, 1 and 4, and 5. Update 3 is dropped.
Call softmax_of(const Tensor& scores) {
  return {.op = Op::plan_softmax,
          .self = tensor(scores.dtype, {6}, {7}),
          .index = tensor(i32, {0, 2, 0, -1, 2, 3}),
          .src = scores,
          .policy = IndexPolicy::drop,
          .plan_size = 4,
          .logsumexp = tensor(scores.dtype, {4}, {7})};
}

/// In units of the last place of `exact`, which are no smaller than the least denormal.
template <class Real>
long double ulps(Real found, long double exact) {
  using Limits = std::numeric_limits<Real>;
  const int exponent = exact == 0 ? Limits::min_exponent : std::max(std::ilogb(exact) + 1, Limits::min_exponent);
  return std::fabs(found - exact) / std::ldexp(1.0L, exponent - Limits::digits);
}

template <class Real>
void check_accuracy(double lowest) {
  Random random(1);
  long double exp_error = 0;
  long double log_error = 0;
  for (std::uint64_t n = 0; n < random_cases(40'000); ++n) {
    const auto x = static_cast<Real>(lowest * std::ldexp(random.unit(), -random.pick({0, 0, 5, 9, 30})));
    exp_error = std::max(exp_error, ulps(reference::exp(x), std::exp(static_cast<long double>(x))));
    const auto sum = static_cast<Real>(1 + std::ldexp(random.unit(), random.pick({-20, -5, 0, 0, 2, 10, 62})));
    log_error = std::max(log_error, ulps(reference::log(sum), std::log(static_cast<long double>(sum))));
  }
  CHECK(exp_error <= 2);
  CHECK(log_error <= 2);
  CHECK(reference::exp(Real{0}) == 1);
  CHECK(reference::exp(-std::numeric_limits<Real>::max()) == 0);
  CHECK(reference::log(Real{1}) == 0);
}

TEST_CASE("exp and log are within 2 ulp, down through the denormals") {
  check_accuracy<float>(-110);
  check_accuracy<double>(-750);
}

TEST_CASE("exp has the same bits in vectors, over all of its range") {
  for (const DType dtype : {f32, f64}) {
    const Call call =
        make_call({.op = Op::plan_softmax, .dtype = dtype, .shape = {1, 509}, .count = 2, .with_logsumexp = true});
    for (std::int64_t c = 0; c < 509; ++c)
      store_real(dtype, call.src.at({1, c}), static_cast<double>(c) * (dtype == f32 ? -0.21 : -1.48));
    CHECK(Trial(call).faults() == "");
  }
}

TEST_CASE("a softmax is taken within each group, from its own maximum") {
  for (const DType dtype : {f16, bf16, f32, f64}) {
    const std::string text = outcome(softmax_of(tensor(dtype, {1024, -2048, 1024, 5, 8, -3})));
    CHECK(text.starts_with("0.5 0 0.5 0 1 1 logsumexp 102"));
    CHECK(text.ends_with(" -inf 8 -3"));
  }
  const Call call = softmax_of(tensor(f64, {0, 0, std::log(3.0), 0, 0, 0}));
  REQUIRE(run(call).ok());
  CHECK(std::fabs(load_real(f64, call.self.at({2})) - 0.75) < 1e-15);
  CHECK(std::fabs(load_real(f64, call.logsumexp->at({0})) - std::log(4.0)) < 1e-15);
}

TEST_CASE("a NaN spoils its group alone, and so does an infinite maximum") {
  CHECK(outcome(softmax_of(tensor(f32, {not_a_number, -infinity, -infinity, not_a_number, 2, -infinity}))) ==
        "nan 0 nan 0 1 nan logsumexp nan -inf 2 -inf");
  CHECK(outcome(softmax_of(tensor(f32, {infinity, 1, 1, 1, not_a_number, 1}))) ==
        "nan nan nan 0 nan 1 logsumexp inf -inf nan 1");
}

TEST_CASE("a softmax in place takes no scratch") {
  Call call = make_call(
      {.op = Op::plan_softmax, .shape = {50, 4}, .count = 3000, .pattern = Pattern::skewed, .with_logsumexp = true});
  call.src = call.self;
  TestAllocator allocator;
  CHECK(Trial(call).faults({.allocator = allocator.get(), .plan_apart = true}) == "");
  CHECK(allocator.requests() == 0);
}

TEST_CASE("a softmax takes floating point, with one slice per update whatever the sources") {
  Call call = softmax_of(tensor(f32, {6}, {0}));
  call.logsumexp.reset();
  call.sources = tensor(i32, {9, 9, -1, 9, 9, 9});
  CHECK(outcome(call) == "1 0.5 0 0 0.5 1");
  call.self = call.src = tensor(f32, {10}, {0});
  CHECK(run(call).message() ==
        std::string("plan_softmax: src has 10 slices along dim 0, and the plan's updates need 6"));
  CHECK(outcome(softmax_of(tensor(i32, {6}, {0}))) == "unsupported");

  call = softmax_of(tensor(f32, {6}, {0}));
  call.logsumexp = tensor(f32, {6}, {0});
  CHECK(outcome(call) == "shape_mismatch");
  call.logsumexp = tensor(f64, {4}, {0});
  CHECK(outcome(call) == "dtype_mismatch");
  call.logsumexp = call.self.as_strided({4}, {1});
  CHECK(outcome(call) == "overlap");
}

TEST_CASE("in C a softmax may have no output at all") {
  const Call call = softmax_of(tensor(f32, {6}, {0}));
  const DLTensor index = to_dlpack(call.index);
  const DLTensor src = to_dlpack(call.src);
  tk_plan* plan = nullptr;
  REQUIRE(tk_plan_create(&plan, &index, 4, nullptr, nullptr) == TK_OK);
  CHECK(tk_plan_softmax(plan, nullptr, nullptr, 0, &src, nullptr) == TK_OK);
  CHECK(tk_plan_softmax(plan, nullptr, nullptr, 0, nullptr, nullptr) == TK_INVALID_ARGUMENT);
  tk_plan_destroy(plan);
}

}  // namespace
}  // namespace tk::test

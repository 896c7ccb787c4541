// The policies that refuse no index: clamp, modulo and wrap_or_drop.
#include <cstdint>
#include <string>

#include "support/catch.hpp"
#include "support/checks.hpp"
#include "support/generate.hpp"

namespace tk::test::policies {
namespace {

std::string picked(IndexPolicy policy, const Tensor& index) {
  return outcome({.op = Op::index_select,
                  .self = tensor(f32, index.shape, {-1}),
                  .index = index,
                  .src = tensor(f32, {0, 1, 2}),
                  .policy = policy});
}

TEST_CASE("each policy has its own place for an index that is out of range") {
  const Tensor index = tensor(i64, {-4, -3, -1, 2, 3, 7, INT64_MIN, INT64_MAX});
  CHECK(picked(IndexPolicy::clamp, index) == "0 0 0 2 2 2 0 2");
  CHECK(picked(IndexPolicy::modulo, index) == "2 0 2 2 0 1 1 1");
  CHECK(picked(IndexPolicy::wrap_or_drop, index) == "-1 0 2 2 -1 -1 -1 -1");
}

TEST_CASE("a uint64 index is never negative, under any of them") {
  const Tensor index = tensor(u64, {UINT64_MAX, UINT64_C(1) << 63, std::uint64_t{1}});
  CHECK(picked(IndexPolicy::clamp, index) == "2 2 1");
  CHECK(picked(IndexPolicy::modulo, index) == "0 2 1");
  CHECK(picked(IndexPolicy::wrap_or_drop, index) == "-1 -1 1");
}

TEST_CASE("on an empty axis clamp and modulo refuse any index, and wrap_or_drop skips it") {
  for (const Op op : {Op::index_fill, Op::index_copy, Op::scatter, Op::scatter_nd, Op::index_put, Op::plan_reduce}) {
    for (const IndexPolicy policy : {IndexPolicy::clamp, IndexPolicy::modulo, IndexPolicy::wrap_or_drop}) {
      CAPTURE(name_of(op), policy);
      Call call = make_call({.op = op, .shape = {1}, .count = 2, .policy = policy});
      call.self = tensor(f32, {0}, {0});
      call.plan_size = 0;
      CHECK(outcome(call) == (policy == IndexPolicy::wrap_or_drop ? "" : "index_out_of_range"));
    }
  }
}

}  // namespace
}  // namespace tk::test::policies

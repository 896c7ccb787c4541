// TK_TRACE is read once, so CTest runs this case with each setting, and matches what it prints.
#include "support/catch.hpp"
#include "support/generate.hpp"

namespace tk::test {
namespace {

TEST_CASE("each call prints one line of the trace", "[trace]") {
  CHECK(run(make_call({.op = Op::fill, .shape = {3}})).ok());
  CHECK(run(make_call({.op = Op::copy, .shape = {3, 4}})).ok());
  CHECK(run(make_call({.op = Op::index_select, .shape = {3, 5}, .count = 2})).ok());

  // Copying an input and clearing `arg` are parts of a call, and get no line of their own.
  Call aliased = make_call({.shape = {20000}, .count = 20000});
  aliased.src = aliased.self;
  CHECK(run(aliased).ok());
  CHECK(run(make_call({.op = Op::scatter_arg_reduce, .shape = {9}, .count = 20, .reduce = Reduce::amax})).ok());

  // Each of these makes its plan first.
  CHECK(run(make_call({.op = Op::plan_aggregate, .shape = {9, 2}, .count = 2})).ok());
  CHECK(run(make_call({.op = Op::plan_dot, .shape = {9, 2}, .count = 20, .from_offsets = true})).ok());
  CHECK(run(make_call({.op = Op::plan_softmax, .shape = {9}, .count = 20})).ok());
}

}  // namespace
}  // namespace tk::test

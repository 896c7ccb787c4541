// From checked arguments to the problem that the planner takes, and from its outcome back to a status.
#pragma once

#include <tk/options.hpp>
#include <tk/reduce.hpp>

#include "ops/checks.hpp"
#include "ops/operands.hpp"
#include "ops/value.hpp"
#include "passes/problem.hpp"

namespace tk::ops {

/// One call of an indexed operator, whose updates have a `shape` and run along its `axis`. The operator names each
/// tensor, output first, and then runs it. An input that lies in an output's memory is copied as it is named.
class Call {
 public:
  Call(const Checks& check, const Options& options, const Dims& shape, int axis);

  /// For a scatter, whose keys point into the output.
  void set_self(const Tensor& self);
  /// For a gather, whose keys point into the input.
  void set_gather(const Tensor& out, const Tensor& input);
  /// The positions of the winners, all of which are cleared.
  void set_arg(const Tensor& arg);
  /// An index with the shape of the updates.
  void set_index(const Tensor& index);
  /// An index of rank 0 or 1, for whole slices.
  void set_slice_index(const Tensor& index);
  /// An input that goes with the updates. It has so many `slices` along the axis.
  void set_input(op::Operand operand, const Tensor& tensor, int64_t slices);
  void set_src(const Tensor& src) { set_input(op::values, src, problem_.count()); }
  void set_value(const Value& value);
  /// Without it, the last update wins.
  void set_reduction(DType dtype, Reduce reduce, bool include_self);

  /// Returns whether it succeeded, and sets the status if not.
  bool run();

  /// For operators that describe more by themselves: the problem so far, with all axes but the updates' in `outer`.
  passes::Problem& problem() { return problem_; }
  runtime::Context& context() { return context_; }
  /// Returns whether it is `done`, and sets the status if not.
  bool report(runtime::Outcome outcome);

 private:
  /// `along` is the problem's axis that stands for the tensor's own axis.
  void bind(op::Operand operand, const Tensor& tensor, passes::Axis& along);
  void describe_index(const Tensor& index);
  void keep_apart(op::Operand operand, const Tensor& tensor, passes::Axis& along, int64_t slices);
  void copy_input(op::Operand operand, int64_t element_bytes, passes::Axis& along, int64_t slices);

  const Checks& check_;
  const Options& options_;
  int axis_;
  bool no_updates_ = false;
  bool out_of_memory_ = false;
  Span output_span_;
  Span arg_span_;
  const Tensor* index_ = nullptr;
  Value constant_;
  passes::Problem problem_;
  passes::Axes whole_arg_;
  runtime::Context context_;
};

}  // namespace tk::ops

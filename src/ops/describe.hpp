// From checked arguments to the engine's description of the work, and from its outcome back to a status.
#pragma once

#include <tk/options.hpp>
#include <tk/reduce.hpp>

#include "ops/checks.hpp"
#include "ops/value.hpp"
#include "schedule/work.hpp"

namespace tk::ops {

/// One call of an indexed operator, whose updates have a `shape` and run along its `axis`. The operator names each
/// tensor, output first, and then runs it.
class Call {
 public:
  Call(const Checks& check, const Options& options, const Dims& shape, int axis);

  void set_output(const Tensor& self);
  /// The positions of the winners, all of which are cleared.
  void set_arg(const Tensor& arg);
  /// How to read `index`, and no more.
  void set_policy(const Tensor& index);
  /// An index with the shape of the updates.
  void set_index(const Tensor& index, int64_t size);
  /// An index of rank 0 or 1, for whole slices.
  void set_slice_index(const Tensor& index, int64_t size);
  /// Only the first `slices` along the axis are read, if that is not the number of updates.
  void set_src(const Tensor& src, int64_t slices);
  void set_src(const Tensor& src) { set_src(src, work_.along.extent); }
  /// Copies slices `positions` of `src` to scratch, one for each update, and reads those.
  void set_picked_src(const Tensor& src, const kernels::Keys& positions);
  void set_value(const Value& value) { work_.src = value.bytes; }
  /// Without it, the last update wins.
  void set_reduction(DType dtype, Reduce reduce, bool include_self);

  void scatter();
  void gather();

  /// For operators that go on by themselves: the work as described so far, and what it runs on.
  schedule::Work& work() { return work_; }
  schedule::Context& context() { return context_; }
  /// False, with the status set, if scratch has been refused.
  bool has_memory() {
    return report(context_.scratch.failed() ? schedule::Outcome::out_of_memory : schedule::Outcome::done);
  }
  /// False if the call is over: it has failed, or has nothing to write.
  bool has_work();
  /// Returns whether it is `done`, and sets the status if not.
  bool report(schedule::Outcome outcome);

 private:
  void bind(schedule::Operand operand, const Tensor& tensor);
  void describe_index(const Tensor& index, int64_t size);
  const std::byte* apart_from_output(schedule::Operand operand, const Tensor& tensor, int64_t slices);
  const std::byte* snapshot_of(schedule::Operand operand, const Tensor& tensor, int64_t slices);

  const Checks& check_;
  const Options& options_;
  int axis_;
  bool no_updates_ = false;
  Span self_span_;
  Span arg_span_;
  const Tensor* index_ = nullptr;
  schedule::Work work_;
  schedule::Axes whole_arg_;
  schedule::Context context_;
};

/// The axes of `dst`, with its strides as `self` and, unless it is null, those of `src` as `src`.
schedule::Axes axes_of(const Tensor& dst, const Tensor* src = nullptr);

/// Copies what `operand` strides through over `axes` into scratch, a broadcast element once, and points the strides at
/// the copy. Null if there is no memory.
const std::byte* snapshot(const std::byte* data, int64_t element_bytes, schedule::Axes& axes, schedule::Operand operand,
                          schedule::Context& context);

/// Always false.
bool fail_for_memory(const Checks& check, int64_t bytes);

/// An output's data. The public signature has taken it as a TensorView.
inline std::byte* writable(const Tensor& tensor) { return const_cast<std::byte*>(tensor.data()); }

}  // namespace tk::ops

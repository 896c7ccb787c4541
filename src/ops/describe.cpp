#include "ops/describe.hpp"

#include <cinttypes>

#include "dispatch/dispatch.hpp"
#include "ops/stray_index.hpp"
#include "schedule/copy.hpp"
#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"

namespace tk::ops {

using schedule::Axes;
using schedule::Axis;
using schedule::Operand;
using schedule::Outcome;

Call::Call(const Checks& check, const Options& options, const Dims& shape, int axis)
    : check_(check), options_(options), axis_(axis), context_(options) {
  for (int other = 0; other < shape.size(); ++other) {
    no_updates_ = no_updates_ || shape[other] == 0;
    if (other == axis) {
      work_.along.extent = shape[other];
    } else {
      work_.planes.push_back({shape[other], 0, 0, 0, 0});
    }
  }
}

inline void Call::bind(Operand operand, const Tensor& tensor) {
  work_.along.*operand = tensor.stride(axis_);
  for (int other = 0; Axis & plane : work_.planes) {
    other += static_cast<int>(other == axis_);
    plane.*operand = tensor.stride(other++);
  }
}

void Call::set_output(const Tensor& self) {
  self_span_ = self.span;
  work_.self = writable(self);
  work_.element_bytes = self.element_bytes;
  bind(&Axis::self, self);
}

void Call::set_arg(const Tensor& arg) {
  arg_span_ = arg.span;
  work_.arg = writable(arg);
  bind(&Axis::arg, arg);
  if (arg.empty()) return;
  whole_arg_ = axes_of(arg);
  work_.whole_arg = &whole_arg_;
}

void Call::set_policy(const Tensor& index) {
  work_.wide_index = index.dtype == DType::int64;
  work_.wraps = options_.index_policy == IndexPolicy::wrap;
  work_.needs_check = work_.wraps || options_.index_policy == IndexPolicy::strict;
}

void Call::describe_index(const Tensor& index, int64_t size) {
  set_policy(index);
  index_ = &index;
  work_.size = size;
  work_.index = apart_from_output(&Axis::index, index, work_.along.extent);
}

void Call::set_index(const Tensor& index, int64_t size) {
  bind(&Axis::index, index);
  describe_index(index, size);
}

void Call::set_slice_index(const Tensor& index, int64_t size) {
  work_.along.index = index.stride(0);
  describe_index(index, size);
}

void Call::set_src(const Tensor& src, int64_t slices) {
  bind(&Axis::src, src);
  work_.src = apart_from_output(&Axis::src, src, slices);
}

void Call::set_picked_src(const Tensor& src, const kernels::Keys& positions) {
  bind(&Axis::src, src);
  schedule::Work pick = work_;
  int64_t bytes = src.element_bytes;
  const auto pack = [&](Axis& picked, Axis& read) {
    picked.self = read.src = bytes;
    bytes *= picked.extent;
  };
  for (int plane = work_.planes.size() - 1; plane >= 0; --plane)
    pack(pick.planes.begin()[plane], work_.planes.begin()[plane]);
  pack(pick.along, work_.along);
  work_.src = pick.self = context_.scratch.take(bytes);
  pick.src = src.data();
  pick.index = positions.data;
  pick.along.index = positions.row;
  pick.wide_index = positions.wide;
  pick.size = positions.size;
  if (pick.self != nullptr && bytes != 0) report(schedule::gather(pick, context_));
}

void Call::set_reduction(DType dtype, Reduce reduce, bool include_self) {
  work_.kernel = dispatch::reducer(dtype, reduce, work_.whole_arg != nullptr);
  work_.rule = {include_self, options_.mean_rounding == MeanRounding::trunc};
  if (const int64_t part = work_.kernel->element_bytes; part != work_.element_bytes) {
    work_.planes.push_back({work_.element_bytes / part, part, 0, part, 0});  // the components of complex numbers
    work_.element_bytes = part;
  }
}

inline const std::byte* Call::apart_from_output(Operand operand, const Tensor& tensor, int64_t slices) {
  const bool aliases = tensor.span.meets(self_span_) || tensor.span.meets(arg_span_);
  return aliases && !no_updates_ ? snapshot_of(operand, tensor, slices) : tensor.data();
}

const std::byte* Call::snapshot_of(Operand operand, const Tensor& tensor, int64_t slices) {
  // The axis goes where it is in the tensor, so that a row-major tensor has a row-major snapshot.
  Axes axes;
  const Axis* const split = work_.planes.begin() + std::min(axis_, work_.planes.size());
  std::for_each<const Axis*>(work_.planes.begin(), split, [&](const Axis& axis) { axes.push_back(axis); });
  Axis* const along = axes.end();
  axes.push_back(work_.along);
  along->extent = slices;
  std::for_each<const Axis*>(split, work_.planes.end(), [&](const Axis& axis) { axes.push_back(axis); });

  const std::byte* const copy = snapshot(tensor.data(), tensor.element_bytes, axes, operand, context_);
  work_.along.*operand = axes.take(along).*operand;
  work_.planes = axes;
  return copy;
}

bool Call::report(Outcome outcome) {
  if (outcome == Outcome::out_of_memory) return fail_for_memory(check_, context_.scratch.refused_bytes());
  if (outcome == Outcome::stray_index) return fail_for_stray(check_, *index_, work_.wraps, axis_, work_.size);
  return true;
}

bool Call::has_work() {
  if (!has_memory()) return false;
  if (!no_updates_ && work_.size != 0) return true;
  // Indices are checked as passed, even if they would write nothing.
  if (index_ == nullptr || index_->empty() || schedule::check_index(work_, context_.threads)) {
    schedule::clear_arg(work_, context_.threads);
    return false;
  }
  return report(Outcome::stray_index);
}

void Call::scatter() {
  if (!has_work()) return;
  if (work_.kernel == nullptr) {
    work_.kernel = dispatch::mover(work_.element_bytes).scatter;
    work_.rule.include_self = false;
  }
  report(schedule::scatter(work_, context_));
}

void Call::gather() {
  if (has_work()) report(schedule::gather(work_, context_));
}

Axes axes_of(const Tensor& dst, const Tensor* src) {
  Axes axes;
  for (int axis = 0; axis < dst.shape.size(); ++axis) {
    axes.push_back({dst.shape[axis], dst.stride(axis), 0, src != nullptr ? src->stride(axis) : 0, 0});
  }
  return axes;
}

const std::byte* snapshot(const std::byte* data, int64_t element_bytes, Axes& axes, Operand operand,
                          schedule::Context& context) {
  Axes distinct;
  int64_t bytes = element_bytes;
  for (Axis* axis = axes.end(); axis != axes.begin();) {
    int64_t& stride = (--axis)->*operand;
    if (stride == 0) continue;
    distinct.push_back({axis->extent, bytes, 0, stride, 0});
    stride = bytes;
    bytes *= axis->extent;
  }
  std::byte* const copy = context.scratch.take(bytes);
  if (copy != nullptr) schedule::copy(copy, data, element_bytes, distinct, context.threads);
  return copy;
}

bool fail_for_memory(const Checks& check, int64_t bytes) {
  return check.fail(StatusCode::out_of_memory, "%" PRId64 " bytes could not be allocated", bytes);
}

}  // namespace tk::ops

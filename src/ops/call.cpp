#include "ops/call.hpp"

#include "dispatch/dispatch.hpp"
#include "ops/out_of_range.hpp"
#include "planner/run.hpp"

namespace tk::ops {

using passes::Axes;
using passes::Axis;
using runtime::Outcome;

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the constant is set when there is one
Call::Call(const Checks& check, const Options& options, const Dims& shape, int axis)
    : check_(check), options_(options), axis_(axis), context_(options) {
  for (int other = 0; other < shape.size(); ++other) {
    no_updates_ = no_updates_ || shape[other] == 0;
    if (other == axis) {
      problem_.block.updates.extent = shape[other];
    } else {
      problem_.outer.push_back({shape[other], {}});
    }
  }
}

inline void Call::bind(op::Operand operand, const Tensor& tensor, Axis& along) {
  problem_.block.data[operand] = address_of(tensor);
  along.stride[operand] = tensor.stride(axis_);
  for (int other = 0; Axis & axis : problem_.outer) {
    other += static_cast<int>(other == axis_);
    axis.stride[operand] = tensor.stride(other++);
  }
}

inline void Call::keep_apart(op::Operand operand, const Tensor& tensor, Axis& along, int64_t slices) {
  if ((tensor.span.meets(output_span_) || tensor.span.meets(arg_span_)) && !no_updates_)
    copy_input(operand, tensor.element_bytes, along, slices);
}

void Call::copy_input(op::Operand operand, int64_t element_bytes, Axis& along, int64_t slices) {
  // The axis goes where it is in the tensor, so that a row-major tensor has a row-major copy.
  Axes axes;
  Axes& others = problem_.outer;
  const Axis* const split = others.begin() + std::min(axis_, others.size());
  std::for_each<const Axis*>(others.begin(), split, [&](const Axis& axis) { axes.push_back(axis); });
  Axis* const own = axes.end();
  axes.push_back(along);
  own->extent = slices;
  std::for_each<const Axis*>(split, others.end(), [&](const Axis& axis) { axes.push_back(axis); });

  std::byte*& data = problem_.block.data[operand];
  data = snapshot(data, element_bytes, axes, operand, context_);
  out_of_memory_ = out_of_memory_ || data == nullptr;
  along.stride[operand] = axes.take(own).stride[operand];
  others = axes;
}

void Call::set_self(const Tensor& self) {
  output_span_ = self.span;
  problem_.kernel = &dispatch::mover(self.element_bytes);
  problem_.block.destinations.extent = self.extent(axis_);
  bind(op::target, self, problem_.block.destinations);
}

void Call::set_gather(const Tensor& out, const Tensor& input) {
  output_span_ = out.span;
  problem_.kernel = &dispatch::mover(out.element_bytes, /*gathers=*/true);
  bind(op::values, out, problem_.block.updates);
  Axis& destinations = problem_.block.destinations;
  destinations.extent = input.extent(axis_);
  bind(op::target, input, destinations);
  keep_apart(op::target, input, destinations, destinations.extent);
}

void Call::set_arg(const Tensor& arg) {
  arg_span_ = arg.span;
  bind(op::arg, arg, problem_.block.destinations);
  whole_arg_ = axes_of(arg);
  problem_.whole_arg = &whole_arg_;
}

void Call::describe_index(const Tensor& index) {
  index_ = &index;
  const Keys keys = keys_of(index, problem_.size(), options_.index_policy);
  problem_.block.index_type = keys.type;
  problem_.block.wrap = keys.wrap;
  problem_.must_check = is_checked(options_.index_policy) && !always_in_range(index.dtype, problem_.size());
  keep_apart(op::index, index, problem_.block.updates, problem_.count());
}

void Call::set_index(const Tensor& index) {
  bind(op::index, index, problem_.block.updates);
  describe_index(index);
}

void Call::set_slice_index(const Tensor& index) {
  problem_.block.data[op::index] = address_of(index);
  problem_.block.updates.stride[op::index] = index.stride(0);
  describe_index(index);
}

void Call::set_input(op::Operand operand, const Tensor& tensor, int64_t slices) {
  bind(operand, tensor, problem_.block.updates);
  keep_apart(operand, tensor, problem_.block.updates, slices);
}

void Call::set_value(const Value& value) {
  const int64_t bytes = problem_.element_bytes();
  const int width = dispatch::width_number(bytes);
  dispatch::copy_kernels().copy_line[width](constant_.bytes, bytes, value.bytes, 0,
                                            int64_t{sizeof(constant_.bytes)} >> width);
  problem_.block.data[op::values] = constant_.bytes;
  problem_.has_constant = true;
}

bool Call::report(Outcome outcome) {
  if (outcome == Outcome::out_of_memory) return fail_for_memory(check_, context_.scratch.refused_bytes());
  if (outcome == Outcome::index_out_of_range)
    return fail_for_index(check_, *index_, options_.index_policy, axis_, problem_.size());
  return true;
}

bool Call::run() {
  if (out_of_memory_) return report(Outcome::out_of_memory);
  if (no_updates_ || problem_.size() == 0) {
    // Indices are checked as passed, even if they would write nothing.
    if (index_ == nullptr || index_->empty()) problem_.must_check = false;
    if (problem_.whole_arg != nullptr && whole_arg_.positions() == 0) problem_.whole_arg = nullptr;
    return report(planner::run_empty(problem_, context_));
  }
  if (!problem_.outer.empty()) passes::arrange(problem_);
  return report(planner::run(check_.op(), problem_, context_));
}

}  // namespace tk::ops

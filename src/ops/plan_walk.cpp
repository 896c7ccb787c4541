#include "ops/plan_walk.hpp"

#include <cinttypes>

#include "ops/operands.hpp"
#include "passes/copy.hpp"
#include "runtime/trace.hpp"

namespace tk::ops {
namespace {

using runtime::product;

/// A call with no more elements in its updates wakes no thread, however large its output.
constexpr int64_t most_serial_elements = 256;

}  // namespace

PlanWalk::PlanWalk(Run& run, const passes::Groups& groups, const Tensors& tensors, int axis, bool adds_up_last_axis)
    : run_(run), groups_(groups), tensors_(tensors), threads_(run.context.threads) {
  const Tensor& source = *tensors.by_source;
  const auto axis_at = [&](int number) {
    const auto stride = [&](const Tensor* tensor) {
      return tensor != nullptr && number < tensor->shape.size() ? tensor->strides[number] : 0;
    };
    passes::Axis made{source.extent(number), {}};
    made.stride[role::by_destination] = stride(tensors.by_destination);
    made.stride[role::by_source] = stride(tensors.by_source);
    made.stride[role::by_update] = stride(tensors.by_update);
    made.stride[role::arg] = stride(tensors.arg);
    return made;
  };
  passes::GroupOperands& operands = shared_.walk.operands;
  operands.by_destination.data = run.data[role::by_destination];
  operands.by_source.data = run.data[role::by_source];
  operands.by_update.data = run.data[role::by_update];
  operands.arg.data = run.data[role::arg];
  passes::set_strides(operands, &kernels::Strided::row, axis_at(axis));
  int rank = source.rank();
  if (adds_up_last_axis) {
    operands.depth = source.extent(--rank);
    passes::set_strides(operands, &kernels::Strided::depth, axis_at(rank));
  }
  for (int other = 0; other < rank; ++other) {
    if (other != axis) shared_.outer.push_back(axis_at(other));
  }
  shared_.walk.element_bytes = source.element_bytes;
  shared_.has_independent_updates = adds_up_last_axis;
  shared_.arrange();
  if (product(groups.updates, shared_.row_bytes()) <= most_serial_elements * source.element_bytes)
    threads_ = runtime::Threads({.max_threads = 1, .tuning = run.context.tuning});
}

void PlanWalk::fill(const Tensor& output, const void* element) const {
  passes::Axes axes = axes_of(output);
  passes::copy(run_.data[output.slot], static_cast<const std::byte*>(element), output.element_bytes, axes, threads_);
}

void PlanWalk::trace(const char* what, int64_t tasks) const {
  runtime::Line line;
  line.append("%s %s%s of %" PRId64 "-byte elements, %" PRId64 " updates of %" PRId64 " bytes in %" PRId64
              " groups: walk on %" PRId64 " of %" PRId64 " threads%s",
              run_.op(), what, tensors_.arg != nullptr ? " with arg" : "", shared_.walk.element_bytes, groups_.updates,
              shared_.row_bytes(), groups_.count, tasks, run_.context.threads.available(),
              shared_.walk.rows_ahead != 0 ? ", prefetches" : "");
  line.print();
}

void PlanWalk::run(const char* what, kernels::ChooseLoop choose_loop, int64_t effort) {
  passes::Walk& walk = shared_.walk;
  passes::GroupOperands& operands = walk.operands;
  const runtime::Machine& machine = threads_.machine();
  const auto outgrows = [](const Tensor* tensor, int64_t cache) { return tensor != nullptr && tensor->length > cache; };
  const auto steps = static_cast<std::uintptr_t>(operands.by_destination.row |
                                                 operands.columns * operands.planes * walk.element_bytes);
  const bool has_whole_lines =
      (reinterpret_cast<std::uintptr_t>(operands.by_destination.data) | steps) % kernels::cache_line == 0;
  walk.choose_loop = choose_loop;
  // What is read in order is the hardware's to prefetch.
  const auto random_reads_outgrow = [&](int64_t cache) {
    return (groups_.sources.data != nullptr && outgrows(tensors_.by_source, cache)) ||
           (groups_.positions.data != nullptr && outgrows(tensors_.by_update, cache));
  };
  if (random_reads_outgrow(machine.core_cache / 2))
    walk.rows_ahead = random_reads_outgrow(machine.shared_cache / 4) ? passes::far_rows_ahead : passes::near_rows_ahead;
  operands.stream = has_whole_lines && outgrows(tensors_.by_destination, machine.shared_cache / 4);
  operands.prefetch_destinations =
      groups_.keys.data != nullptr && !operands.stream && outgrows(tensors_.by_destination, machine.core_cache);

  const int64_t row_bytes = shared_.row_bytes();
  const int64_t tasks =
      threads_.tasks_for(product(groups_.updates + groups_.count, row_bytes + kernels::cache_line, effort));
  if (runtime::tracing()) trace(what, tasks);
  if (row_bytes == 0) return;
  const runtime::DefaultFloatMode mode;
  threads_.set_host_mode(mode.previous());
  shared_.run(groups_, tasks, threads_);
}

}  // namespace tk::ops

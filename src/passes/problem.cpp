#include "passes/problem.hpp"

#include "dispatch/dispatch.hpp"

namespace tk::passes {
namespace {

constexpr int64_t widest_element = 16;

/// Whether an axis that the kernels cannot take with vectors is still best walked within each update.
bool suits_columns(const Problem& problem, const Axis& axis) {
  const Axis& destinations = problem.nest.destinations;
  return std::abs(axis.stride[op::target]) < std::abs(destinations.stride[op::target]) ||
         spread(axis) <= spread(problem.nest.updates) + spread(destinations) ||
         (axis.stride[op::index] == 0 && problem.count() <= kernels::few_rows && axis.extent > 8 * problem.count());
}

/// Makes a nest that `transposes_slices`, if the axes allow one.
[[gnu::noinline]] bool arrange_transpose(Problem& problem) {
  Axes& axes = problem.outer;
  const auto contiguous_in = [&](op::Operand operand) {
    return std::find_if(axes.begin(), axes.end(), [&](const Axis& axis) {
      return axis.stride[operand] == problem.element_bytes() && axis.stride[op::index] == 0;
    });
  };
  if (contiguous_in(op::target) == axes.end() || contiguous_in(op::values) == axes.end()) return false;
  problem.nest.columns = axes.take(contiguous_in(op::target));
  problem.nest.planes = axes.take(contiguous_in(op::values));
  return true;
}

}  // namespace

[[gnu::flatten]] void arrange(Problem& problem) {
  Axes& axes = problem.outer;
  if (axes.size() != 1 || axes.begin()->extent == 1) axes.simplify();
  const Axis* columns = axes.begin();
  while (columns != axes.end() && !problem.is_contiguous_row(*columns)) ++columns;

  const bool moves_bits = problem.kernel->overwrites && problem.nest.conversion == nullptr;
  if (columns != axes.end() && moves_bits) {
    const int64_t bytes = columns->extent * problem.element_bytes();
    if (bytes <= widest_element && (bytes & (bytes - 1)) == 0) {
      problem.kernel = &dispatch::mover(bytes, problem.kernel->gathers);
      axes.remove(columns);
      columns =
          std::find_if(axes.begin(), axes.end(), [&](const Axis& axis) { return problem.is_contiguous_row(axis); });
    }
  }
  if (columns == axes.end() && axes.size() > 1 && moves_bits && arrange_transpose(problem)) return;
  if (columns == axes.end() && !axes.empty() && suits_columns(problem, *axes.begin())) columns = axes.begin();
  if (columns != axes.end()) problem.nest.columns = axes.take(columns);
  if (!axes.empty()) problem.nest.planes = axes.take(axes.begin());
}

}  // namespace tk::passes

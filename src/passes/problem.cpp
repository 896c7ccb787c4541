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

}  // namespace

[[gnu::flatten]] void arrange(Problem& problem) {
  Axes& axes = problem.outer;
  if (axes.size() != 1 || axes.begin()->extent == 1) axes.simplify();
  const Axis* columns = axes.begin();
  while (columns != axes.end() && !problem.is_contiguous_row(*columns)) ++columns;

  if (columns != axes.end() && problem.kernel->overwrites) {
    const int64_t bytes = columns->extent * problem.element_bytes();
    if (bytes <= widest_element && (bytes & (bytes - 1)) == 0) {
      problem.kernel = &dispatch::mover(bytes, problem.kernel->gathers);
      axes.remove(columns);
      columns =
          std::find_if(axes.begin(), axes.end(), [&](const Axis& axis) { return problem.is_contiguous_row(axis); });
    }
  }
  if (columns == axes.end() && !axes.empty() && suits_columns(problem, *axes.begin())) columns = axes.begin();
  if (columns != axes.end()) problem.nest.columns = axes.take(columns);
  if (!axes.empty()) problem.nest.planes = axes.take(axes.begin());
}

}  // namespace tk::passes

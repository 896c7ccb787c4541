#include "passes/problem.hpp"

#include <bit>

#include "dispatch/dispatch.hpp"

namespace tk::passes {
namespace {

constexpr int64_t widest_element = 16;

const Axis* find_contiguous_row(const Problem& problem) {
  return std::find_if(problem.outer.begin(), problem.outer.end(),
                      [&](const Axis& axis) { return problem.is_contiguous_row(axis); });
}

void fuse_short_rows(Problem& problem) {
  const Axis* const row = find_contiguous_row(problem);
  if (row == problem.outer.end()) return;
  const int64_t bytes = row->extent * problem.element_bytes();
  if (bytes > widest_element || !std::has_single_bit(static_cast<std::uint64_t>(bytes))) return;
  problem.kernel = &dispatch::mover(bytes, problem.kernel->gathers);
  problem.outer.take(row);
}

/// The axis that is best walked within each update, or `end()` if it is best to go down the updates.
const Axis* best_columns(const Problem& problem) {
  const Axes& axes = problem.outer;
  if (const Axis* const row = find_contiguous_row(problem); row != axes.end() || axes.empty()) return row;

  const Axis& tightest = *axes.begin();
  const Axis& destinations = problem.nest.destinations;
  const bool shares_lines = spread(tightest) <= spread(problem.nest.updates) + spread(destinations) ||
                            std::abs(tightest.stride[op::target]) < std::abs(destinations.stride[op::target]);
  const bool longer =
      tightest.stride[op::index] == 0 && problem.count() <= kernels::few_rows && tightest.extent > 8 * problem.count();
  return shares_lines || longer ? &tightest : axes.end();
}

}  // namespace

void arrange(Problem& problem) {
  problem.outer.simplify();
  if (problem.kernel->overwrites) fuse_short_rows(problem);
  problem.nest.columns = problem.outer.take(best_columns(problem));
  problem.nest.planes = problem.outer.take(problem.outer.begin());
}

}  // namespace tk::passes

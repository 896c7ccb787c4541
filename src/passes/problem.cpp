#include "passes/problem.hpp"

#include <bit>

#include "dispatch/dispatch.hpp"
#include "passes/updates.hpp"

namespace tk::passes {
namespace {

constexpr int64_t widest_element = 16;

/// Lines that share their keys are taken side by side if there are this many.
constexpr int64_t fewest_shared_lines = 4;
/// Long ones must also be small enough for this many to stay in the first-level cache, to repay listing the keys.
constexpr int64_t cached_shared_lines = 16;

/// Whether the kernels can use vectors along the axis.
bool is_contiguous_row(const Problem& problem, const Axis& axis) {
  const int64_t bytes = problem.element_bytes();
  return axis.stride[op::index] == 0 && axis.stride[op::weights] == 0 && axis.stride[op::target] == bytes &&
         (axis.stride[op::values] == bytes || problem.has_constant);
}

const Axis* find_contiguous_row(const Problem& problem) {
  return std::find_if(problem.outer.begin(), problem.outer.end(),
                      [&](const Axis& axis) { return is_contiguous_row(problem, axis); });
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
const Axis* best_columns(const Problem& problem, const Machine& machine) {
  const Axes& axes = problem.outer;
  if (const Axis* const row = find_contiguous_row(problem); row != axes.end() || axes.empty()) return row;

  // Neighbours along this axis would share cache lines.
  const Axis& tightest = *axes.begin();
  const Axis& destinations = problem.block.destinations;
  if (spread(tightest) <= spread(problem.block.updates) + spread(destinations) ||
      std::abs(tightest.stride[op::target]) < std::abs(destinations.stride[op::target])) {
    return &tightest;
  }

  const bool small_lines = problem.count() <= rows_per_list ||
                           product(problem.size(), problem.element_bytes(), cached_shared_lines) <= machine.first_cache;
  return std::find_if(axes.begin(), axes.end(), [&](const Axis& axis) {
    return small_lines && axis.stride[op::index] == 0 && axis.extent >= fewest_shared_lines && !problem.kernel->has_arg;
  });
}

}  // namespace

void arrange(Problem& problem, const Machine& machine) {
  problem.outer.simplify();
  if (problem.kernel->overwrites) fuse_short_rows(problem);
  problem.block.columns = problem.outer.take(best_columns(problem, machine));
  problem.block.planes = problem.outer.take(problem.outer.begin());
}

}  // namespace tk::passes

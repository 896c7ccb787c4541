#include "passes/copy.hpp"

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdlib>

#include "passes/tiles.hpp"

namespace tk::passes {
namespace {

constexpr int64_t widest_element = 16;

/// So few elements do not repay a row's overhead.
constexpr int64_t short_row = 4;

Axis take_tightest(Axes& axes, op::Operand operand) {
  return axes.take(std::min_element(axes.begin(), axes.end(), [&](const Axis& a, const Axis& b) {
    return std::abs(a.stride[operand]) < std::abs(b.stride[operand]);
  }));
}

Axis take_longest(Axes& axes) {
  return axes.take(
      std::max_element(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) { return a.extent < b.extent; }));
}

[[gnu::cold]] void trace(const char* name, const Nest& nest, int64_t planes, int64_t element_bytes, int64_t tasks,
                         bool streams) {
  Line line;
  line.append("%s of %" PRId64 "-byte elements, %" PRId64 " planes x %" PRId64 " rows x %" PRId64 " columns: %" PRId64
              " tasks%s",
              name, element_bytes, planes, nest.updates.extent, nest.columns.extent, tasks,
              streams ? ", streamed" : "");
  line.print();
}

}  // namespace

void copy(std::byte* to, const std::byte* from, int64_t element_bytes, Axes& axes, const Threads& threads,
          const char* name) {
  axes.simplify();
  const bool fills =
      std::all_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.stride[op::values] == 0; });
  const int64_t traffic = product(axes.positions(), element_bytes, fills ? 1 : 2);
  Axis columns = take_tightest(axes, op::target);

  // A short contiguous row becomes one element, where there is one that wide.
  std::byte pattern[widest_element];
  if (const int64_t bytes = columns.extent * element_bytes;
      bytes <= widest_element && std::has_single_bit(static_cast<std::uint64_t>(bytes)) &&
      columns.stride[op::target] == element_bytes && (fills || columns.stride[op::values] == element_bytes)) {
    if (fills) {
      dispatch::copy_kernels().copy_line[dispatch::width_number(element_bytes)](pattern, element_bytes, from, 0,
                                                                                columns.extent);
      from = pattern;
    }
    element_bytes = bytes;
    columns = take_tightest(axes, op::target);
  }

  Problem problem;
  Nest& nest = problem.nest;
  nest.columns = columns;
  const bool is_short = columns.extent <= short_row && axes.positions() > short_row;
  nest.updates = is_short ? take_longest(axes) : take_tightest(axes, fills ? op::target : op::values);
  const int64_t row_step = std::abs(nest.updates.stride[op::values]);
  const bool is_blocked = is_short || (row_step != 0 && row_step < std::abs(columns.stride[op::values]));
  const kernels::Hints hints{.stream = !is_blocked && traffic > threads.machine().shared_cache};
  nest.planes = axes.take(axes.begin());
  problem.outer = axes;

  // The tasks share out the outermost of these that is long enough for them.
  const int64_t tasks = threads.tasks_for(traffic);
  const int64_t plenty = 8 * tasks;
  const bool has_many_rows = nest.updates.extent >= (is_blocked ? std::min(8 * plenty, columns.extent) : plenty);
  Axis Nest::*const dealt = nest.planes.extent >= plenty ? &Nest::planes
                            : has_many_rows              ? &Nest::updates
                                                         : &Nest::columns;
  if (name != nullptr && tracing()) trace(name, nest, problem.planes(), element_bytes, tasks, hints.stream);

  const kernels::CopyKernels& copies = dispatch::copy_kernels();
  const int width = dispatch::width_number(element_bytes);
  std::byte* data[op::operand_count] = {};
  data[op::target] = to;
  data[op::values] = const_cast<std::byte*>(from);
  const Tiling tiling(problem, {nest.planes.extent, columns.extent}, data);
  const int64_t length = (nest.*dealt).extent;
  threads.run(tasks, [&](int64_t task) {
    for_each_line(share(tiling.count() * length, tasks, task), length, [&](int64_t number, Range part) {
      Block tile = tiling[number];
      narrow(tile, dealt, part);
      is_blocked ? copies.copy_blocked[width](tile) : copies.copy[width](tile, hints);
    });
  });
}

}  // namespace tk::passes

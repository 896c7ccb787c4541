#include "passes/copy.hpp"

#include <algorithm>
#include <bit>
#include <cinttypes>
#include <cstdlib>

#include "passes/tiles.hpp"

namespace tk::passes {
namespace {

constexpr int64_t widest_element = 16;

/// So few elements do not repay a row's overhead. Such rows are written as columns, a block of them at a time, whose
/// cache lines last from one column to the next.
constexpr int64_t short_row = 4;
constexpr int64_t short_rows_per_block = 128;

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
  TileShape shape{1, columns.extent};
  kernels::Hints hints{.stream = traffic > threads.machine().shared_cache};
  if (columns.extent <= short_row && axes.positions() > short_row) {
    nest.updates = columns;
    nest.columns = take_longest(axes);
    shape.columns = short_rows_per_block;
    hints = {};
  } else {
    nest.columns = columns;
    nest.updates = take_tightest(axes, fills ? op::target : op::values);
    const int64_t row_step = std::abs(nest.updates.stride[op::values]);
    // In a transpose each column is a cache line of the source, which must last until the rows below have used it up.
    // Sixteen do even when their addresses are a power of two apart.
    if (row_step != 0 && row_step < std::abs(columns.stride[op::values])) {
      shape.columns = std::max<int64_t>(16, cache_line / element_bytes);
      hints = {.prefetch_target = true};
    }
  }
  nest.planes = axes.take(axes.begin());
  problem.outer = axes;

  // The tasks share out the outermost of these that is long enough for them.
  const int64_t tasks = threads.tasks_for(traffic);
  shape.planes = nest.planes.extent;
  const int64_t plenty = 8 * tasks;
  Axis Nest::*const dealt = shape.columns >= nest.columns.extent && nest.planes.extent >= plenty ? &Nest::planes
                            : nest.updates.extent >= plenty                                      ? &Nest::updates
                                                                                                 : &Nest::columns;
  if (dealt == &Nest::columns && shape.columns < nest.columns.extent) shape.planes = std::min(shape.planes, short_row);
  if (name != nullptr && tracing()) trace(name, nest, problem.planes(), element_bytes, tasks, hints.stream);

  const auto kernel = dispatch::copy_kernels().copy[dispatch::width_number(element_bytes)];
  std::byte* data[op::operand_count] = {};
  data[op::target] = to;
  data[op::values] = const_cast<std::byte*>(from);
  const Tiling tiling(problem, shape, data);
  const int64_t length = dealt == &Nest::columns && shape.columns < nest.columns.extent ? 1 : (nest.*dealt).extent;
  threads.run(tasks, [&](int64_t task) {
    for_each_line(share(tiling.count() * length, tasks, task), length, [&](int64_t number, Range part) {
      Block tile = tiling[number];
      if (length != 1) narrow(tile, dealt, part);
      kernel(tile, hints);
    });
  });
}

}  // namespace tk::passes

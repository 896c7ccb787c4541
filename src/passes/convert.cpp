#include "passes/convert.hpp"

#include <algorithm>
#include <cinttypes>

#include "runtime/trace.hpp"

namespace tk::passes {

kernels::RowSet Stage::load(const Conversion& conversion, const kernels::RowSet& from, int64_t count, int64_t width) {
  for (int64_t i = 0; i < count; ++i) offsets_[i] = i * width * conversion.to_bytes;
  const kernels::RowSet staged{rows_, offsets_, conversion.to_bytes, false};
  conversion.rows({staged, from, count, width, false});
  return staged;
}

void apply_converted(const kernels::Kernel& kernel, kernels::ListLoop apply, const Conversion& conversion,
                     const kernels::Rows& rows) {
  if (kernel.overwrites) return conversion.rows(rows);
  Stage stage;
  const int64_t widest = Stage::columns_for(conversion, rows.width);
  const int64_t at_once = Stage::rows_for(conversion, widest);
  for (int64_t first = 0; first < rows.count; first += at_once) {
    const int64_t count = std::min(at_once, rows.count - first);
    for (int64_t column = 0; column < rows.width; column += widest) {
      const int64_t width = std::min(widest, rows.width - column);
      const auto part = [&](const kernels::RowSet& all) {
        return kernels::RowSet{all.data + column * all.stride, all.offsets + first, all.stride, all.prefetch};
      };
      apply({part(rows.to), stage.load(conversion, part(rows.from), count, width), count, width, false});
    }
  }
}

bool move_converted_rows(const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                         const UpdateOptions& /*options*/) {
  const int64_t* const stride = nest.columns.stride;
  bool none_skipped = true;
  for (int64_t plane = 0; plane < nest.planes.extent; ++plane) {
    const auto start = [&](op::Operand operand) { return data[operand] + plane * nest.planes.stride[operand]; };
    for (int64_t u = 0; u < nest.updates.extent; ++u) {
      int64_t key = kernels::common_key_at({start(op::index), nest.updates.stride[op::index], nest.index_type}, u);
      if (!resolve(key, nest.destinations.extent, nest)) {
        none_skipped = false;
        continue;
      }
      std::byte* const target = start(op::target) + key * nest.destinations.stride[op::target];
      std::byte* const values = start(op::values) + u * nest.updates.stride[op::values];
      kernel.gathers
          ? nest.conversion->line(values, stride[op::values], target, stride[op::target], nest.columns.extent)
          : nest.conversion->line(target, stride[op::target], values, stride[op::values], nest.columns.extent);
    }
  }
  return none_skipped;
}

bool update_converted_with_arg(const kernels::Kernel& kernel, const Nest& nest, Addresses data,
                               const UpdateOptions& options) {
  const Conversion& conversion = *nest.conversion;
  Stage stage;
  const int64_t widest = Stage::columns_for(conversion, nest.columns.extent);
  const int64_t at_once = Stage::rows_for(conversion, widest);
  int64_t offsets[Stage::most_rows];
  for (int64_t i = 0; i < std::min(at_once, nest.updates.extent); ++i) offsets[i] = i * nest.updates.stride[op::values];
  bool none_skipped = true;
  for (int64_t plane = 0; plane < nest.planes.extent; ++plane) {
    for (int64_t first = 0; first < nest.updates.extent; first += at_once) {
      for (int64_t column = 0; column < nest.columns.extent; column += widest) {
        Block part = bind(nest, data);
        narrow(part, &Nest::planes, {plane, plane + 1});
        narrow(part, &Nest::updates, {first, std::min(first + at_once, nest.updates.extent)});
        narrow(part, &Nest::columns, {column, std::min(column + widest, nest.columns.extent)});
        stage.load(conversion, {part.data[op::values], offsets, nest.columns.stride[op::values], false},
                   part.updates.extent, part.columns.extent);
        part.data[op::values] = stage.data();
        part.columns.stride[op::values] = conversion.to_bytes;
        part.updates.stride[op::values] = conversion.to_bytes * part.columns.extent;
        none_skipped &=
            update_elements<&kernels::Kernel::strided_lines, Order::across_columns>(kernel, part, part.data, options);
      }
    }
  }
  return none_skipped;
}

void copy_converted(std::byte* to, const std::byte* from, const Conversion& conversion, Axes& axes, Threads threads) {
  constexpr int64_t short_line = 8;
  axes.simplify();
  const int64_t tasks = threads.tasks_for(product(axes.positions(), conversion.from_bytes + conversion.to_bytes));
  Axis along = axes.take(axes.begin());
  Axis lines = axes.take(axes.begin());
  if (along.extent < std::min(short_line, lines.extent)) std::swap(along, lines);
  if (tracing()) {
    Line line;
    line.append("copy of %d-byte to %d-byte elements: %" PRId64 " tasks", conversion.from_bytes, conversion.to_bytes,
                tasks);
    line.print();
  }
  // Strided lines go by stretches, whose cache lines last from one line to the next.
  const bool contiguous =
      along.stride[op::target] == conversion.to_bytes && along.stride[op::values] == conversion.from_bytes;
  const int64_t stretch = contiguous ? 8192 : kernels::columns_per_stretch;
  const int64_t stretches = divide_up(along.extent, stretch);
  const DefaultFloatMode mode;
  threads.set_host_mode(mode.previous());
  threads.run(tasks, [&](int64_t task) {
    const Range mine = share(axes.positions() * stretches * lines.extent, tasks, task);
    for_each_line(mine, lines.extent, [&](int64_t number, Range part) {
      const int64_t first = number % stretches * stretch;
      const Offsets offsets = axes.offsets(number / stretches);
      for (int64_t line = part.begin; line < part.end; ++line) {
        const auto at = [&](op::Operand operand) {
          return offsets[operand] + first * along.stride[operand] + line * lines.stride[operand];
        };
        conversion.line(to + at(op::target), along.stride[op::target], from + at(op::values), along.stride[op::values],
                        std::min(stretch, along.extent - first));
      }
    });
  });
}

}  // namespace tk::passes

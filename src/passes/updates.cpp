#include "passes/updates.hpp"

#include <cassert>
#include <utility>

#include "dispatch/dispatch.hpp"

namespace tk::passes {

using kernels::Kernel;

bool update_narrow_constant(const Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  std::byte row[kernels::longest_narrow_row];
  dispatch::copy_kernels().copy_line[dispatch::width_number(kernel.element_bytes)](
      row, kernel.element_bytes, data[op::values], 0, nest.columns.extent);
  std::byte* with_row[op::operand_count];
  std::copy_n(data, op::operand_count, with_row);
  with_row[op::values] = row;
  return kernel.narrow_rows(nest, with_row, options.hints);
}

bool move_blocked_slices(const Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& /*options*/) {
  Block slice;
  slice.updates = nest.planes;
  slice.columns = nest.columns;
  // A gather copies the other way, so its axes change roles too.
  if (kernel.gathers) {
    std::swap(slice.updates, slice.columns);
    for (Axis* const axis : {&slice.updates, &slice.columns})
      std::swap(axis->stride[op::target], axis->stride[op::values]);
  }
  const auto copy = dispatch::copy_kernels().copy_blocked[dispatch::width_number(kernel.element_bytes)];
  const Keys keys = keys_of(nest, data);
  bool none_skipped = true;
  for (int64_t u = 0; u < nest.updates.extent; ++u) {
    const int64_t key = destination_at(keys, u);
    none_skipped &= key >= 0;
    if (key < 0) continue;
    slice.data[op::target] = data[op::target] + key * nest.destinations.stride[op::target];
    slice.data[op::values] = data[op::values] + u * nest.updates.stride[op::values];
    if (kernel.gathers) std::swap(slice.data[op::target], slice.data[op::values]);
    copy(slice);
  }
  return none_skipped;
}

bool apply_updates(UpdateLoop loop, const Kernel& kernel, const Block& tile, const UpdateOptions& options) {
  if (tile.updates.extent == 0) return true;
  if (!(options.owns_target && options.hints.warm_target)) return loop(kernel, tile, tile.data, options);
  bool none_skipped = true;
  for (int64_t number = 0; number < tile.planes.extent; ++number) {
    Block plane = tile;
    narrow(plane, &Nest::planes, {number, number + 1});
    warm_target(plane);
    none_skipped &= loop(kernel, plane, plane.data, options);
  }
  return none_skipped;
}

void warm_target(const Block& block) {
  const auto stride = [](const Axis& axis) {
    return axis.extent == 1 ? cache_line : std::abs(axis.stride[op::target]);
  };
  const bool by_rows = block.columns.extent == 1 || stride(block.columns) <= stride(block.destinations);
  Axis inner = by_rows ? block.columns : block.destinations;
  Axis outer = by_rows ? block.destinations : block.columns;
  if (inner.extent * std::abs(inner.stride[op::target]) <= cache_line) {
    inner = std::exchange(outer, unit_axis);
  } else if (inner.extent * inner.stride[op::target] == outer.stride[op::target]) {
    inner.extent *= std::exchange(outer.extent, 1);
  }
  // It loads, since a core drops prefetches that come faster than memory answers. So it must keep to real elements.
  const int64_t step = std::max<int64_t>(cache_line / std::max<int64_t>(stride(inner), 1), 1);
  for (int64_t o = 0; o < outer.extent; ++o) {
    const volatile std::byte* const line = block.data[op::target] + o * outer.stride[op::target];
    for (int64_t i = 0; i < inner.extent; i += step)
      [[maybe_unused]] const std::byte unused = line[i * inner.stride[op::target]];
  }
}

void reset_destinations(UpdateLoop loop, const Kernel& kernel, const Nest& nest, Addresses data,
                        const UpdateOptions& options) {
  assert(!kernel.widens);
  Block fill = bind(nest, data);
  read_one_value(fill);
  fill.data[op::values] = identity_of(kernel);
  UpdateOptions cached = options;
  cached.hints.prefetch_values = cached.hints.stream = false;
  apply_updates(loop, dispatch::mover(kernel.element_bytes), fill, cached);
}

}  // namespace tk::passes

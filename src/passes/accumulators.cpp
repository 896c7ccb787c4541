#include "passes/accumulators.hpp"

#include <cassert>
#include <cstring>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "passes/updates.hpp"

namespace tk::passes {
namespace {

int64_t count_size(const kernels::Kernel& kernel) { return kernel.has_arg ? sizeof(int64_t) : sizeof(kernels::Count); }

/// Makes `inner` cover `outer` too, if it can.
[[gnu::always_inline]] inline bool absorb(Axis& inner, Axis& outer) {
  if (inner.extent == 1) {
    inner = outer;
  } else if (outer.extent == 1 || continues(inner, outer)) {
    inner.extent *= outer.extent;
  } else {
    return false;
  }
  outer = unit_axis;
  return true;
}

}  // namespace

Accumulators::Accumulators(const Problem& problem, TileShape shape, bool in_scratch, bool counted)
    : problem_(problem),
      columns_(shape.columns),
      counted_columns_(problem.has_rows() && !problem.kernel->has_arg ? 1 : shape.columns),
      columns_are_inner_(!problem.has_rows() || std::abs(problem.nest.columns.stride[op::target]) <=
                                                    std::abs(problem.nest.destinations.stride[op::target])) {
  const auto bytes = [&](int64_t columns, int64_t each) {
    return round_up(product(shape.planes, problem.size(), columns, each), cache_line);
  };
  if (in_scratch) accumulator_bytes_ = bytes(shape.columns, problem.kernel->accumulator_bytes);
  if (counted) count_bytes_ = bytes(counted_columns_, count_size(*problem.kernel));
}

bool Accumulators::needs_counts(const Problem& problem) {
  const kernels::Kernel& kernel = *problem.kernel;
  return kernel.finishes || kernel.has_arg || !(problem.rule.include_self || kernel.overwrites);
}

Accumulators Accumulators::least_for(const Problem& problem, TileShape shape) {
  // Resetting on first arrival goes through a list. Single elements and very narrow rows are faster without, and so
  // are rows of a few cache lines where the updates outnumber the accumulators that would be started, unless those
  // are so many that the allocator may have to fetch them from the system.
  constexpr int64_t most_started_bytes = 4 << 20;
  const int64_t row_bytes = problem.has_rows() ? problem.row_bytes() : 0;
  const bool resets_are_slow =
      row_bytes < cache_line / 2 || (row_bytes <= 4 * cache_line && problem.count() >= problem.size() &&
                                     product(problem.size(), row_bytes) <= most_started_bytes);
  const bool in_scratch = problem.kernel->widens || (!problem.rule.include_self && resets_are_slow);
  const bool needed = !problem.updates_suffice();
  return {problem, shape, needed && in_scratch, needed && needs_counts(problem)};
}

inline void Accumulators::lay_out(Nest& nest, op::Operand operand, int64_t each, int64_t columns) const {
  nest.columns.stride[operand] = columns == 1 ? 0 : each * (columns_are_inner_ ? 1 : problem_.size());
  nest.destinations.stride[operand] = each * (columns_are_inner_ ? columns : 1);
  nest.planes.stride[operand] = each * columns * problem_.size();
}

inline void Accumulators::lay_out(Nest& nest) const {
  const kernels::Kernel& kernel = *problem_.kernel;
  if (in_scratch()) lay_out(nest, op::target, kernel.accumulator_bytes, columns_);
  if (counted()) lay_out(nest, kernel.has_arg ? op::arg : op::counts, count_size(kernel), counted_columns_);
}

Nest Accumulators::nest() const {
  Nest nest = problem_.nest;
  nest.columns.extent = columns_;
  // A layout that no memory could hold is never run, and its strides would overflow.
  if (bytes() < most_bytes) lay_out(nest);
  return nest;
}

Block Accumulators::over(const Block& tile, std::byte* memory) const {
  Block block = tile;
  lay_out(block);
  if (in_scratch()) block.data[op::target] = memory;
  if (counted()) block.data[problem_.kernel->has_arg ? op::arg : op::counts] = memory + accumulator_bytes_;
  return block;
}

Block Accumulators::dense(const Block& tile, std::byte* memory, Range keys, bool with_counts) const {
  const kernels::Kernel& kernel = *problem_.kernel;
  Block block = tile;
  for (Axis* const axis : {&block.planes, &block.destinations, &block.columns}) {
    axis->stride[op::values] = axis->stride[op::target];
    axis->stride[op::index] = 0;
  }
  block.data[op::values] = tile.data[op::target];
  if (in_scratch()) {
    lay_out(block, op::target, kernel.accumulator_bytes, columns_);
    block.data[op::target] = memory;
  }
  if (with_counts) {
    counted() ? lay_out(block, op::counts, count_size(kernel), counted_columns_)
              : lay_out(block, op::counts, kernel.accumulator_bytes, columns_);
    block.data[op::counts] = memory + accumulator_bytes_;
  }
  if (keys.size() != problem_.size()) narrow(block, &Nest::destinations, keys);
  if (!columns_are_inner_) std::swap(block.columns, block.destinations);
  absorb(block.columns, block.destinations);
  if (absorb(block.destinations, block.planes)) absorb(block.columns, block.destinations);
  return block;
}

template <class Visit>
void Accumulators::for_each_piece(const Block& tile, int64_t each, int64_t columns, Range keys, Visit visit) const {
  const int64_t all_bytes = tile.planes.extent * problem_.size() * columns * each;
  if (keys.size() == problem_.size()) return visit(0, all_bytes);
  const int64_t per_key = each * (columns_are_inner_ ? columns : 1);
  for (int64_t line = 0; line < all_bytes; line += problem_.size() * per_key)
    visit(line + keys.begin * per_key, keys.size() * per_key);
}

void Accumulators::begin(const Block& tile, std::byte* memory, Range keys, bool from_self) const {
  assert(!problem_.has_gaps);
  const kernels::Kernel& kernel = *problem_.kernel;
  std::byte* const second = memory + accumulator_bytes_;
  // What the first update replaces needs no start.
  const bool replaced = counted() && (kernel.overwrites || kernel.has_arg);
  if (in_scratch() && !replaced && from_self) {
    kernel.begin(dense(tile, memory, keys, /*with_counts=*/false));
  } else if (in_scratch() && !replaced) {
    const int64_t each = kernel.accumulator_bytes;
    for_each_piece(tile, each, columns_, keys, [&](int64_t offset, int64_t bytes) {
      dispatch::copy_kernels().copy_line[dispatch::width_number(each)](memory + offset, each, identity_of(kernel), 0,
                                                                       bytes >> dispatch::width_number(each));
    });
  }
  if (counted()) {
    for_each_piece(tile, count_size(kernel), counted_columns_, keys, [&](int64_t offset, int64_t bytes) {
      std::memset(second + offset, kernel.has_arg ? -1 : 0, static_cast<std::size_t>(bytes));
    });
  } else if (from_self) {
    // The starting bits come from the accumulators, since another thread may have changed `self` by now.
    for_each_piece(tile, kernel.accumulator_bytes, columns_, keys, [&](int64_t offset, int64_t bytes) {
      std::memcpy(second + offset, memory + offset, static_cast<std::size_t>(bytes));
    });
  }
}

void Accumulators::merge(const Block& tile, std::byte* into, const std::byte* later, Range keys) const {
  const kernels::Kernel& kernel = *problem_.kernel;
  assert(kernel.merge != nullptr && in_scratch());
  const auto merge_all = [&](auto fold, int64_t start, int64_t each, int64_t columns) {
    for_each_piece(tile, each, columns, keys, [&](int64_t offset, int64_t bytes) {
      fold(into + start + offset, later + start + offset, bytes / each);
    });
  };
  merge_all(kernel.merge, 0, kernel.accumulator_bytes, columns_);
  if (counted())
    merge_all(dispatch::index_kernels().merge_counts, accumulator_bytes_, count_size(kernel), counted_columns_);
}

void Accumulators::finish(const Block& tile, std::byte* memory, Range keys, int64_t more) const {
  const kernels::Kernel& kernel = *problem_.kernel;
  if (!in_scratch() && !kernel.finishes) return;
  const Block block = dense(tile, memory, keys, /*with_counts=*/true);
  counted() ? kernel.finish(block, problem_.rule, more) : kernel.commit(block);
}

}  // namespace tk::passes

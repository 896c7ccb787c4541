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
bool absorb(Axis& inner, Axis& outer) {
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

Accumulators::Accumulators(const Problem& problem, TileShape shape, bool aside, bool counted)
    : problem_(problem),
      columns_(shape.columns),
      columns_are_inner_(!problem.has_rows() || std::abs(problem.block.columns.stride[op::target]) <=
                                                    std::abs(problem.block.destinations.stride[op::target])) {
  const auto bytes = [&](int64_t columns, int64_t each) {
    return round_up(product(shape.planes, problem.size(), columns, each), cache_line);
  };
  if (aside) accumulator_bytes_ = bytes(shape.columns, problem.kernel->accumulator_bytes);
  if (counted) count_bytes_ = bytes(shape.columns / columns_per_count(), count_size(*problem.kernel));
}

Accumulators Accumulators::arranged(const kernels::Hints& hints) const {
  Accumulators result = *this;
  if (hints.pair_counts && aside() && counted() && columns_are_inner_ && !problem_.kernel->has_arg)
    result.pair_bytes_ = columns_per_count() * problem_.kernel->accumulator_bytes + int64_t{sizeof(kernels::Count)};
  return result;
}

bool Accumulators::needs_counts(const Problem& problem) {
  return !problem.kernel->round_trips || !(problem.rule.include_self || problem.kernel->overwrites);
}

Accumulators Accumulators::least_for(const Problem& problem, TileShape shape) {
  // Resetting on first arrival goes through a list. Single elements and very narrow rows are faster without, and so
  // are rows of a few cache lines where the updates outnumber the accumulators that would be started.
  const int64_t row_bytes = problem.has_rows() ? problem.row_bytes() : 0;
  const bool resets_are_slow =
      row_bytes < cache_line / 2 || (row_bytes <= 4 * cache_line && problem.count() >= problem.size());
  const bool aside = problem.kernel->widens || (!problem.rule.include_self && resets_are_slow);
  const bool needed = !problem.updates_suffice();
  return {problem, shape, needed && aside, needed && needs_counts(problem)};
}

Block Accumulators::over(const Block& tile, std::byte* memory) const {
  Block block = tile;
  const auto lay_out = [&](op::Operand operand, std::byte* data, int64_t each, int64_t columns) {
    block.data[operand] = data;
    block.columns.stride[operand] = columns == 1 ? 0 : each * (columns_are_inner_ ? 1 : problem_.size());
    block.destinations.stride[operand] = each * (columns_are_inner_ ? columns : 1);
    block.planes.stride[operand] = each * columns * problem_.size();
  };
  const kernels::Kernel& kernel = *problem_.kernel;
  const int64_t counts_per_row = columns_ / columns_per_count();
  if (paired()) {
    lay_out(op::target, memory, pair_bytes_, counts_per_row);
    lay_out(op::counts, memory + (pair_bytes_ - count_size(kernel)), pair_bytes_, counts_per_row);
    if (columns_per_count() > 1) block.columns.stride[op::target] = kernel.accumulator_bytes;
    return block;
  }
  if (aside()) lay_out(op::target, memory, kernel.accumulator_bytes, columns_);
  if (counted())
    lay_out(kernel.has_arg ? op::arg : op::counts, memory + accumulator_bytes_, count_size(kernel), counts_per_row);
  return block;
}

Block Accumulators::dense(const Block& tile, std::byte* memory, Range keys,
                          std::initializer_list<op::Operand> unused) const {
  Block block = over(tile, memory);
  const auto take = [&](op::Operand to, const Block& other, op::Operand from) {
    block.data[to] = other.data[from];
    for (const auto axis : {&Block::planes, &Block::destinations, &Block::columns})
      (block.*axis).stride[to] = (other.*axis).stride[from];
  };
  take(op::values, tile, op::target);
  if (problem_.kernel->has_arg) {
    take(op::counts, block, op::arg);
    take(op::arg, tile, op::arg);
  }
  for (const op::Operand operand : unused)
    block.planes.stride[operand] = block.destinations.stride[operand] = block.columns.stride[operand] = 0;
  narrow(block, &Block::destinations, keys);
  if (!columns_are_inner_) std::swap(block.columns, block.destinations);
  absorb(block.columns, block.destinations);
  if (absorb(block.destinations, block.planes)) absorb(block.columns, block.destinations);
  return block;
}

template <class Visit>
void Accumulators::for_each_piece(const Block& block, op::Operand operand, Range keys, Visit visit) const {
  const int64_t per_key = block.destinations.stride[operand];
  const int64_t line_bytes = problem_.size() * per_key;
  const int64_t all_bytes = block.planes.extent * block.planes.stride[operand];
  if (keys.size() == problem_.size()) return visit(0, all_bytes);
  for (int64_t line = 0; line < all_bytes; line += line_bytes)
    visit(line + keys.begin * per_key, keys.size() * per_key);
}

void Accumulators::begin(const Block& tile, std::byte* memory, Range keys, bool from_self) const {
  assert(!problem_.has_gaps && (!counted() || problem_.count() <= most_counted_updates));
  const kernels::Kernel& kernel = *problem_.kernel;
  if (counted()) {
    const Block block = over(tile, memory);
    // Pairs are cleared whole, and their accumulators are started below.
    const op::Operand cleared = paired() ? op::target : kernel.has_arg ? op::arg : op::counts;
    for_each_piece(block, cleared, keys, [&](int64_t offset, int64_t bytes) {
      std::memset(block.data[cleared] + offset, kernel.has_arg ? -1 : 0, static_cast<std::size_t>(bytes));
    });
  }
  // What the first update replaces needs no start.
  const bool replaced = counted() && (kernel.overwrites || kernel.has_arg);
  if (aside() && !replaced) kernel.begin(dense(tile, memory, keys, {op::index, op::counts}), from_self);
}

void Accumulators::merge(const Block& tile, std::byte* into, const std::byte* later, Range keys) const {
  const kernels::Kernel& kernel = *problem_.kernel;
  assert(kernel.merge != nullptr && aside());
  const Block block = over(tile, into);
  const auto merge_all = [&](auto fold, op::Operand operand, int64_t column, int64_t each) {
    const int64_t start = block.data[operand] - into + column * each;
    const int64_t stride = paired() ? pair_bytes_ : each;
    for_each_piece(block, operand, keys, [&](int64_t offset, int64_t bytes) {
      fold(into + start + offset, later + start + offset, bytes / stride, stride);
    });
  };
  for (int64_t column = 0; column < (paired() ? columns_per_count() : 1); ++column)
    merge_all(kernel.merge, op::target, column, kernel.accumulator_bytes);
  if (counted()) merge_all(dispatch::index_kernels().merge_counts, op::counts, 0, count_size(kernel));
}

void Accumulators::finish(const Block& tile, std::byte* memory, Range keys) const {
  if (aside() || problem_.kernel->finishes)
    problem_.kernel->finish(dense(tile, memory, keys, {op::index}), problem_.rule);
}

}  // namespace tk::passes

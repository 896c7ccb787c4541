#include "passes/masks.hpp"

#include <algorithm>
#include <cinttypes>
#include <optional>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "passes/problem.hpp"
#include "runtime/trace.hpp"

namespace tk::passes {
namespace {

/// The kernels take this many elements at once, so tasks begin at multiples of it.
constexpr int64_t word = 64;
/// Each task of a scatter has a count on the stack.
constexpr int64_t most_tasks = 256;
/// A transposed mask, and a `src` that has no single stride or another dtype, are lined up on the stack, this many
/// bytes at a time.
constexpr int64_t staged_bytes = 4096;

/// Merged axes, innermost first, whose positions can be gone through in order and in blocks.
class Walk {
 public:
  Walk(const Block& start, Axes& axes) : whole_(start), outer_(axes), positions_(axes.positions()) {
    whole_.columns = axes.take(axes.begin());
    whole_.updates = axes.take(axes.begin());
  }

  [[nodiscard]] int64_t positions() const { return positions_; }

  [[nodiscard]] Range share_of(int64_t tasks, int64_t task) const {
    const Range words = share(divide_up(positions_, word), tasks, task);
    return {std::min(words.begin * word, positions_), std::min(words.end * word, positions_)};
  }

  /// Calls visit(block) with whole lines, or with a part of one.
  template <class Visit>
  void for_each_block(Range range, Visit visit) const {
    const int64_t width = whole_.columns.extent;
    const int64_t height = whole_.updates.extent;
    for (int64_t at = range.begin; at < range.end;) {
      const int64_t column = at % width;
      const int64_t row = at / width % height;
      const int64_t lines = column == 0 ? std::min((range.end - at) / width, height - row) : 0;
      Block block = whole_;
      shift(block, outer_.offsets(at / width / height));
      narrow(block, &Nest::updates, {row, row + std::max<int64_t>(lines, 1)});
      if (lines == 0) narrow(block, &Nest::columns, {column, std::min(width, column + range.end - at)});
      at += block.updates.extent * block.columns.extent;
      visit(block);
    }
  }

 private:
  Block whole_;
  const Axes& outer_;
  int64_t positions_;
};

Block block_of(std::byte* self, std::byte* mask, const std::byte* values) {
  Block block;
  block.data[op::target] = self;
  block.data[op::index] = mask;
  block.data[op::values] = const_cast<std::byte*>(values);
  return block;
}

int64_t tasks_for(const Masked& masked, const Threads& threads) {
  const int64_t elements = masked.axes.positions();
  const int64_t tasks = std::min(threads.tasks_for(product(elements, masked.element_bytes + 1)), most_tasks);
  if (tracing()) {
    Line line;
    line.append("mask over %" PRId64 " elements of %" PRId64 " bytes: %" PRId64 " tasks", elements,
                masked.element_bytes, tasks);
    line.print();
  }
  return tasks;
}

int64_t count_marked(const Walk& walk, Range range) {
  int64_t marked = 0;
  walk.for_each_block(range, [&](const Block& block) { marked += dispatch::mask_kernels().count(block); });
  return marked;
}

/// Gives the marked elements of `range` the elements of a line.
void expand(const Walk& walk, Range range, int64_t element_bytes, std::byte* values, int64_t stride) {
  int64_t taken = 0;
  walk.for_each_block(range, [&](Block& block) {
    taken += dispatch::mask_kernels().expand[dispatch::width_number(element_bytes)](block, values, stride, taken);
  });
}

/// The same from the elements of `src`, from number `first` on.
void expand_staged(const Walk& walk, Range range, int64_t element_bytes, const Walk& src, int64_t first,
                   const kernels::Conversion* conversion) {
  std::byte staged[staged_bytes];
  for (Range piece{range.begin, 0}; piece.begin < range.end; piece.begin = piece.end) {
    piece.end = std::min(piece.begin + staged_bytes / element_bytes, range.end);
    const int64_t marked = count_marked(walk, piece);
    std::byte* to = staged;
    src.for_each_block({first, first + marked}, [&](Block& block) {
      block.data[op::target] = to;
      block.columns.stride[op::target] = element_bytes;
      block.updates.stride[op::target] = block.columns.extent * element_bytes;
      if (conversion == nullptr) dispatch::copy_kernels().copy[dispatch::width_number(element_bytes)](block, {});
      for (int64_t r = 0; conversion != nullptr && r < block.updates.extent; ++r) {
        conversion->line(to + r * block.updates.stride[op::target], element_bytes,
                         block.data[op::values] + r * block.updates.stride[op::values],
                         block.columns.stride[op::values], block.columns.extent);
      }
      to += block.updates.extent * block.updates.stride[op::target];
    });
    expand(walk, piece, element_bytes, staged, element_bytes);
    first += marked;
  }
}

/// If `self` and the mask are contiguous along different axes, makes those the first two, and returns what one step
/// along the first covers. That is a single element, unless `self` has short rows that follow each other: such a row is
/// then taken out of the axes, and the first goes from row to row.
std::optional<Axis> arrange_transpose(Masked& masked) {
  Axes& axes = masked.axes;
  constexpr int64_t shortest = 8;
  const auto stepping = [&](op::Operand operand, int64_t stride) {
    return std::find_if(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.stride[operand] == stride; });
  };
  Axis* const columns = stepping(op::target, masked.element_bytes);
  if (columns == axes.end() || std::abs(columns->stride[op::index]) <= 1 || stepping(op::index, 1) == axes.end())
    return std::nullopt;
  const int64_t row_bytes = columns->extent * masked.element_bytes;
  const Axis* const next = stepping(op::target, row_bytes);
  const bool joins_rows = columns->extent < word && next != axes.end() && next->stride[op::index] != 1;
  if (!joins_rows && columns->extent < shortest) return std::nullopt;
  const Axis inner = joins_rows ? axes.take(columns) : unit_axis;
  Axis* const first = stepping(op::target, joins_rows ? row_bytes : masked.element_bytes);
  std::rotate(axes.begin(), first, first + 1);
  Axis* const second = stepping(op::index, 1);
  std::rotate(axes.begin() + 1, second, second + 1);
  return inner;
}

/// Fills a block a patch at a time, whose marks it first puts in the order of `self`.
void fill_transposed(const Block& block, const Axis& inner, void (*fill)(const Block&)) {
  std::byte staged[staged_bytes];
  const int64_t widest = std::max(word, staged_bytes / block.updates.extent / word * word);
  const int64_t steps = std::min(block.columns.extent, widest / inner.extent);
  const int64_t height = staged_bytes / (steps * inner.extent);
  for (int64_t r = 0; r < block.updates.extent; r += height) {
    for (int64_t c = 0; c < block.columns.extent; c += steps) {
      Block patch = block;
      narrow(patch, &Nest::updates, {r, std::min(r + height, block.updates.extent)});
      narrow(patch, &Nest::columns, {c, std::min(c + steps, block.columns.extent)});
      const int64_t width = patch.columns.extent * inner.extent;
      const auto lined_up = [](const Axis& axis, int64_t stride) {
        return make_axis(axis.extent, {.target = stride, .values = axis.stride[op::index]});
      };
      Block marks = block_of(staged, nullptr, patch.data[op::index]);
      marks.updates = lined_up(patch.updates, width);
      marks.planes = lined_up(patch.columns, inner.extent);
      marks.columns = lined_up(inner, 1);
      if (inner.extent == 1) std::swap(marks.planes, marks.columns);
      dispatch::copy_kernels().copy_blocked[0](marks);

      const int64_t element_bytes = patch.columns.stride[op::target] / inner.extent;
      patch.data[op::index] = staged;
      patch.updates.stride[op::index] = width;
      patch.columns = make_axis(width, {.target = element_bytes, .index = 1});
      if (patch.updates.stride[op::target] == width * element_bytes)
        patch.columns.extent *= std::exchange(patch.updates.extent, 1);
      fill(patch);
    }
  }
}

}  // namespace

void fill_marked(Masked& masked, const std::byte* element, const Threads& threads) {
  masked.axes.simplify();
  const int64_t tasks = tasks_for(masked, threads);
  const std::optional<Axis> inner = arrange_transpose(masked);
  const Walk walk(block_of(masked.self, masked.mask, element), masked.axes);
  const auto fill = dispatch::mask_kernels().fill[dispatch::width_number(masked.element_bytes)];
  threads.run(tasks, [&](int64_t task) {
    walk.for_each_block(walk.share_of(tasks, task),
                        [&](const Block& block) { inner ? fill_transposed(block, *inner, fill) : fill(block); });
  });
}

int64_t scatter_marked(Masked& masked, std::byte* src, Axes& src_axes, int64_t src_elements,
                       const kernels::Conversion* conversion, const Threads& threads) {
  masked.axes.merge_neighbours();
  src_axes.merge_neighbours();
  const int64_t tasks = tasks_for(masked, threads);
  const Walk walk(block_of(masked.self, masked.mask, nullptr), masked.axes);

  int64_t firsts[most_tasks];
  threads.run(tasks, [&](int64_t task) { firsts[task] = count_marked(walk, walk.share_of(tasks, task)); });
  int64_t marked = 0;
  for (int64_t task = 0; task < tasks; ++task) marked += std::exchange(firsts[task], marked);
  if (marked == 0 || marked > src_elements) return marked;

  const bool is_line = src_axes.size() <= 1 && conversion == nullptr;
  const int64_t stride = src_axes.empty() ? 0 : src_axes.begin()->stride[op::values];
  const Walk src_walk(block_of(nullptr, nullptr, src), src_axes);
  threads.run(tasks, [&](int64_t task) {
    const Range mine = walk.share_of(tasks, task);
    if (firsts[task] == marked) return;
    is_line ? expand(walk, mine, masked.element_bytes, src + firsts[task] * stride, stride)
            : expand_staged(walk, mine, masked.element_bytes, src_walk, firsts[task], conversion);
  });
  return marked;
}

}  // namespace tk::passes

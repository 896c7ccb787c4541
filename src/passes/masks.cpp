#include "passes/masks.hpp"

#include <algorithm>
#include <cinttypes>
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
/// Elements of a `src` that has no single stride are lined up on the stack, this many bytes at a time.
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

int64_t tasks_for(const Masked& masked, const Walk& walk, const Threads& threads) {
  const int64_t tasks = std::min(threads.tasks_for(product(walk.positions(), masked.element_bytes + 1)), most_tasks);
  if (tracing()) {
    Line line;
    line.append("mask over %" PRId64 " elements of %" PRId64 " bytes: %" PRId64 " tasks", walk.positions(),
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
void expand_staged(const Walk& walk, Range range, int64_t element_bytes, const Walk& src, int64_t first) {
  std::byte staged[staged_bytes];
  for (Range piece{range.begin, 0}; piece.begin < range.end; piece.begin = piece.end) {
    piece.end = std::min(piece.begin + staged_bytes / element_bytes, range.end);
    const int64_t marked = count_marked(walk, piece);
    std::byte* to = staged;
    src.for_each_block({first, first + marked}, [&](Block& block) {
      block.data[op::target] = to;
      block.columns.stride[op::target] = element_bytes;
      block.updates.stride[op::target] = block.columns.extent * element_bytes;
      dispatch::copy_kernels().copy[dispatch::width_number(element_bytes)](block, {});
      to += block.updates.extent * block.updates.stride[op::target];
    });
    expand(walk, piece, element_bytes, staged, element_bytes);
    first += marked;
  }
}

}  // namespace

void fill_marked(Masked& masked, const std::byte* element, const Threads& threads) {
  masked.axes.simplify();
  const Walk walk(block_of(masked.self, masked.mask, element), masked.axes);
  const int64_t tasks = tasks_for(masked, walk, threads);
  threads.run(tasks, [&](int64_t task) {
    walk.for_each_block(walk.share_of(tasks, task),
                        dispatch::mask_kernels().fill[dispatch::width_number(masked.element_bytes)]);
  });
}

int64_t scatter_marked(Masked& masked, std::byte* src, Axes& src_axes, int64_t src_elements, const Threads& threads) {
  masked.axes.merge_neighbours();
  src_axes.merge_neighbours();
  const Walk walk(block_of(masked.self, masked.mask, nullptr), masked.axes);
  const int64_t tasks = tasks_for(masked, walk, threads);

  int64_t firsts[most_tasks];
  threads.run(tasks, [&](int64_t task) { firsts[task] = count_marked(walk, walk.share_of(tasks, task)); });
  int64_t marked = 0;
  for (int64_t task = 0; task < tasks; ++task) marked += std::exchange(firsts[task], marked);
  if (marked == 0 || marked > src_elements) return marked;

  const bool is_line = src_axes.size() <= 1;
  const int64_t stride = src_axes.empty() ? 0 : src_axes.begin()->stride[op::values];
  const Walk src_walk(block_of(nullptr, nullptr, src), src_axes);
  threads.run(tasks, [&](int64_t task) {
    const Range mine = walk.share_of(tasks, task);
    if (firsts[task] == marked) return;
    is_line ? expand(walk, mine, masked.element_bytes, src + firsts[task] * stride, stride)
            : expand_staged(walk, mine, masked.element_bytes, src_walk, firsts[task]);
  });
  return marked;
}

}  // namespace tk::passes

#include "ops/tupled.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "ops/batches.hpp"
#include "ops/operands.hpp"
#include "ops/out_of_range.hpp"
#include "strategies/chunked.hpp"

namespace tk::ops {

using namespace passes;

struct Tupled::Coordinates {
  Coordinate of[max_rank];
  int count;

  operator std::span<const Coordinate>() const { return {of, of + count}; }
};

Tupled::Tupled(const Settings& settings, const Tensor& indexed, const Tensor& moved, const Tensor& index,
               const Tuning* tuning)
    : settings_(settings), has_updates_(!moved.empty() && !indexed.empty()) {
  if (has_updates_) describe(indexed, moved, index, KeysFrom::index, tuning, Scratch::stack_bytes);
}

void Tupled::describe(const Tensor& indexed, const Tensor& moved, const Tensor& index, KeysFrom keys,
                      const Tuning* tuning, int64_t stack_left) {
  Problem& problem = program_.problem;
  Nest& nest = problem.nest;
  problem.kernel = settings_.kernel;
  problem.rule = settings_.rule;
  nest.conversion = settings_.conversion;
  merge_indexed_axes(indexed);

  // A gather may go through the tuples in any order. A scatter needs them as one line, of the keys and of the values.
  const auto can_walk = [&](const Axes& axes) { return settings_.kernel->gathers || axes.size() <= 1; };
  Axes& axes = problem.outer;
  if (keys == KeysFrom::index && settings_.depth == 1)
    axes = tuple_axes(moved, [&](int axis, int64_t /*later*/) { return index.strides[axis]; });
  keys_from_ = keys == KeysFrom::index && !(settings_.depth == 1 && can_walk(axes)) ? KeysFrom::scratch : keys;
  if (keys_from_ == KeysFrom::index) {
    describe_keys(problem, index, problem.size(), settings_.policy);
  } else if (keys_from_ == KeysFrom::scratch) {
    if (problem.size() <= std::numeric_limits<std::int32_t>::max()) nest.index_type = kernels::IndexType::int32;
    axes = tuple_axes(moved, [&](int /*axis*/, int64_t later) { return product(later, bytes_of(nest.index_type)); });
    problem.has_valid_keys = !skips(settings_.policy);
    needs_dense_values_ = !can_walk(axes);
    const int64_t key_bytes = round_up(product(axes.positions(), bytes_of(nest.index_type)), cache_line);
    if (key_bytes <= stack_left) stack_left -= key_bytes;
  } else {
    axes = tuple_axes(moved, [](int /*axis*/, int64_t /*later*/) { return int64_t{0}; });
  }
  nest.updates = axes.take(axes.begin());
  if (keys_from_ == KeysFrom::chunks) {
    nest.updates.stride[op::index] = sizeof(int64_t);
    axes = {};
  }

  const int first = settings_.axis;
  for (int axis = 0; axis < indexed.shape.size(); ++axis) {
    if (indexed.shape[axis] == 1 || (axis >= first && axis < first + settings_.depth)) continue;
    const int moved_axis = axis < first ? axis : axis - settings_.depth + settings_.shape.size();
    axes.push_back(
        make_axis(indexed.shape[axis], {.target = indexed.strides[axis], .values = moved.strides[moved_axis]}));
  }
  if (!axes.empty()) arrange(problem);
  planner::prepare(program_, stack_left, tuning);
}

void Tupled::merge_indexed_axes(const Tensor& indexed) {
  const int depth = settings_.depth;
  const int64_t* const strides = indexed.strides + settings_.axis;
  // The step is the largest that reaches all their elements. A single axis stays as it is, even if it is reversed.
  int64_t step = depth == 0 ? 0 : strides[0];
  for (int c = 1; c < depth; ++c) step = std::gcd(step, strides[c]);
  int64_t size = 1;
  int64_t elements = 1;
  origin_ = 0;
  for (int c = 0; c < depth; ++c) {
    const int64_t last = indexed.extent(settings_.axis + c) - 1;
    const int64_t weight = weights_[c] = depth == 1 ? 1 : step == 0 ? 0 : strides[c] / step;
    size += std::abs(weight) * last;
    origin_ += weight < 0 ? -weight * last : 0;
    elements *= last + 1;
  }
  program_.problem.has_gaps = elements != size;
  program_.problem.nest.destinations = make_axis(size, {.target = step});
}

template <class IndexStride>
Axes Tupled::tuple_axes(const Tensor& moved, IndexStride index_stride) const {
  const Dims& shape = settings_.shape;
  Axes axes;
  int64_t later = 1;
  for (int axis = shape.size() - 1; axis >= 0; later *= shape[axis--]) {
    if (shape[axis] != 1)
      axes.push_back(
          make_axis(shape[axis], {.index = index_stride(axis, later), .values = moved.strides[settings_.axis + axis]}));
  }
  axes.merge_neighbours();
  return axes;
}

void Tupled::operator()(Run& run) const {
  if (!has_updates_) {
    if (!run.is_query()) check_coordinates(run);
  } else if (run.shares_memory() || needs_dense_values_) {
    run_with_care(run, std::nullopt);
  } else if (const Outcome outcome = run_at_once(run); outcome != Outcome::done) {
    run_with_care(run, outcome);
  }
}

Outcome Tupled::run_at_once(Run& run) const {
  std::byte* data[op::operand_count] = {};
  data[op::target] = first_destination(run);
  data[op::index] = run.data[list_slot];
  data[op::values] = run.data[op::values];
  if (keys_from_ == KeysFrom::scratch) {
    if (const std::optional<Outcome> outcome = run_by_batches(run)) return *outcome;
    if (const Outcome outcome = make_keys(run, data[op::index]); outcome != Outcome::done) return outcome;
  }
  return planner::run(run.op(), program_, data, nullptr, run.context);
}

void Tupled::run_with_care(Run& run, std::optional<Outcome> outcome) const {
  const kernels::Kernel& kernel = *settings_.kernel;
  Tensor input = run.tensor(kernel.gathers ? op::target : op::values);
  if (!run.keep_apart(input)) return;
  const Tensor& indexed = kernel.gathers ? input : run.tensor(op::target);
  const Tensor& moved = kernel.gathers ? run.tensor(op::values) : input;
  bool indices_are_apart = true;
  for (int c = 0; c < settings_.depth; ++c)
    indices_are_apart = indices_are_apart && !run.meets_output(index_of(run, c));

  Tupled again = *this;
  const auto describe_again = [&](KeysFrom keys) {
    new (&again.program_) planner::Program;
    again.needs_dense_values_ = false;
    again.describe(indexed, moved, run.tensor(list_slot), keys, run.context.tuning, run.context.scratch.stack_left());
  };
  if (!outcome) {
    // Keys in scratch are a snapshot of the indices too.
    describe_again(indices_are_apart ? KeysFrom::index : KeysFrom::scratch);
    if (again.needs_dense_values_ && run.snapshot(input, {settings_.axis, settings_.axis + settings_.shape.size()}))
      describe_again(KeysFrom::scratch);
    outcome = again.needs_dense_values_ ? Outcome::out_of_memory : again.run_at_once(run);
  }
  if (outcome == Outcome::done || !again.check_coordinates(run)) return;
  if (outcome == Outcome::index_out_of_range) {
    fail_for_changed_index(run);
  } else if (indices_are_apart && !kernel.widens && !kernel.finishes) {
    describe_again(KeysFrom::chunks);
    again.run_in_chunks(run, moved);
  } else {
    run.fail_for_memory();
  }
}

void Tupled::run_in_chunks(const Run& run, const Tensor& moved) const {
  Axes lines = tuple_axes(moved, [](int /*axis*/, int64_t /*later*/) { return int64_t{0}; });
  lines.take(lines.begin());
  std::byte* data[op::operand_count] = {};
  data[op::target] = first_destination(run);
  data[op::values] = run.data[op::values];
  const Coordinates all = coordinates(run);
  strategies::run_in_chunks({program_.problem, data}, Tuples(settings_.shape, all, origin_), lines);
}

const Tensor& Tupled::index_of(const Run& run, int coordinate) const {
  return run.tensor(list_slot + (settings_.in_columns ? 0 : coordinate));
}

Tupled::Coordinates Tupled::coordinates(const Run& run) const {
  const Tensor& indexed = run.tensor(op::target);
  Coordinates all;
  all.count = settings_.depth;
  for (int c = 0; c < all.count; ++c) {
    const Tensor& index = index_of(run, c);
    Keys first = keys_of(index, run.data[index.slot], indexed.extent(settings_.axis + c), settings_.policy);
    if (settings_.in_columns) first.data += c * first.stride;
    all.of[c] = {first, index.strides, weights_[c]};
  }
  return all;
}

std::optional<Outcome> Tupled::run_by_batches(Run& run) const {
  // The tensors of a run that shares memory have moved to snapshots, with other strides.
  if (!settings_.kernel->gathers || run.is_query() || run.shares_memory()) return std::nullopt;
  return gather_by_batches(run, settings_, coordinates(run));
}

Outcome Tupled::make_keys(Run& run, std::byte*& keys) const {
  const Coordinates all = coordinates(run);
  const Tuples tuples(settings_.shape, all, origin_);
  const kernels::IndexType type = program_.problem.nest.index_type;
  keys = run.context.scratch.take(product(tuples.count(), bytes_of(type)));
  if (keys == nullptr) return Outcome::out_of_memory;
  if (run.is_query()) return Outcome::done;

  // A coordinate takes about as long as moving 16 bytes.
  const Threads& threads = run.context.threads;
  const int64_t tasks = threads.tasks_for(product(tuples.count(), settings_.depth, 16));
  const bool in_range = threads.all(tasks, [&](int64_t task) {
    const Range mine = share(tuples.count(), tasks, task);
    return type == kernels::IndexType::int64
               ? tuples.linearize(mine, reinterpret_cast<int64_t*>(keys) + mine.begin)
               : tuples.linearize(mine, reinterpret_cast<std::int32_t*>(keys) + mine.begin);
  });
  return in_range || !is_checked(settings_.policy, program_.problem.size()) ? Outcome::done
                                                                            : Outcome::index_out_of_range;
}

bool Tupled::check_coordinates(const Run& run) const {
  if (!is_checked(settings_.policy, 0) || run.tensor(list_slot).empty()) return true;
  const Coordinates all = coordinates(run);
  Dims distinct = settings_.shape;
  for (int axis = 0; axis < distinct.size(); ++axis) {
    if (std::all_of(all.of, all.of + all.count, [&](const Coordinate& one) { return one.strides[axis] == 0; }))
      distinct[axis] = 1;
  }
  const Tuples tuples(distinct, all, origin_);
  const int64_t tuple = tuples.first_out_of_range();
  for (int c = 0; c < all.count && tuple != tuples.count(); ++c) {
    const Keys line = tuples.line_from(tuple, all.of[c]);
    const int64_t value = key_at(line, 0);
    if (destination_at(line, 0) >= 0) continue;
    const Tensor& index = index_of(run, c);
    Dims position = distinct;
    int64_t rest = tuple;
    for (int axis = position.size() - 1; axis >= 0; rest /= distinct[axis--]) position[axis] = rest % distinct[axis];
    if (index.shape.size() > position.size()) position.push_back(c);
    return fail_for_element(run, index, position, value, settings_.axis + c, line.size);
  }
  return true;
}

}  // namespace tk::ops

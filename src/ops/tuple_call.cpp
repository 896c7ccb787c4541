#include "ops/tuple_call.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

#include "dispatch/dispatch.hpp"
#include "ops/out_of_range.hpp"
#include "passes/tiles.hpp"
#include "passes/updates.hpp"
#include "planner/run.hpp"

namespace tk::ops {

using namespace passes;

// NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): coordinates are set as they are added
TupleCall::TupleCall(const Checks& check, const Options& options, const Tensor& indexed, int axis, const Dims& shape)
    : check_(check), options_(options), indexed_(indexed), axis_(axis), shape_(shape), context_(options) {}

void TupleCall::add_coordinate(const Tensor& index, int64_t column) {
  Keys first = keys_of(index, indexed_.tensor.extent(axis_ + depth_), options_.index_policy);
  first.data = address_of(index) + column * first.stride;
  first.stride = index.element_bytes;
  indices_[depth_] = &index;
  coordinates_[depth_++] = {first, index.view.strides().begin(), 0};
}

void TupleCall::put(const Form<Tensor>& form, bool include_self) {
  const Tensor& self = indexed_.tensor;
  problem_.kernel =
      form.reduce ? form.reduce->kernel(self.dtype, form.reduce->reduce, false) : &dispatch::mover(self.element_bytes);
  problem_.rule = {!form.reduce || include_self, options_.mean_rounding == MeanRounding::trunc};
  run(*form.src);
}

void TupleCall::get(const Tensor& out) {
  problem_.kernel = &dispatch::mover(out.element_bytes, /*gathers=*/true);
  run(out);
}

void TupleCall::run(const Tensor& moved_tensor) {
  if (moved_tensor.empty() || indexed_.tensor.empty()) {
    if (!context_.scratch.is_query()) check_coordinates();
    return;
  }
  const kernels::Kernel& kernel = *problem_.kernel;
  const Tensor& output = kernel.gathers ? moved_tensor : indexed_.tensor;
  Layout moved(moved_tensor);
  if (!(kernel.gathers ? indexed_ : moved).keep_apart(output, context_)) {
    fail_for_memory(check_, context_.scratch.refused_bytes());
    return;
  }
  merge_indexed_axes();

  const bool indices_are_apart =
      std::none_of(indices_, indices_ + depth_, [&](const Tensor* index) { return index->span.meets(output.span); });
  const Outcome outcome = run_at_once(moved, indices_are_apart);
  if (outcome == Outcome::done || !check_coordinates()) return;
  if (outcome == Outcome::index_out_of_range) {
    check_.fail(StatusCode::index_out_of_range, "an index was out of range, and changed during the call");
  } else if (indices_are_apart && !kernel.widens && !kernel.finishes) {
    problem_.kernel = &kernel;
    run_in_chunks(moved);
  } else {
    fail_for_memory(check_, context_.scratch.refused_bytes());
  }
}

Outcome TupleCall::run_at_once(Layout moved, bool indices_are_apart) {
  Block& block = problem_.block;
  const bool gathers = problem_.kernel->gathers;
  // A gather may go through the tuples in any order. A scatter needs them as one line, of the keys and of the values.
  Axes axes;
  bool reads_index = false;
  if (depth_ == 1 && indices_are_apart) {
    axes = tuple_axes(moved, [&](int axis, int64_t /*later*/) { return indices_[0]->stride(axis); });
    reads_index = gathers || axes.size() <= 1;
  }
  if (reads_index) {
    const Keys& keys = coordinates_[0].first;
    block.data[op::index] = const_cast<std::byte*>(keys.data);
    block.index_type = keys.type;
    block.wrap = keys.wrap;
    problem_.must_check = is_checked(options_.index_policy) && !always_in_range(indices_[0]->dtype, keys.size);
  } else {
    if (const Outcome outcome = make_keys(); outcome != Outcome::done) return outcome;
    const auto dense_keys = [&](int /*axis*/, int64_t later) { return later * bytes_of(block.index_type); };
    axes = tuple_axes(moved, dense_keys);
    if (!gathers && axes.size() > 1) {
      if (!moved.copy(context_, {axis_, axis_ + shape_.size()})) return Outcome::out_of_memory;
      axes = tuple_axes(moved, dense_keys);
    }
  }
  block.updates = axes.take(axes.begin());
  problem_.outer = axes;
  describe_slices(moved);
  return planner::run(check_.op(), problem_, context_);
}

void TupleCall::run_in_chunks(const Layout& moved) {
  const DefaultFloatMode mode;
  const Tuples tuples(shape_, coordinates(), origin_);
  int64_t keys[tuples_per_chunk];
  Axes lines = tuple_axes(moved, [](int /*axis*/, int64_t /*later*/) { return int64_t{0}; });
  Block& block = problem_.block;
  block.updates = lines.take(lines.begin());
  block.updates.stride[op::index] = sizeof(int64_t);
  block.data[op::index] = reinterpret_cast<std::byte*>(keys);
  block.index_type = kernels::IndexType::int64;
  block.wrap = 0;
  block.planes = block.columns = unit_axis;
  problem_.outer = {};
  describe_slices(moved);

  const Tiling tiling(problem_, {block.planes.extent, block.columns.extent});
  const auto for_each_chunk = [&](auto apply) {
    for (int64_t first = 0; first < tuples.count();) {
      const int64_t start = first % problem_.count();
      const int64_t count = std::min(tuples_per_chunk, problem_.count() - start);
      tuples.linearize({first, first + count}, keys);
      for (int64_t number = 0; number < tiling.count(); ++number) {
        Block tile = tiling[number];
        shift(tile, lines.offsets(first / problem_.count()));
        tile.data[op::values] += start * tile.updates.stride[op::values];
        tile.updates.extent = count;
        apply(*problem_.kernel, tile, UpdateOptions{problem_.rule});
      }
      first += count;
    }
  };
  if (!problem_.updates_suffice()) for_each_chunk(reset_named);
  for_each_chunk(apply_updates);
}

void TupleCall::merge_indexed_axes() {
  // The step is the largest that reaches all their elements. A single axis stays as it is, even if it is reversed.
  int64_t step = indexed_.strides[axis_];
  for (int c = 1; c < depth_; ++c) step = std::gcd(step, indexed_.strides[axis_ + c]);
  int64_t size = 1;
  int64_t elements = 1;
  for (int c = 0; c < depth_; ++c) {
    const int64_t last = coordinates_[c].first.size - 1;
    const int64_t weight = depth_ == 1 ? 1 : step == 0 ? 0 : indexed_.strides[axis_ + c] / step;
    coordinates_[c].weight = weight;
    size += std::abs(weight) * last;
    origin_ += weight < 0 ? -weight * last : 0;
    elements *= last + 1;
  }
  problem_.has_gaps = elements != size;
  problem_.block.destinations = {size, {depth_ == 0 ? 0 : step}};
  problem_.block.data[op::target] = indexed_.data - origin_ * step;
}

void TupleCall::describe_slices(const Layout& moved) {
  const Tensor& indexed = indexed_.tensor;
  problem_.block.data[op::values] = moved.data;
  for (int axis = 0; axis < indexed.shape.size(); ++axis) {
    if (indexed.shape[axis] == 1 || (axis >= axis_ && axis < axis_ + depth_)) continue;
    const int moved_axis = axis < axis_ ? axis : axis - depth_ + shape_.size();
    problem_.outer.push_back({indexed.shape[axis], {indexed_.strides[axis], 0, moved.strides[moved_axis]}});
  }
  if (!problem_.outer.empty()) arrange(problem_);
}

template <class IndexStride>
Axes TupleCall::tuple_axes(const Layout& moved, IndexStride index_stride) const {
  Axes axes;
  int64_t later = 1;
  for (int axis = shape_.size() - 1; axis >= 0; later *= shape_[axis--]) {
    if (shape_[axis] != 1) axes.push_back({shape_[axis], {0, index_stride(axis, later), moved.strides[axis_ + axis]}});
  }
  axes.merge_neighbours();
  return axes;
}

Outcome TupleCall::make_keys() {
  const Tuples tuples(shape_, coordinates(), origin_);
  const bool wide = problem_.size() > std::numeric_limits<std::int32_t>::max();
  Block& block = problem_.block;
  block.index_type = wide ? kernels::IndexType::int64 : kernels::IndexType::int32;
  std::byte* const keys = block.data[op::index] =
      context_.scratch.take(product(tuples.count(), bytes_of(block.index_type)));
  if (keys == nullptr) return Outcome::out_of_memory;
  if (context_.scratch.is_query()) return Outcome::done;

  // A coordinate takes about as long as moving 16 bytes.
  const int64_t tasks = context_.threads.tasks_for(product(tuples.count(), depth_, 16));
  const bool in_range = context_.threads.all(tasks, [&](int64_t task) {
    const Range mine = share(tuples.count(), tasks, task);
    return wide ? tuples.linearize(mine, reinterpret_cast<int64_t*>(keys) + mine.begin)
                : tuples.linearize(mine, reinterpret_cast<std::int32_t*>(keys) + mine.begin);
  });
  return in_range || !is_checked(options_.index_policy) ? Outcome::done : Outcome::index_out_of_range;
}

bool TupleCall::check_coordinates() const {
  if (!is_checked(options_.index_policy)) return true;
  Dims distinct = shape_;
  for (int axis = 0; axis < distinct.size(); ++axis) {
    if (std::all_of(indices_, indices_ + depth_, [&](const Tensor* index) { return index->stride(axis) == 0; }))
      distinct[axis] = 1;
  }
  const Tuples tuples(distinct, coordinates(), origin_);
  const int64_t tuple = tuples.first_out_of_range();
  for (int c = 0; c < depth_ && tuple != tuples.count(); ++c) {
    const Keys line = tuples.line_from(tuple, coordinates_[c]);
    const int64_t value = key_at(line, 0);
    if (kernels::in_range(kernels::wrapped(value, line.wrap), line.size)) continue;
    Dims position = distinct;
    int64_t rest = tuple;
    for (int axis = position.size() - 1; axis >= 0; rest /= distinct[axis--]) position[axis] = rest % distinct[axis];
    if (indices_[c]->shape.size() > position.size()) position.push_back(c);
    return fail_for_element(check_, *indices_[c], position, value, axis_ + c, line.size);
  }
  return true;
}

}  // namespace tk::ops

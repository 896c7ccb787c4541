#include "ops/batches.hpp"

#include <algorithm>
#include <utility>

#include "ops/operands.hpp"

namespace tk::ops {
namespace {

using namespace passes;

/// For fewer tuples, making their keys costs less than a second program.
constexpr int64_t fewest_tuples = 512;

/// The axis of the tuples along which a coordinate is 0, 1, 2 and so on, if it is the same along the others. Else -1.
int counting_axis(const Coordinate& coordinate, const Dims& shape) {
  const int64_t* const strides = coordinate.strides;
  const auto varies = [](int64_t stride) { return stride != 0; };
  if (std::count_if(strides, strides + shape.size(), varies) != 1) return -1;
  const auto axis = static_cast<int>(std::find_if(strides, strides + shape.size(), varies) - strides);
  const Keys line{coordinate.first.data, strides[axis], coordinate.first.type};
  const int64_t count = shape[axis];
  const bool counts = count <= coordinate.first.size && kernels::with_any_index(line.type, [&]<class Index>(Index) {
                        int64_t i = 0;
                        while (i < count && kernels::key_at<Index>(line, i) == i) ++i;
                        return i == count;
                      });
  return counts ? axis : -1;
}

[[gnu::noinline]] Outcome gather_by(Run& run, const Tupled::Settings& settings, int picking,
                                    const int64_t* batch_strides) {
  const Tensor& input = run.tensor(op::target);
  const Tensor& out = run.tensor(op::values);
  const Tensor& index = run.tensor(list_slot + picking);
  const int first = settings.axis;
  planner::Program program;
  Problem& problem = program.problem;
  problem.kernel = settings.kernel;
  problem.nest.conversion = settings.conversion;
  problem.nest.destinations = make_axis(input.shape[first + picking], {.target = input.strides[first + picking]});
  describe_keys(problem, index, problem.size(), settings.policy);
  for (int axis = out.shape.size() - 1; axis >= 0; --axis) {
    const int tuple_axis = axis - first;
    const bool is_of_tuples = tuple_axis >= 0 && tuple_axis < settings.shape.size();
    const int input_axis = axis < first ? axis : axis - settings.shape.size() + settings.depth;
    const Axis made = make_axis(out.shape[axis], {is_of_tuples ? batch_strides[tuple_axis] : input.strides[input_axis],
                                                  is_of_tuples ? index.strides[tuple_axis] : 0, out.strides[axis]});
    if (is_of_tuples && made.stride[op::target] == 0 && problem.count() == 1) {
      problem.nest.updates = made;
    } else {
      problem.outer.push_back(made);
    }
  }
  arrange(problem);
  planner::prepare(program, run.context.scratch.stack_left(), run.context.tuning);
  std::byte* const data[op::operand_count] = {run.data[op::target], run.data[index.slot], run.data[op::values]};
  return planner::run(run.op(), program, data, nullptr, run.context);
}

}  // namespace

std::optional<Outcome> gather_by_batches(Run& run, const Tupled::Settings& settings,
                                         std::span<const Coordinate> coordinates) {
  if (run.tensor(list_slot).elements < fewest_tuples) return std::nullopt;
  int64_t batch_strides[max_rank] = {};
  int picking = -1;
  for (int c = 0; c < settings.depth; ++c) {
    const bool is_last_chance = picking < 0 && c + 1 == settings.depth;
    if (const int axis = is_last_chance ? -1 : counting_axis(coordinates[c], settings.shape); axis >= 0) {
      batch_strides[axis] += run.tensor(op::target).strides[settings.axis + c];
    } else if (std::exchange(picking, c) >= 0) {
      return std::nullopt;
    }
  }
  return gather_by(run, settings, picking, batch_strides);
}

}  // namespace tk::ops

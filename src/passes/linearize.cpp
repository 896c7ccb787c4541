#include "passes/linearize.hpp"

#include "kernels/keys.hpp"

namespace tk::passes {

Outcome linearize_index(Problem& problem, Context& context, const Axes& tuples, Keys first_tuple, bool must_check,
                        std::span<const Coordinate> coordinates, int64_t origin) {
  const int64_t count = problem.count();
  auto* const keys = context.scratch.take<int64_t>(count);
  if (keys == nullptr) return Outcome::out_of_memory;
  problem.block.data[op::index] = reinterpret_cast<std::byte*>(keys);
  problem.block.updates.stride[op::index] = sizeof(int64_t);
  if (context.scratch.is_query()) return Outcome::done;

  Axes lines = tuples;
  const Axis line = lines.take(lines.begin());
  const int64_t tasks = context.threads.tasks_for(product(count, std::ssize(coordinates) + 1, sizeof(int64_t)));
  const bool clean = context.threads.all(tasks, [&](int64_t task) {
    bool in_range = true;
    for_each_line(share(count, tasks, task), line.extent,
                  [&, wraps = first_tuple.wrap != 0](int64_t number, Range part) {
                    const std::byte* const start = first_tuple.data + lines.offsets(number)[op::index];
                    for (int64_t tuple = part.begin; tuple < part.end; ++tuple) {
                      const Keys index{start + tuple * line.stride[op::index], first_tuple.stride, first_tuple.type};
                      int64_t key = origin;
                      for (int64_t c = 0; const auto [size, weight] : coordinates) {
                        int64_t value = key_at(index, c++);
                        value += value < 0 && wraps ? size : 0;
                        if (value < 0 || value >= size) [[unlikely]] {
                          key = -1;
                          in_range = false;
                          break;
                        }
                        key += value * weight;
                      }
                      keys[number * line.extent + tuple] = key;
                    }
                  });
    return in_range;
  });
  return clean || !must_check ? Outcome::done : Outcome::index_out_of_range;
}

}  // namespace tk::passes

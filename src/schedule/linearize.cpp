#include "schedule/linearize.hpp"

#include "kernels/keys.hpp"

namespace tk::schedule {

Outcome linearize_index(Work& work, Context& context, const Axes& tuples, int64_t coordinate_stride,
                        std::span<const Coordinate> coordinates, int64_t origin) {
  const int64_t count = work.along.extent;
  auto* const keys = context.scratch.take<int64_t>(count);
  if (context.scratch.failed()) return Outcome::out_of_memory;

  Axes lines = tuples;
  const Axis line = lines.take(lines.begin());
  const int64_t tasks = context.threads.tasks_for(product(count, std::ssize(coordinates) + 1, sizeof(int64_t)));
  const bool clean = context.threads.all(tasks, [&](int64_t task) {
    bool no_stray = true;
    for_each_line(share(count, tasks, task), line.extent, [&, wraps = work.wraps](int64_t number, Range part) {
      const kernels::Keys index{work.index + lines.offsets(number).index, line.index, coordinate_stride,
                                work.wide_index};
      for (int64_t tuple = part.begin; tuple < part.end; ++tuple) {
        int64_t key = origin;
        for (int64_t c = 0; const auto [size, weight] : coordinates) {
          int64_t value = key_at(index, tuple, c++);
          value += value < 0 && wraps ? size : 0;
          if (value < 0 || value >= size) [[unlikely]] {
            key = -1;
            no_stray = false;
            break;
          }
          key += value * weight;
        }
        keys[number * line.extent + tuple] = key;
      }
    });
    return no_stray;
  });
  if (!clean && work.needs_check) return Outcome::stray_index;

  work.index = reinterpret_cast<const std::byte*>(keys);
  work.along.index = sizeof(int64_t);
  work.wide_index = true;
  work.wraps = work.needs_check = false;
  return Outcome::done;
}

}  // namespace tk::schedule

#include "schedule/strategies.hpp"
#include "schedule/survey.hpp"
#include "schedule/targets.hpp"

namespace tk::schedule {

Outcome grouped(Work& work, Context& context) {
  // One sort finds its own strays. Of several, a later one would find them too late.
  const bool one_sort = work.planes_share_index();
  if (!one_sort && !check_index(work, context.threads)) return Outcome::stray_index;

  const int64_t count = work.along.extent;
  const Sorter sorter(count, work.size, Sorter::tasks_for(count, context.threads), count);
  std::byte* const memory = context.scratch.take(sorter.memory_bytes());
  if (context.scratch.failed()) return Outcome::out_of_memory;

  // The axes that the index varies along are walked here, and the others by `presorted`.
  Axes indexes;
  Work part = work;
  part.planes = {};
  for (const Axis& axis : work.planes) (axis.index != 0 ? indexes : part.planes).push_back(axis);

  for (int64_t number = 0; number < indexes.positions(); ++number) {
    const Axis start = indexes.offsets(number);
    const Order order = sorter.sort(work.keys(start.index), memory, context.threads);
    if (work.needs_check && order.count != count) return Outcome::stray_index;
    if (number == 0) clear_arg(work, context.threads);
    part.self = work.self + start.self;
    part.src = work.src + start.src;
    part.arg = work.arg + start.arg;
    presorted(part, order, context.threads);
  }
  return Outcome::done;
}

}  // namespace tk::schedule

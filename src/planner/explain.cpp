#include "planner/explain.hpp"

#include <cinttypes>
#include <limits>

#include "planner/choose.hpp"

namespace tk::planner {

void explain(const char* name, const Request& request, const Decision& decision, int64_t most_scratch) {
  const Problem& problem = request.problem;
  const kernels::Kernel& kernel = *problem.kernel;
  const kernels::Hints& hints = decision.hints;
  const auto when = [](bool condition, const char* text) { return condition ? text : ""; };
  Line line;
  line.append("%s %s%s%s of %d-byte elements, %" PRId64 " planes x %" PRId64 " updates x %" PRId64
              " columns into %" PRId64 ", a key per %s%s%s%s%s: ",
              name, kernel.name, when(kernel.has_arg, " with arg"),
              when(!problem.rule.include_self && !kernel.overwrites, " without self"), kernel.element_bytes,
              problem.planes(), problem.count(), problem.width(), problem.size(),
              problem.has_rows() ? "row" : "element", when(request.facts.sorted, ", sorted"),
              when(request.facts.local, ", local"), when(request.facts.gradual, ", gradual"),
              when(request.facts.padded, ", padded"));
  line.append("%s with %s on %" PRId64 " of %" PRId64 " threads, tile %" PRId64 " x %" PRId64 ", %" PRId64
              " copies, %" PRId64 " bytes of scratch%s%s%s%s",
              decision.strategy->name, decision.loop != nullptr ? decision.loop->name : "groups", decision.tasks,
              request.threads, decision.tile.planes, decision.tile.columns, decision.copies, decision.scratch_bytes,
              when(decision.check == Check::by_strategy, ", checks as it goes"),
              when(prefetches(hints), ", prefetches"), when(hints.warm_target, ", warms the target"),
              when(hints.stream, ", streams"));
  if (decision.cost.elapsed == 0) {
    line.append("; too small to compare");
    return line.print();
  }
  constexpr double per_microsecond = 1000;
  line.append("; %.1f us expected", decision.cost.elapsed / per_microsecond);
  for (const Strategy* const other : candidates_for(problem)) {
    if (other == decision.strategy || !other->supports(problem, request.facts)) continue;
    const Decision rival = best_proposal(request, *other, most_scratch, nullptr);
    if (rival.strategy != nullptr) {
      line.append(", %s %.1f on %" PRId64, other->name, rival.cost.elapsed / per_microsecond, rival.tasks);
    } else if (best_proposal(request, *other, std::numeric_limits<int64_t>::max(), nullptr).strategy != nullptr) {
      line.append(", %s needs too much scratch", other->name);
    }
  }
  line.print();
}

}  // namespace tk::planner

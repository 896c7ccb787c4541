#include "planner/program.hpp"

#include <optional>

#include "dispatch/dispatch.hpp"
#include "planner/explain.hpp"
#include "planner/large.hpp"

namespace tk::planner {
namespace {

bool is_small(const Problem& problem) {
  const int64_t rows = problem.planes() * problem.count();
  const int64_t elements = rows * problem.width();
  return (problem.has_rows() ? rows : elements) <= small_keys && elements <= small_bytes &&
         elements * problem.element_bytes() <= small_bytes;
}

/// For a reduction that `self` cannot hold: accumulators on the stack, or else a sort there.
[[gnu::noinline]] void decide_on_stack(const Problem& problem, int64_t stack_left, Decision& decision) {
  const Accumulators accumulators = Accumulators::least_for(problem, decision.tile);
  if (accumulators.bytes() <= stack_left && accumulated.supports(problem, {})) {
    decision.strategy = &accumulated;
    decision.loop =
        &choose_loop({*problem.kernel, accumulators.nest(), accumulators.counted(), false, accumulators.resets()});
    decision.scratch_bytes = accumulators.bytes();
  } else if (problem.elements() <= heapless_elements && sorted_by_line.supports(problem, {})) {
    // Deciding as for a large call would go deeper into the stack than these calls promise.
    const DefaultFloatMode mode;
    decision = sorted_by_line.propose({problem, {}, this_machine(), built_in_costs, 1}, 1);
    decision.strategy = decision.scratch_bytes <= stack_left ? &sorted_by_line : nullptr;
    decision.cost = {};
  }
}

[[gnu::cold]] void trace(const char* name, const Program& program) {
  const DefaultFloatMode mode;
  explain(name, {program.problem, {}, this_machine(), built_in_costs, 1}, program.decision, 0);
}

}  // namespace

void prepare(Program& program, int64_t stack_left, const Tuning* tuning) {
  const Problem& problem = program.problem;
  if (tuning != nullptr || !is_small(problem)) return;
  if (problem.must_check && problem.contiguous_keys != 0)
    program.check_keys = dispatch::index_kernels().all_in_range[static_cast<int>(problem.nest.index_type)];

  Decision& decision = program.decision;
  decision.tile = {problem.nest.planes.extent, problem.width()};
  const Strategy& in_place = problem.kernel->gathers ? gathered : direct;
  if (!in_place.supports(problem, {})) return decide_on_stack(problem, stack_left, decision);
  const Demand demand{*problem.kernel, problem.nest};
  decision.strategy = &in_place;
  decision.loop = &choose_loop(demand);
  if (!problem.updates_suffice()) decision.reset_loop = &choose_reset_loop(demand);
  program.is_one_loop = problem.outer.empty() && !problem.kernel->has_arg;
}

Outcome run(const char* name, const Program& program, Addresses data, const Axes* whole_arg, Context& context) {
  const Problem& problem = program.problem;
  const Decision& decision = program.decision;
  if (decision.strategy == nullptr) return run_large(name, {problem, data, whole_arg}, context);
  if (context.scratch.is_query()) return Outcome::done;
  if (tracing()) trace(name, program);

  if (problem.must_check &&
      !(program.check_keys != nullptr
            ? program.check_keys(data[op::index], problem.contiguous_keys, problem.size(), problem.nest.wrap)
            : survey_index({problem, data}, context.threads, /*order=*/false).in_range)) {
    return Outcome::index_out_of_range;
  }

  const kernels::Kernel& kernel = *problem.kernel;
  std::optional<DefaultFloatMode> mode;  // reading it takes as long as a few updates
  if (kernel.uses_floats) context.threads.set_host_mode(mode.emplace().previous());
  if (program.is_one_loop) {
    const UpdateOptions options{problem.rule};
    if (decision.reset_loop != nullptr)
      reset_destinations(decision.reset_loop->run, kernel, problem.nest, data, options);
    decision.loop->run(kernel, problem.nest, data, options);
  } else {
    decision.strategy->run({problem, data, whole_arg}, decision, context.threads,
                           context.scratch.take(decision.scratch_bytes));
  }
  return Outcome::done;
}

}  // namespace tk::planner

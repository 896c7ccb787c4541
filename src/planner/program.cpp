#include "planner/program.hpp"

#include <new>

#include "planner/explain.hpp"
#include "planner/large.hpp"

namespace tk::planner {
namespace {

/// With fewer keys, neither a loop without checks nor a sieve repays a look at them.
constexpr int64_t few_keys = 64;

bool is_small(const Problem& problem) {
  const int64_t rows = problem.planes() * problem.count();
  const int64_t elements = rows * problem.width();
  return (problem.has_rows() ? rows : elements) <= small_keys && elements <= small_bytes &&
         elements * problem.element_bytes() <= small_bytes;
}

/// For a reduction that widens or has a last step: accumulators on the stack, or else a sort there.
[[gnu::noinline]] void decide_on_stack(const Problem& problem, int64_t stack_left, Decision& decision) {
  const Accumulators accumulators = Accumulators::least_for(problem, decision.tile);
  if (accumulators.bytes() <= stack_left && accumulated.supports(problem, {})) {
    decision.strategy = &accumulated;
    decision.loop = &choose_loop({.kernel = *problem.kernel,
                                  .nest = accumulators.nest(),
                                  .counted = accumulators.counted(),
                                  .resets = accumulators.resets()});
    decision.scratch_bytes = accumulators.bytes();
  } else if (problem.elements() <= heapless_elements && sorted_by_line.supports(problem, {})) {
    // Deciding as for a large call would go deeper into the stack than these calls promise.
    const DefaultFloatMode mode;
    decision = sorted_by_line.propose({problem, {}, this_machine(), built_in_costs, 1}, 1);
    decision.strategy = decision.scratch_bytes <= stack_left ? &sorted_by_line : nullptr;
    decision.cost = {};
  }
}

[[gnu::noinline]] void choose_padded_loop(Program& program) {
  const Problem& problem = program.problem;
  program.padded_loop = &choose_loop({.kernel = *problem.kernel, .nest = problem.nest, .hints = {.padded = true}});
}

}  // namespace

[[gnu::flatten]] void prepare(Program& program, int64_t stack_left, const Tuning* tuning) {
  const Problem& problem = program.problem;
  if (tuning != nullptr || !is_small(problem)) return;
  const kernels::Kernel& kernel = *problem.kernel;
  const Nest& nest = problem.nest;
  const int64_t fewest_checked = problem.must_check ? 1 : few_keys;
  if (!problem.has_valid_keys && problem.contiguous_keys >= fewest_checked && kernels::is_common(nest.index_type) &&
      problem.size() <= kernels::longest_quick_axis) {
    const kernels::IndexKernels& checks = dispatch::index_kernels();
    program.quick_check =
        nest.index_type == kernels::IndexType::int32 ? checks.all_valid_int32 : checks.all_valid_int64;
  }

  Decision& decision = program.decision;
  decision.tile = {nest.planes.extent, problem.width()};
  if (!problem.runs_in_place()) return decide_on_stack(problem, stack_left, decision);
  decision.strategy = kernel.gathers ? &gathered : &direct;
  decision.loop = &choose_loop({kernel, nest});
  if (program.quick_check != nullptr && problem.may_be_padded()) choose_padded_loop(program);
  if (!problem.updates_suffice()) {
    read_one_value(*new (&program.reset_nest) Nest(nest));
    decision.reset_loop = &choose_loop({dispatch::mover(kernel.element_bytes), program.reset_nest});
  }
  program.is_one_loop = problem.outer.empty() && !kernel.has_arg && !tracing();
}

Outcome run_by_strategy(const char* name, const Program& program, Addresses data, const Axes* whole_arg,
                        Context& context) {
  const Job job{program.problem, data, whole_arg};
  if (program.decision.strategy == nullptr) return run_large(name, job, context);
  if (context.scratch.is_query()) return Outcome::done;
  const DefaultFloatMode mode;
  context.threads.set_host_mode(mode.previous());
  const kernels::Survey keys = check_keys(program, data, context.threads);
  Decision decision = program.decision;
  decision.skips_checks = keys.valid;
  const bool padded = decision.hints.padded = !keys.valid && program.padded_loop != nullptr;
  if (padded) decision.loop = program.padded_loop;
  if (tracing()) explain(name, {program.problem, {.padded = padded}, this_machine(), built_in_costs, 1}, decision, 0);
  if (!keys.in_range) return Outcome::index_out_of_range;
  decision.strategy->run(job, decision, context.threads, context.scratch.take(decision.scratch_bytes));
  return Outcome::done;
}

}  // namespace tk::planner

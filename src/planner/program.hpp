// The planner's two steps: `prepare` needs no data, and `run` does the rest. A plain call takes one after the other, a
// prepared call keeps the program, and a scratch query runs it without touching a tensor.
#pragma once

#include "dispatch/dispatch.hpp"
#include "strategies/strategy.hpp"

namespace tk::planner {

using namespace strategies;

/// A call with up to so many keys and bytes is small: comparing strategies would take longer than any choice could
/// save, and it is over before a second thread has started.
inline constexpr int64_t small_keys = 16384;
inline constexpr int64_t small_bytes = 128 << 10;

/// A problem, and all that can be decided about it without its data.
struct Program {
  Problem problem;
  /// For a small call. A large one has no strategy here, as each run decides from its own index and threads.
  Decision decision;
  /// For a small call whose keys are contiguous and of a common type, if they must be checked, or are so many that a
  /// loop without checks repays that.
  kernels::QuickCheck quick_check = nullptr;
  /// Takes the place of the decision's loop where that check fails, and the policy skips such keys.
  const Loop* padded_loop = nullptr;
  /// The decision comes down to one call of its loop, after one of its reset loop if it has that.
  bool is_one_loop = false;
  union {
    Nest reset_nest;  ///< set along with a reset loop
  };

  Program() {}  // NOLINT(modernize-use-equals-default): few programs have a `reset_nest`, and starting one takes time
};

/// Completes a program whose problem is arranged, and has updates and destinations. Its runs will have `stack_left`
/// bytes of scratch on the stack. With a `tuning`, no call is small.
void prepare(Program& program, int64_t stack_left, const Tuning* tuning);

/// Gives whether a small call's keys pass, and whether they are all in [0, size).
inline kernels::Survey check_keys(const Program& program, Addresses data, const Threads& threads) {
  const Problem& problem = program.problem;
  if (program.quick_check != nullptr && program.quick_check(data[op::index], problem.contiguous_keys, problem.size()))
    return {.in_range = true, .valid = true};
  return problem.must_check ? survey_index({problem, data}, threads, /*order=*/false)
                            : kernels::Survey{.in_range = true, .valid = problem.has_valid_keys};
}

Outcome run_by_strategy(const char* name, const Program& program, Addresses data, const Axes* whole_arg,
                        Context& context);

/// `name` is the operator's, for the trace. The addresses and `whole_arg` are those of a Job.
[[gnu::always_inline]] inline Outcome run(const char* name, const Program& program, Addresses data,
                                          const Axes* whole_arg, Context& context) {
  if (!program.is_one_loop || context.scratch.is_query())
    return run_by_strategy(name, program, data, whole_arg, context);
  const kernels::Survey keys = check_keys(program, data, context.threads);
  if (!keys.in_range) return Outcome::index_out_of_range;

  const kernels::Kernel& kernel = *program.problem.kernel;
  static constexpr UpdateOptions checking{.rule = {}};
  static constexpr UpdateOptions unchecked{.rule = {}, .skips_checks = true};
  static constexpr UpdateOptions padded{.rule = {}, .hints = {.padded = true}};
  const bool is_padded = !keys.valid && program.padded_loop != nullptr;
  const UpdateOptions& options = keys.valid ? unchecked : is_padded ? padded : checking;
  const UpdateLoop loop = (is_padded ? program.padded_loop : program.decision.loop)->run;
  if (program.decision.reset_loop != nullptr) {
    std::byte* identities[op::operand_count] = {};
    identities[op::target] = data[op::target];
    identities[op::index] = data[op::index];
    identities[op::values] = identity_of(kernel);
    program.decision.reset_loop->run(dispatch::mover(kernel.element_bytes), program.reset_nest, identities, options);
  }
  if (kernel.uses_floats || program.problem.nest.conversion != nullptr) {
    const DefaultFloatMode mode;  // reading it takes as long as a few updates
    loop(kernel, program.problem.nest, data, options);
  } else {
    loop(kernel, program.problem.nest, data, options);
  }
  return Outcome::done;
}

}  // namespace tk::planner

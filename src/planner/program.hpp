// The planner's two steps: `prepare` needs no data, and `run` does the rest. A plain call takes one after the other, a
// prepared call keeps the program, and a scratch query runs it without touching a tensor.
#pragma once

#include "strategies/strategy.hpp"

namespace tk::planner {

using namespace strategies;

/// A call with up to so many keys and bytes is small: comparing strategies would take longer than any choice could
/// save, and it is over before a second thread has started.
inline constexpr int64_t small_keys = 4096;
inline constexpr int64_t small_bytes = 64 << 10;

/// A problem, and all that can be decided about it without its data.
struct Program {
  Problem problem;
  /// For a small call. A large one has no strategy here, as each run decides from its own index and threads.
  Decision decision;
  /// For a small call whose keys are contiguous and must be checked.
  kernels::RangeCheck check_keys = nullptr;
  /// The decision comes down to one call of its loop, and one of its reset loop if it has that.
  bool is_one_loop = false;
};

/// Completes a program whose problem is arranged, and has updates and destinations. Its runs will have `stack_left`
/// bytes of scratch on the stack. With a `tuning`, no call is small.
void prepare(Program& program, int64_t stack_left, const Tuning* tuning);

/// `name` is the operator's, for the trace. The addresses and `whole_arg` are those of a Job.
Outcome run(const char* name, const Program& program, Addresses data, const Axes* whole_arg, Context& context);

}  // namespace tk::planner

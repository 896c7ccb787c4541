// The ways to carry out a problem. Each gives the serial loop's bits, since none reorders the updates of a destination.
#pragma once

#include <array>
#include <cstddef>
#include <limits>

#include "strategies/costs.hpp"

namespace tk::strategies {

/// Where a key that is out of range is found.
enum class Check {
  before,       ///< in a pass that the planner makes, unless the keys need none
  with_order,   ///< the same, always, and that pass must also find the index sorted
  by_strategy,  ///< in its first pass over the keys, which writes to scratch alone
  on_trial,     ///< the same, but it also fails if the index is not sorted, and the planner then decides again
};

struct Strategy;

/// All that is decided about a call.
struct Decision {
  const Strategy* strategy = nullptr;
  const Loop* loop = nullptr;        ///< null for a strategy that goes by groups
  const Loop* reset_loop = nullptr;  ///< for a pass that resets an excluded `self`
  int64_t tasks = 1;
  TileShape tile = {};
  int64_t copies = 1;  ///< of the accumulators, each for a stretch of the updates
  Check check = Check::before;
  bool skips_checks = false;  ///< the planner has found every key in [0, size), and the loop need not look again
  kernels::Hints hints = {};
  int64_t scratch_bytes = 0;
  Cost cost = {};
};

/// For a strategy that could run a problem, but never faster than another.
inline constexpr Decision no_proposal{.cost = {std::numeric_limits<double>::infinity(), 0}};

template <Check check>
Check always(const Request& /*request*/, const Decision& /*decision*/) {
  return check;
}

struct Strategy {
  const char* name;
  /// Whether it gives the right result. Nothing about speed belongs here.
  bool (*supports)(const Problem& problem, IndexFacts facts);
  /// How it would go about the problem with up to `tasks`, with the scratch and the time that this takes. The planner
  /// adds the cost of its own check. Nothing about correctness belongs here.
  Decision (*propose)(const Request& request, int64_t tasks);
  /// Returns false, with nothing written, if it finds a key that is out of range and an error.
  bool (*run)(const Job& job, const Decision& decision, const Threads& threads, std::byte* scratch);
  /// Who must check the keys of such a decision, so that nothing is written before all have passed.
  Check (*check)(const Request& request, const Decision& decision) = always<Check::before>;
};

extern const Strategy direct;
extern const Strategy direct_by_key;
extern const Strategy accumulated;
extern const Strategy accumulated_by_key;
extern const Strategy accumulated_in_rounds;
extern const Strategy staged;
extern const Strategy partitioned;
extern const Strategy presorted;
extern const Strategy presorted_on_trial;
extern const Strategy planned;
extern const Strategy sorted;
extern const Strategy sorted_by_line;
extern const Strategy deduplicated;
extern const Strategy gathered;

/// Of two that cost the same, the first is taken. Short calls compare the first `usual_scatters` alone.
inline constexpr std::array scatters = {
    &direct,      &accumulated, &deduplicated,       &planned, &direct_by_key,  &accumulated_by_key,   &staged,
    &partitioned, &presorted,   &presorted_on_trial, &sorted,  &sorted_by_line, &accumulated_in_rounds};
inline constexpr std::size_t usual_scatters = 4;

/// The tile whose planes and columns give each of `tasks` an even share. It has no more planes than `most_planes`.
TileShape even_tile(const Problem& problem, const Machine& machine, int64_t tasks, bool cuts_columns,
                    int64_t most_planes);

/// The tile of a move that `transposes_slices`: a whole slice, or an even share of its longer side if the `slices` that
/// tasks can share out are too few for them.
TileShape even_slice(const Problem& problem, int64_t slices, int64_t tasks);

/// The cheaper of propose(false) and propose(true), which cuts columns, where the planes alone cannot keep the tasks
/// evenly busy.
template <class Propose>
Decision with_or_without_cuts(const Problem& problem, int64_t tasks, Propose propose) {
  const Decision whole = propose(false);
  if (problem.width() == 1 || problem.planes() % tasks == 0 || problem.planes() >= 8 * tasks) return whole;
  const Decision cut = propose(true);
  return cut.cost.elapsed < whole.cost.elapsed ? cut : whole;
}

/// As many planes as stay in a cache of `bytes` from one pass over them to the next.
int64_t planes_within(const Request& request, int64_t bytes);

/// The first write of a call with an `arg`: all of it becomes -1.
void clear_arg(const Job& job, const Threads& threads);

}  // namespace tk::strategies

#include "planner/run.hpp"

#include <algorithm>

#include "passes/accumulators.hpp"
#include "planner/choose.hpp"
#include "planner/explain.hpp"

namespace tk::planner {
namespace {

/// Calls of up to so many updates take nothing from the allocator.
constexpr int64_t heapless_updates = 256;

/// Others promise to take under 1 MiB plus 128 bytes for each update. The rest of that is for copies of their inputs.
constexpr int64_t scratch_allowance = 768 << 10;
constexpr int64_t scratch_per_update = 88;

/// For so few updates, comparing strategies would take longer than any choice could save.
constexpr int64_t small_call = 1024;

/// Looking for repeats in the index of fewer updates costs more than rows would save.
constexpr int64_t fewest_collapsed = 4096;

class Runner {
 public:
  Runner(const char* name, Context& context) : name_(name), context_(context), machine_(context.threads.machine()) {}

  Outcome run(const Problem& problem) {
    if (Decision decision; decide_small(problem, decision)) {
      if (tracing()) explain(name_, request(problem, {}, 1), decision, 0);
      if (problem.must_check && !survey_index(problem, context_.threads, false).in_range)
        return Outcome::index_out_of_range;
      return execute(problem, decision, context_.scratch.take(decision.scratch_bytes));
    }
    return run_large(problem);
  }

  [[gnu::noinline]] Outcome run_large(const Problem& problem) {
    // Collapsing only saves time, so it is no error if there is no memory for it.
    if (const int64_t bytes = collapse_bytes(problem); bytes != 0 && rows_seem_to_repeat(problem)) {
      auto* const keys = reinterpret_cast<int64_t*>(context_.scratch.take(bytes));
      if (keys != nullptr && collapse_index(problem, keys, context_.threads))
        return decide_and_run(collapsed(problem, keys));
    }
    return decide_and_run(problem);
  }

  /// The most that `run` could take from the allocator, whatever the index holds.
  void foresee(const Problem& problem) {
    if (Decision decision; decide_small(problem, decision)) return;
    int64_t most = 0;
    if (const int64_t bytes = collapse_bytes(problem); bytes != 0) {
      most = most_for_any_index(problem) - context_.scratch.heap_bytes_for(bytes);
      auto* const keys = reinterpret_cast<int64_t*>(context_.scratch.take(bytes));
      most = std::max(most, most_for_any_index(collapsed(problem, keys)));
    }
    context_.scratch.foresee(std::max(most, most_for_any_index(problem)));
  }

 private:
  [[nodiscard]] Request request(const Problem& problem, IndexFacts facts, int64_t threads) const {
    const Tuning* const tuning = context_.tuning;
    return {problem, facts, machine_, tuning != nullptr && tuning->costs != nullptr ? *tuning->costs : built_in_costs,
            threads};
  }

  [[nodiscard]] int64_t threads_for(const Problem& problem) const {
    return problem.elements() <= heapless_updates && context_.tuning == nullptr ? 1 : context_.threads.available();
  }

  [[nodiscard]] int64_t scratch_limit(const Problem& problem) const {
    const int64_t updates = problem.elements();
    return updates <= heapless_updates ? context_.scratch.stack_left()
                                       : scratch_allowance + product(updates, scratch_per_update);
  }

  [[nodiscard]] int64_t collapse_bytes(const Problem& problem) const {
    return problem.elements() >= fewest_collapsed || context_.tuning != nullptr ? collapsed_bytes(problem) : 0;
  }

  /// One task, which works in `self`, or else with accumulators or a sort on the stack.
  [[nodiscard]] bool decide_small(const Problem& problem, Decision& decision) const {
    if (problem.elements() > small_call || context_.tuning != nullptr) return false;
    decision.tile = {problem.block.planes.extent, problem.width()};
    decision.strategy = problem.kernel->gathers ? &gathered : &direct;
    if (decision.strategy->supports(problem, {})) return true;
    decision.strategy = &accumulated;
    decision.scratch_bytes = Accumulators::least_for(problem, decision.tile).bytes();
    if (accumulated.supports(problem, {}) && decision.scratch_bytes <= context_.scratch.stack_left()) return true;
    // The general way would go deeper into the stack than the smallest calls promise.
    if (problem.elements() > heapless_updates || !sorted_by_line.supports(problem, {})) return false;
    decision = sorted_by_line.propose(request(problem, {}, 1), 1);
    decision.strategy = &sorted_by_line;
    return decision.scratch_bytes <= context_.scratch.stack_left();
  }

  Outcome decide_and_run(const Problem& problem) {
    const int64_t threads = threads_for(problem);
    IndexFacts facts = sample_index(problem, machine_);
    int64_t most_scratch = scratch_limit(problem);
    // It goes round again if the index proves not to be sorted, or the allocator refuses.
    for (;;) {
      const Request asked = request(problem, facts, threads);
      const Decision decision = choose(asked, most_scratch, context_.tuning);
      const bool order = decision.check == Check::with_order;
      if (order || (decision.check == Check::before && !facts.checked)) {
        const kernels::Survey survey = survey_index(problem, context_.threads, order);
        if (!survey.in_range && problem.must_check) return Outcome::index_out_of_range;
        facts.checked = true;
        if (order && !(survey.in_range && survey.sorted)) {
          facts.sorted = false;
          continue;
        }
      }
      std::byte* const scratch = context_.scratch.take(decision.scratch_bytes);
      if (scratch == nullptr) {
        if (decision.scratch_bytes > most_scratch) return Outcome::out_of_memory;
        most_scratch = context_.scratch.stack_left();
        continue;
      }
      const Outcome outcome = execute(problem, decision, scratch);
      if (outcome != Outcome::done && decision.check == Check::on_trial) {
        most_scratch -= context_.scratch.give_back(scratch, decision.scratch_bytes);
        facts.sorted = false;
        continue;
      }
      if (tracing()) explain(name_, asked, decision, most_scratch);
      if (const Tuning* const tuning = context_.tuning; tuning != nullptr && tuning->observer != nullptr)
        tuning->observer(tuning->context, asked, decision);
      return outcome;
    }
  }

  Outcome execute(const Problem& problem, const Decision& decision, std::byte* scratch) const {
    return decision.strategy->run(problem, decision, context_.threads, scratch) ? Outcome::done
                                                                                : Outcome::index_out_of_range;
  }

  /// The index sways the decision through its facts alone, so trying all of those finds the worst.
  [[nodiscard]] int64_t most_for_any_index(const Problem& problem) const {
    const int64_t threads = threads_for(problem);
    int64_t most = 0;
    const auto consider = [&](IndexFacts facts, int64_t spent = 0) {
      const Decision decision =
          choose(request(problem, facts, threads), scratch_limit(problem) - spent, context_.tuning);
      most = std::max(most,
                      context_.scratch.heap_bytes_for(spent) + context_.scratch.heap_bytes_for(decision.scratch_bytes));
      return decision;
    };
    const bool checked = !problem.must_check;
    consider({.checked = checked});
    if (may_seem_local(problem, machine_)) consider({.checked = checked, .local = true});
    if (!may_seem_sorted(problem)) return most;
    const Decision hopeful = consider({.checked = checked, .sorted = true, .local = true});
    if (hopeful.check == Check::with_order) consider({.checked = true, .local = true});
    if (hopeful.check == Check::on_trial)
      consider({.checked = checked, .local = true},
               context_.scratch.heap_bytes_for(hopeful.scratch_bytes) != 0 ? hopeful.scratch_bytes : 0);
    return most;
  }

  const char* name_;
  Context& context_;
  const Machine& machine_;
};

}  // namespace

Outcome run(const char* name, const Problem& problem, Context& context) {
  const DefaultFloatMode mode;
  context.threads.set_host_mode(mode.previous());
  Runner runner(name, context);
  if (!context.scratch.is_query()) return runner.run(problem);
  runner.foresee(problem);
  return Outcome::done;
}

Outcome run_empty(const Problem& problem, Context& context) {
  if (context.scratch.is_query()) return Outcome::done;
  if (problem.must_check && !survey_index(problem, context.threads, false).in_range) return Outcome::index_out_of_range;
  clear_arg(problem, context.threads);
  return Outcome::done;
}

void run_checked_gather(const Problem& problem, const Threads& threads) {
  const Decision decision{.tasks = threads.tasks_for(product(problem.elements(), problem.element_bytes())),
                          .tile = {problem.block.planes.extent, problem.width()}};
  gathered.run(problem, decision, threads, nullptr);
}

}  // namespace tk::planner

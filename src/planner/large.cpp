#include "planner/large.hpp"

#include <algorithm>

#include "planner/choose.hpp"
#include "planner/explain.hpp"

namespace tk::planner {
namespace {

/// A call promises to take under 1 MiB plus 128 bytes for each element. What these leave of that is for copies of
/// inputs.
constexpr int64_t scratch_allowance = 768 << 10;
constexpr int64_t scratch_per_element = 88;

/// Looking for repeats in the index of fewer elements costs more than rows would save.
constexpr int64_t fewest_collapsed = 4096;

class Runner {
 public:
  Runner(const char* name, Context& context) : name_(name), context_(context), machine_(context.threads.machine()) {}

  Outcome run(const Job& job) {
    // Collapsing only saves time, so it is no error if there is no memory for it.
    if (const int64_t bytes = collapse_bytes(job.problem); bytes != 0 && rows_seem_to_repeat(job)) {
      Block rows = job.block();
      rows.data[op::index] = context_.scratch.take(bytes);
      auto* const keys = reinterpret_cast<int64_t*>(rows.data[op::index]);
      if (keys != nullptr && collapse_index(job, keys, context_.threads))
        return decide_and_run({collapsed(job.problem), rows.data, job.whole_arg});
    }
    return decide_and_run(job);
  }

  /// The most that `run` could take from the allocator, whatever the index holds.
  void foresee(const Problem& problem) {
    int64_t most = 0;
    if (const int64_t bytes = collapse_bytes(problem); bytes != 0) {
      most = most_for_any_index(problem) - context_.scratch.heap_bytes_for(bytes);
      context_.scratch.take(bytes);
      most = std::max(most, most_for_any_index(collapsed(problem)));
    }
    context_.scratch.foresee(std::max(most, most_for_any_index(problem)));
  }

 private:
  [[nodiscard]] Request request(const Problem& problem, IndexFacts facts, int64_t threads) const {
    const Tuning* const tuning = context_.tuning;
    return {problem,  facts,
            machine_, tuning != nullptr && tuning->costs != nullptr ? *tuning->costs : built_in_costs,
            threads,  tuning != nullptr ? tuning->loop : nullptr};
  }

  [[nodiscard]] int64_t threads_for(const Problem& problem) const {
    return problem.elements() <= heapless_elements && context_.tuning == nullptr ? 1 : context_.threads.available();
  }

  [[nodiscard]] int64_t scratch_limit(const Problem& problem) const {
    const int64_t elements = problem.elements();
    return elements <= heapless_elements ? context_.scratch.stack_left()
                                         : scratch_allowance + product(elements, scratch_per_element);
  }

  [[nodiscard]] int64_t collapse_bytes(const Problem& problem) const {
    return problem.elements() >= fewest_collapsed || context_.tuning != nullptr ? collapsed_bytes(problem) : 0;
  }

  Outcome decide_and_run(const Job& job) {
    const Problem& problem = job.problem;
    const int64_t threads = threads_for(problem);
    IndexFacts facts = sample_index(job, machine_);
    int64_t most_scratch = scratch_limit(problem);
    bool valid = problem.has_valid_keys;
    // It goes round again if the index proves not to be sorted, or the allocator refuses.
    for (;;) {
      const Request asked = request(problem, facts, threads);
      Decision decision = choose(asked, most_scratch, context_.tuning);
      const bool order = decision.check == Check::with_order;
      if (order || (decision.check == Check::before && !facts.checked)) {
        const kernels::Survey survey = survey_index(job, context_.threads, order);
        if (!survey.in_range && problem.must_check) return Outcome::index_out_of_range;
        facts.checked = true;
        valid = survey.valid;
        if (order && !(survey.in_range && survey.sorted)) {
          facts.sorted = false;
          continue;
        }
      }
      if (!prefetches(decision.hints)) decision.skips_checks = valid;
      std::byte* const scratch = context_.scratch.take(decision.scratch_bytes);
      if (scratch == nullptr) {
        if (decision.scratch_bytes > most_scratch) return Outcome::out_of_memory;
        most_scratch = context_.scratch.stack_left();
        continue;
      }
      const bool done = decision.strategy->run(job, decision, context_.threads, scratch);
      if (!done && decision.check == Check::on_trial) {
        most_scratch -= context_.scratch.give_back(scratch, decision.scratch_bytes);
        facts.sorted = false;
        continue;
      }
      if (tracing()) explain(name_, asked, decision, most_scratch);
      if (const Tuning* const tuning = context_.tuning; tuning != nullptr && tuning->observer != nullptr)
        tuning->observer(tuning->context, asked, decision);
      return done ? Outcome::done : Outcome::index_out_of_range;
    }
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
    if (may_seem_padded(problem)) consider({.checked = checked, .padded = true});
    if (may_seem_local(problem, machine_)) {
      consider({.checked = checked, .local = true});
      if (problem.has_rows()) {
        for (const bool local : {false, true}) consider({.checked = checked, .local = local, .gradual = true});
      }
    }
    if (!may_seem_sorted(problem)) return most;
    const Decision hopeful = consider({.checked = checked, .sorted = true, .local = true, .gradual = true});
    if (hopeful.check == Check::with_order) consider({.checked = true, .local = true, .gradual = true});
    if (hopeful.check == Check::on_trial)
      consider({.checked = checked, .local = true, .gradual = true},
               context_.scratch.heap_bytes_for(hopeful.scratch_bytes) != 0 ? hopeful.scratch_bytes : 0);
    return most;
  }

  const char* name_;
  Context& context_;
  const Machine& machine_;
};

}  // namespace

Outcome run_large(const char* name, const Job& job, Context& context) {
  const DefaultFloatMode mode;
  context.threads.set_host_mode(mode.previous());
  Runner runner(name, context);
  if (!context.scratch.is_query()) return runner.run(job);
  runner.foresee(job.problem);
  return Outcome::done;
}

}  // namespace tk::planner

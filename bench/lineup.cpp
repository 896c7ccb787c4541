#include "lineup.hpp"

#include <memory>
#include <string>

#include "case.hpp"
#include "contenders/csr_loop.hpp"
#include "contenders/library.hpp"
#include "contenders/plain_loop.hpp"
#include "contenders/segment_loop.hpp"

namespace tk::bench {
namespace {

/// `threads` is as in a `Comparison`.
Contender library(const std::string& name, const Workload& workload, int threads, const Framework& framework,
                  decltype(&tk_call) make_call = tk_call) {
  const auto set_up = [threads, make_call, &framework](const Problem& problem) {
    const auto claimed = std::make_shared<Executor>(in_turn(threads));
    const Executor* const lent = framework.lends_pool ? &framework.pool : nullptr;
    const Options options{.max_threads = threads, .executor = threads > 1 ? claimed.get() : lent};
    return Call{.run = make_call(problem, options),
                .scratch = static_cast<double>(peak_scratch(problem, options)),
                .kept = claimed};
  };
  return {name, set_up, workload.op == Op::plan_softmax ? Match::close : Match::exact};
}

/// `contender` on data of its own, against whose result it is checked.
Contender on_twin(const Contender& contender, const Workload& twin) {
  const auto set_up = [=](const Problem&) {
    const auto subject = std::make_shared<Case>(twin);
    return Call{[subject, call = subject->verified(contender)] { call.run(); }};
  };
  return {contender.name, set_up, Match::none};
}

std::vector<Contender> rivals(const Comparison& row, const Framework& framework) {
  const Contender loop{"loop", [](const Problem& problem) { return Call{plain_loop(problem)}; }, Match::none};
  const auto with_pytorch = [&](const Contender& other) {
    std::vector<Contender> all = framework.contenders(row.workload);
    all.push_back(other);
    return all;
  };
  switch (row.rival) {
    case Rival::peers:
      return with_pytorch(loop);
    case Rival::parallel_peers:
      return with_pytorch(
          {"CSR loop", [&](const Problem& problem) { return Call{csr_loop(problem, framework.pool)}; }});
    case Rival::pytorch:
      return framework.contenders(row.workload);
    case Rival::loop:
      return {loop};
    case Rival::segment_loop:
      return {{"loop on offsets", [](const Problem& problem) { return Call{segment_loop(problem)}; }}};
    case Rival::tk_one_thread:
      return {library("one thread", row.workload, 1, framework)};
    case Rival::tk_on_twin:
      return {on_twin(library(row.twin_name, row.twin, row.threads, framework), row.twin)};
    case Rival::twin_and_pytorch:
      return with_pytorch(on_twin(library(row.twin_name, row.twin, row.threads, framework), row.twin));
  }
  return {};
}

}  // namespace

std::vector<Contender> lineup(const Comparison& comparison, const Framework& framework) {
  std::vector<Contender> all = rivals(comparison, framework);
  if (comparison.also_prepared)
    all.insert(all.begin(),
               library("tk prepared", comparison.workload, comparison.threads, framework, tk_prepared_call));
  all.insert(all.begin(), library("tk", comparison.workload, comparison.threads, framework));
  return all;
}

}  // namespace tk::bench

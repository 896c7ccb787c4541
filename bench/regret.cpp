// How much the planner loses: on seeded random calls, the time of its choice over that of the best forced one.
//   tk_regret [--seed N] [--calls N] [--threads N] [--all] [--fit]
// --all prints every call and not just the losses. --fit also prints the Costs that explain the measured times best.
#include <algorithm>
#include <array>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <optional>
#include <string_view>
#include <vector>

#include "comparisons.hpp"
#include "contenders/library.hpp"
#include "planner/choose.hpp"

namespace tk::bench {
namespace {

using strategies::Costs;
using strategies::Decision;
using strategies::Request;
using strategies::Strategy;

/// One way to make a call.
struct Way {
  const Strategy* strategy = nullptr;  ///< null leaves it to the planner
  std::int64_t tasks = 0;
  Decision decision = {};  ///< what came of that
  std::vector<double> nanoseconds = {};

  [[nodiscard]] double time() const { return *std::min_element(nanoseconds.begin(), nanoseconds.end()); }
  [[nodiscard]] bool same_as(const Way& other) const {
    return decision.strategy == other.decision.strategy && decision.tasks == other.decision.tasks;
  }
};

/// A call as the planner saw it, and its ways, the planner's own first. The problem's data is gone.
struct Timed {
  passes::Problem problem;
  passes::IndexFacts facts;
  std::int64_t threads = 1;
  std::vector<Way> ways;
  double weight = 1;  ///< in the fit

  [[nodiscard]] const Way& best() const {
    return *std::min_element(ways.begin(), ways.end(), [](const Way& a, const Way& b) { return a.time() < b.time(); });
  }
  /// Two timings of one decision differ by noise alone.
  [[nodiscard]] double regret() const { return ways[0].same_as(best()) ? 1 : ways[0].time() / best().time(); }
};

Timed measure(const Problem& problem, int threads) {
  Timed timed;
  struct Seen {
    Timed& timed;
    Decision decision;
  } seen{timed, {}};
  detail::Tuning tuning{.observer =
                            [](void* context, const Request& request, const Decision& decision) {
                              auto& [call, last] = *static_cast<Seen*>(context);
                              last = decision;
                              if (!call.ways.empty()) return;
                              call.problem = request.problem;
                              call.facts = request.facts;
                              call.facts.checked = false;
                              call.threads = request.threads;
                            },
                        .context = &seen};
  const auto call = tk_call(problem, {.max_threads = threads, .tuning = &tuning});
  const auto time = [&](Way& way) {
    using Clock = std::chrono::steady_clock;
    tuning.strategy = way.strategy;
    tuning.tasks = way.tasks;
    // The first runs bring the caches and the threads into the state that this way leaves them in.
    const auto until = Clock::now() + std::chrono::milliseconds(1);
    for (int runs = 0; runs < 8 && (runs == 0 || Clock::now() < until); ++runs) {
      const auto start = Clock::now();
      call();
      way.nanoseconds.push_back(std::chrono::duration<double, std::nano>(Clock::now() - start).count());
    }
    way.decision = seen.decision;
  };

  Way chosen;
  time(chosen);
  timed.ways.push_back(chosen);
  for (const Strategy* const strategy : planner::candidates_for(timed.problem)) {
    for (std::int64_t tasks = 1; tasks <= timed.threads && strategy->supports(timed.problem, timed.facts); tasks *= 2) {
      // What is expected to take many times as long would take most of this program's time.
      const Request request(timed.problem, timed.facts, tuning.machine, strategies::built_in_costs, timed.threads);
      if (planner::propose(request, *strategy, tasks).cost.elapsed > 8 * chosen.decision.cost.elapsed) continue;
      Way way{strategy, tasks};
      time(way);
      const bool repeated = timed.ways.size() > 1 && way.same_as(timed.ways.back());
      if (way.decision.strategy == strategy && !repeated) timed.ways.push_back(way);
    }
  }
  // They take turns, and those that are far behind sit out.
  for (const double within : {4.0, 2.0, 1.5}) {
    for (Way& way : timed.ways) {
      if (way.strategy == nullptr || way.time() < within * timed.best().time()) time(way);
    }
  }
  // The least of many noisy times flatters the winner, so an apparent loss is timed again, for longer.
  for (int turn = 0; turn < 12 && timed.regret() > 1.2; ++turn) {
    time(timed.ways[0]);
    time(timed.ways[&timed.best() - timed.ways.data()]);
  }
  return timed;
}

/// The mean square of the logarithm of estimate over time, where ways that are far behind count less, plus the regret
/// that the estimates would lead to.
double misfit(const std::vector<Timed>& calls, const Costs& costs) {
  double sum = 0;
  for (const Timed& call : calls) {
    const Request request(call.problem, call.facts, runtime::this_machine(), costs, call.threads);
    const double best = call.best().time();
    double squares = 0;
    double weights = 0;
    double regrets = 0;
    double chances = 0;
    for (std::size_t i = 1; i < call.ways.size(); ++i) {
      const Way& way = call.ways[i];
      const double estimate = planner::propose(request, *way.strategy, way.tasks).cost.elapsed;
      const double error = std::log(estimate / way.time());
      const double weight = best / std::min(way.time(), estimate + best);
      squares += weight * error * error;
      weights += weight;
      const double chance = std::pow(best / estimate, 12);  // a smooth stand-in for taking the least
      regrets += chance * std::log(way.time() / best);
      chances += chance;
    }
    sum += call.weight * (squares / weights + 3 * regrets / chances);
  }
  return sum / static_cast<double>(calls.size());
}

/// Takes this machine's overall speed out of the times, since only the ratios of the constants matter.
void normalise(std::vector<Timed>& calls) {
  double logs = 0;
  for (const Timed& call : calls) logs += std::log(call.ways[0].time() / call.ways[0].decision.cost.elapsed);
  const double slowdown = std::exp(logs / static_cast<double>(calls.size()));
  for (Timed& call : calls) {
    for (Way& way : call.ways) way.nanoseconds = {way.time() / slowdown};
  }
}

/// Scales one constant after the other while that helps. A pull toward where it was keeps what other machines taught.
void fit(const std::vector<Timed>& calls) {
  using Constants = std::array<double, sizeof(Costs) / sizeof(double)>;
  const auto start = std::bit_cast<Constants>(strategies::built_in_costs);
  const auto loss = [&](const Constants& constants) {
    double drift = 0;
    for (std::size_t i = 0; i < start.size(); ++i) drift += std::pow(std::log(constants[i] / start[i]), 2);
    return misfit(calls, std::bit_cast<Costs>(constants)) + drift / 300;
  };
  Constants constants = start;
  double least = loss(constants);
  std::printf("misfit %.3f", least);
  for (const double step : {1.5, 1.5, 1.2, 1.2, 1.08, 1.08}) {
    for (double& constant : constants) {
      for (const double factor : {step, 1 / step}) {
        for (double tried = 0; constant *= factor, (tried = loss(constants)) < least;) least = tried;
        constant /= factor;
      }
    }
  }
  std::printf(", and %.3f with these Costs:", least);
  for (const double constant : constants) std::printf(" %.2g", constant);
  std::puts("");
}

void print(const Workload& workload, int number, const Timed& timed) {
  std::printf("%4d %5.2f %s\n    ", number, timed.regret(), describe(workload).c_str());
  for (const Way& way : timed.ways) {
    if (way.strategy != nullptr && way.time() > 1.25 * timed.best().time()) continue;
    std::printf(" %s%s/%d %.1f us (expected %.1f)", way.strategy == nullptr ? "chose " : "",
                way.decision.strategy->name, static_cast<int>(way.decision.tasks), way.time() / 1000,
                way.decision.cost.elapsed / 1000);
  }
  std::puts("");
}

int run(const std::vector<std::string_view>& arguments) {
  const auto find = [&](std::string_view flag) { return std::find(arguments.begin(), arguments.end(), flag); };
  const auto number = [&](std::string_view flag, int otherwise) {
    return arguments.end() - find(flag) > 1 ? static_cast<int>(std::strtol(find(flag)[1].data(), nullptr, 10))
                                            : otherwise;
  };
  constexpr double loss = 1.5;
  std::vector<Timed> calls;
  double logs = 0;
  double worst = 1;
  int losses = 0;
  const bool fits = find("--fit") != arguments.end();
  const int random_calls = number("--calls", 300);
  for (int call = 0; call < random_calls; ++call) {
    const Workload workload = random_workload(number("--seed", 1), call);
    calls.push_back(measure(make_problem(workload), number("--threads", 0)));
    const double regret = calls.back().regret();
    if (regret > loss || find("--all") != arguments.end()) print(workload, call, calls.back());
    logs += std::log(regret);
    worst = std::max(worst, regret);
    losses += regret > loss ? 1 : 0;
  }
  std::printf("regret %.3f as a geometric mean; %d of %zu calls over %.1f; worst %.2f\n",
              std::exp(logs / static_cast<double>(calls.size())), losses, calls.size(), loss, worst);
  if (!fits) return 0;
  // The random calls seldom outgrow the last cache by much. These do, and are few, so they count more.
  for (const Comparison& comparison : comparisons(1, 0)) {
    if (!comparison.name.starts_with("chosen/") || comparison.workload.op == Op::fill) continue;
    calls.push_back(measure(make_problem(comparison.workload), number("--threads", 0)));
    calls.back().weight = 3;
    if (calls.back().regret() > 1.2) print(comparison.workload, 0, calls.back());
  }
  normalise(calls);
  fit(calls);
  return 0;
}

}  // namespace
}  // namespace tk::bench

int main(int argc, char** argv) { return tk::bench::run({argv + 1, argv + argc}); }

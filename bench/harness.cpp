#include "harness.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <charconv>
#include <exception>
#include <iostream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string_view>

#include <benchmark/benchmark.h>
#include <tk/isa.hpp>

#include "case.hpp"
#include "comparisons.hpp"
#include "lineup.hpp"

namespace tk::bench {
namespace {

constexpr double seconds_per_turn = 4e-3;

/// What Google Benchmark has no option for.
struct Settings {
  int turns = 0;
  int seed = 2027;  // the planner's costs are fitted on seed 1
  int calls = 300;
  int small_pages = 0;
};

void print_help() {
  benchmark::PrintDefaultHelp();
  std::cout << "          [--turns=<n>]      time the contenders of each call in n short turns, and tk twice in each\n"
               "          [--seed=<n>]       of the random calls\n"
               "          [--calls=<n>]      how many random calls; a third as many use plans\n"
               "          [--small_pages=1]  use no huge pages\n";
}

Settings read_settings(int argc, char** argv) {
  Settings settings;
  const std::map<std::string_view, int*> numbers{{"--turns=", &settings.turns},
                                                 {"--seed=", &settings.seed},
                                                 {"--calls=", &settings.calls},
                                                 {"--small_pages=", &settings.small_pages}};
  for (const std::string_view argument : std::vector(argv + 1, argv + argc)) {
    const std::size_t digits = argument.find('=') + 1;
    const auto number = numbers.find(argument.substr(0, digits));
    if (number == numbers.end()) throw std::invalid_argument("unknown option " + std::string(argument));
    const auto [end, error] = std::from_chars(argument.begin() + digits, argument.end(), *number->second);
    if (error != std::errc() || end != argument.end() || *number->second < 0)
      throw std::invalid_argument(std::string(argument) + " needs a whole number");
  }
  return settings;
}

/// The data of one workload at a time, since that of all would not fit in memory.
class Stage {
 public:
  explicit Stage(const Framework& framework) : framework_(framework) {}

  void measure(benchmark::State& state, const Comparison& row, const Contender& contender) {
    framework_.set_threads(row.threads == 1 ? 1 : framework_.pool.concurrency);
    const Call& call = enter(row, contender);
    for ([[maybe_unused]] const auto iteration : state) call.run();
    state.SetBytesProcessed(state.iterations() * bytes_of_call(subject_->problem()));
    state.SetLabel(describe(row.workload));
    if (call.scratch > 0) state.counters["scratch"] = call.scratch;
  }

 private:
  const Call& enter(const Comparison& row, const Contender& contender) {
    if (!subject_ || subject_->problem().workload != row.workload) {
      calls_.clear();
      subject_.emplace(row.workload);
    }
    const std::string key = row.name + contender.name;
    if (!calls_.contains(key)) calls_[key] = subject_->verified(contender);
    return calls_[key];
  }

  const Framework& framework_;
  std::optional<Case> subject_;
  std::map<std::string, Call> calls_;
};

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns what is registered
auto* add_benchmark(Stage& stage, const Comparison& row, const Contender& contender) {
  const std::string name = row.name + "/" + path_of(row.workload) + "/" + contender.name;
  const auto measure = [&stage, &row, contender](benchmark::State& state) { stage.measure(state, row, contender); };
  return benchmark::RegisterBenchmark(name.c_str(), measure)
      ->UseRealTime()
      ->Unit(row.name.starts_with("small/") ? benchmark::kNanosecond : benchmark::kMicrosecond);
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

/// Random interleaving shuffles the repetitions of all calls, which would make the data anew for each. These turns stay
/// within one call.
void add_turns(Stage& stage, const Comparison& row, std::vector<Contender> contenders, int turns) {
  // The gap between tk's two times is the noise.
  contenders.push_back(contenders.front());
  contenders.back().name = "tk again";
  for (int turn = 0; turn < turns; ++turn) {
    for (const Contender& contender : contenders) add_benchmark(stage, row, contender)->MinTime(seconds_per_turn);
    std::reverse(contenders.begin(), contenders.end());  // so that none always follows another
  }
}

}  // namespace

int run_benchmarks(int argc, char** argv, const Framework& framework) try {
  benchmark::Initialize(&argc, argv, print_help);
  const Settings settings = read_settings(argc, argv);
  if (settings.small_pages != 0) prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  benchmark::AddCustomContext("tk", TK_BENCH_VERSIONS);
  benchmark::AddCustomContext("isa", isa());
  benchmark::AddCustomContext("pytorch", framework.version);
  benchmark::AddCustomContext("seed", std::to_string(settings.seed));

  Stage stage(framework);
  const std::vector<Comparison> rows = comparisons(settings.seed, settings.calls);
  for (const Comparison& row : rows) {
    if (settings.turns > 0) {
      add_turns(stage, row, lineup(row, framework), settings.turns);
    } else {
      for (const Contender& contender : lineup(row, framework)) add_benchmark(stage, row, contender);
    }
  }
  return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

}  // namespace tk::bench

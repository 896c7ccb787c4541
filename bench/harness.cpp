#include "harness.hpp"

#include <algorithm>
#include <cmath>
#include <exception>
#include <iostream>
#include <map>
#include <optional>
#include <stdexcept>
#include <string_view>
#include <utility>

#include <benchmark/benchmark.h>

#include "contenders/plain_loop.hpp"

namespace tk::bench {
namespace {

constexpr double seconds_per_timing = 0.05;
constexpr int calls_per_model = 2;
/// What `Match::close` allows: enough for bfloat16 sums that round at every step.
constexpr double rounding_tolerance = 0.02;

using Samples = std::vector<std::vector<double>>;

Samples sample_outputs(const Problem& problem) {
  Samples samples;
  for (const Array& output : outputs(problem)) samples.push_back(output.sample());
  return samples;
}

double distance(const std::vector<double>& a, const std::vector<double>& b) {
  double total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += std::abs(a[i] - b[i]);
  return total;
}

/// One workload's data, and the contenders that have proved themselves on it.
class Track {
 public:
  struct Entry {
    Call call;
    benchmark::UserCounters counters;
  };

  explicit Track(const Workload& workload) : problem_(make_problem(workload)), before_(sample_outputs(problem_)) {
    run_plain_loop(problem_);
    expected_ = sample_outputs(problem_);
  }

  [[nodiscard]] const Problem& problem() const { return problem_; }

  const Entry& enter(const Contender& contender) {
    if (!entries_.contains(contender.name)) {
      Entry entry{contender.prepare(problem_), {{"updates", static_cast<double>(problem_.updates)}}};
      if (contender.match != Match::none) verify(contender, entry.call);
      if (entry.call.peak_scratch) entry.counters["scratch_bytes"] = static_cast<double>(entry.call.peak_scratch());
      entries_.emplace(contender.name, std::move(entry));
    }
    return entries_.at(contender.name);
  }

 private:
  // The error is weighed against the change that the call should make, so doing nothing fails however little that is.
  void verify(const Contender& contender, const Call& call) const {
    reset(problem_);
    call.run();
    if (call.collect) call.collect();
    const Samples actual = sample_outputs(problem_);
    const double tolerance = contender.match == Match::exact ? 0 : rounding_tolerance;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double error = distance(actual[i], expected_[i]) / distance(before_[i], expected_[i]);
      if (std::isnan(error) || error > tolerance) {
        throw std::runtime_error(problem_.workload.name + ": " + contender.name +
                                 " differs from the plain loop, with a relative error of " + std::to_string(error));
      }
    }
  }

  Problem problem_;
  Samples before_;
  Samples expected_;
  std::map<std::string, Entry> entries_;
};

/// `track` holds one workload at a time, since the data of all would not fit in memory.
void measure(benchmark::State& state, std::optional<Track>& track, const Workload& workload,
             const Contender& contender) {
  if (!track || track->problem().workload.name != workload.name) track.emplace(workload);
  const auto& [call, counters] = track->enter(contender);
  // Products drift toward denormals and infinities from call to call.
  if (workload.reduction.reduce == Reduce::prod) reset(track->problem());

  if (contender.timing == Timing::modelled) {
    for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(call.model());
  } else {
    for ([[maybe_unused]] auto iteration : state) call.run();
  }
  state.counters = counters;
  state.SetBytesProcessed(state.iterations() * least_bytes(track->problem()));
}

// NOLINTBEGIN(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns what is registered
void register_benchmark(std::optional<Track>& track, const Workload& workload, const Contender& contender) {
  const std::string name = workload.name + " " + name_of(workload.op) + " " + contender.name;
  auto* const registered = benchmark::RegisterBenchmark(
      name.c_str(), [=, &track](benchmark::State& state) { measure(state, track, workload, contender); });
  registered->Unit(workload.name.starts_with("small/") ? benchmark::kNanosecond : benchmark::kMillisecond);
  if (contender.timing == Timing::modelled) {
    registered->UseManualTime()->Iterations(calls_per_model);
  } else {
    registered->UseRealTime()->MinTime(seconds_per_timing);
  }
}

void serve() {
  for (std::string filter; std::getline(std::cin, filter);) {
    benchmark::JSONReporter reporter;
    benchmark::RunSpecifiedBenchmarks(&reporter, filter);
    std::cout.flush();
  }
}

}  // namespace

int run_benchmarks(int argc, char** argv, std::vector<Contender> (*contenders_for)(const Workload&)) try {
  benchmark::Initialize(&argc, argv);
  const bool serving = argc == 2 && std::string_view(argv[1]) == "--serve";
  if (!serving && benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;

  std::optional<Track> track;
  for (const Workload& workload : workloads()) {
    for (const Contender& contender : contenders_for(workload)) register_benchmark(track, workload, contender);
  }

  if (!serving) return benchmark::RunSpecifiedBenchmarks() > 0 ? 0 : 2;
  serve();
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
// NOLINTEND(clang-analyzer-cplusplus.NewDeleteLeaks)

}  // namespace tk::bench

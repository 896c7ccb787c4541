#include "harness.hpp"

#include <sys/prctl.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <exception>
#include <iomanip>
#include <iostream>
#include <optional>
#include <regex>
#include <stdexcept>
#include <utility>

#include <tk/isa.hpp>

#include "comparisons.hpp"
#include "contenders/library.hpp"
#include "contenders/plain_loop.hpp"
#include "contenders/segment_loops.hpp"

namespace tk::bench {
namespace {

constexpr double seconds_per_turn = 2e-3;
/// Shorter calls are timed in batches, so that reading the clock does not count.
constexpr double seconds_per_batch = 1e-5;
/// A longer call gains nothing from the caches that a first one would warm.
constexpr double seconds_of_cold_call = 10e-3;
/// A rival that is this much slower than the fastest sits out the remaining turns.
constexpr double hopeless = 1.5;

/// A problem, and the plain loop's result.
class Case {
 public:
  explicit Case(const Workload& workload) : problem_(make_problem(workload)), loop_{"loop", plain_loop(problem_)} {
    loop_.run();
    for (const Array& output : outputs(problem_)) expected_.push_back(output.clone());
  }

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Way& loop() const { return loop_; }

  /// Returns `way` if it gives the result, and throws if not.
  [[nodiscard]] Way verified(Way way) const {
    if (way.match == Match::none) return way;
    reset(problem_);
    way.run();
    if (way.collect) way.collect();
    const auto matches = std::mem_fn(way.match == Match::exact ? &Array::equals : &Array::is_near);
    if (std::ranges::equal(outputs(problem_), expected_, matches)) return way;
    throw std::runtime_error(way.name + " differs from the plain loop on " + describe(problem_.workload));
  }

 private:
  Problem problem_;
  Way loop_;
  std::vector<Array> expected_;
};

/// The least time of one call, among the calls of one turn.
double take_turn(const Way& way) {
  double least = 1e9;
  double total = 0;
  for (int batches = 0, calls = 1; total < (batches < 2 ? seconds_of_cold_call : seconds_per_turn); ++batches) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) way.run();
    const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    least = std::min(least, seconds / calls);
    total += seconds;
    if (seconds < seconds_per_batch) calls *= 2;
  }
  return least;
}

/// Each way's time in each of its turns. The ways from `first_rival` on may drop out.
std::vector<std::vector<double>> race(const std::vector<Way>& ways, std::size_t first_rival, std::size_t turns) {
  std::vector<std::vector<double>> times(ways.size());
  double fastest_rival = 1e9;
  for (std::size_t turn = 0; turn < turns; ++turn) {
    for (std::size_t place = 0; place < ways.size(); ++place) {
      const std::size_t i = turn % 2 == 0 ? place : ways.size() - 1 - place;  // so that none always follows another
      const bool rival = i >= first_rival;
      if (rival && turn > 0 && std::ranges::min(times[i]) > hopeless * fastest_rival) continue;
      times[i].push_back(take_turn(ways[i]));
      if (rival) fastest_rival = std::min(fastest_rival, times[i].back());
    }
  }
  return times;
}

void run_in_turn(void*, std::int64_t count, void (*task)(void*, std::int64_t), void* arg) {
  for (std::int64_t i = 0; i < count; ++i) task(arg, i);
}

void compare(const Comparison& row, const Case& subject, const Framework& framework, std::size_t turns) {
  const Problem& problem = subject.problem();
  const Executor claimed{nullptr, row.threads, run_in_turn};
  const Options options{.max_threads = row.threads, .executor = row.threads > 1 ? &claimed : framework.executor};
  if (framework.set_threads != nullptr) framework.set_threads(row.threads == 1 ? 1 : framework.executor->concurrency);

  // tk enters twice, and the gap between its two times is the noise.
  std::vector<Way> ways = {subject.verified({"tk", tk_call(problem, options)})};
  ways.push_back({"tk again", ways[0].run});
  const std::size_t first_rival = ways.size();
  std::optional<Case> twin;
  if (row.rival == Rival::peers || row.rival == Rival::loop) ways.push_back(subject.loop());
  if ((row.rival == Rival::peers || row.rival == Rival::pytorch) && framework.ways != nullptr) {
    for (Way& way : framework.ways(problem)) ways.push_back(subject.verified(std::move(way)));
  } else if (row.rival == Rival::segment_loop) {
    ways.push_back(subject.verified({"loop on offsets", segment_loop(problem)}));
  } else if (row.rival == Rival::tk_one_thread) {
    ways.push_back(subject.verified({"one thread", tk_call(problem, {.max_threads = 1})}));
  } else if (row.rival == Rival::tk_on_twin) {
    twin.emplace(row.twin);
    ways.push_back(twin->verified({row.twin_name, tk_call(twin->problem(), options)}));
  }

  const std::size_t scratch = peak_scratch(problem, options);
  const auto times = race(ways, first_rival, turns);
  std::cout << R"({"name": )" << std::quoted(row.name) << R"(, "call": )" << std::quoted(describe(row.workload))
            << R"(, "limit": )" << row.limit << R"(, "scratch": )" << scratch << R"(, "turns": {)";
  for (std::size_t i = 0; i < ways.size(); ++i) {
    std::cout << (i > 0 ? ", " : "") << std::quoted(ways[i].name) << ": [";
    for (std::size_t turn = 0; turn < times[i].size(); ++turn) std::cout << (turn > 0 ? ", " : "") << times[i][turn];
    std::cout << ']';
  }
  std::cout << "}}" << std::endl;
}

}  // namespace

int run_benchmarks(int argc, char** argv, const Framework& framework) try {
  if (argc != 6) throw std::invalid_argument("arguments: FILTER TURNS SEED RANDOM_CALLS huge|small");
  const std::regex filter(argv[1]);
  if (std::string(argv[5]) == "small") prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  std::cout << R"({"tk": )" << std::quoted(TK_BENCH_VERSIONS) << R"(, "isa": )" << std::quoted(isa())
            << R"(, "pytorch": )" << std::quoted(framework.version) << '}' << std::endl;

  std::optional<Case> subject;  // one at a time, since the data of all would not fit in memory
  for (const Comparison& row : comparisons(std::stoull(argv[3]), std::stoull(argv[4]))) {
    if (!std::regex_search(row.name + " " + describe(row.workload), filter)) continue;
    if (!subject || subject->problem().workload != row.workload) subject.emplace(row.workload);
    compare(row, *subject, framework, std::stoul(argv[2]));
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}

}  // namespace tk::bench

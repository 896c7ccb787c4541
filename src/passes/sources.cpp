#include "passes/sources.hpp"

#include <algorithm>
#include <atomic>
#include <limits>

namespace tk::passes {
namespace {

using std::int32_t;

/// Returns false if one does not fit int32. Even SSE2 can compare those in vectors, and there must be fewer than 2^31.
template <class Index>
bool survey_as(const Index* sources, int64_t count, SourceSurvey& found) {
  Index excess = 0;
  int32_t highest = -1;
  int32_t negatives = 0;
  for (int64_t i = 0; i < count; ++i) {
    const auto source = static_cast<int32_t>(sources[i]);
    excess |= sources[i] ^ source;
    highest = std::max(highest, source);
    negatives -= source >> 31;
  }
  found = {int64_t{highest} + 1, negatives};
  return excess == 0;
}

}  // namespace

std::optional<SourceSurvey> survey_usual_sources(const Keys& sources, int64_t count, const Threads& threads) {
  if (!kernels::is_common(sources.type) || sources.stride != bytes_of(sources.type) ||
      count > std::numeric_limits<int32_t>::max()) {
    return std::nullopt;
  }
  std::atomic<int64_t> slices = 0;
  std::atomic<int64_t> negatives = 0;
  const int64_t tasks = threads.tasks_for(count * sources.stride);
  const bool all_fit = threads.all(tasks, [&](int64_t task) {
    const Range mine = share(count, tasks, task);
    SourceSurvey found;
    const bool fit = kernels::with_common_index(sources.type, [&]<class Index>(Index) {
      return survey_as(reinterpret_cast<const Index*>(sources.data) + mine.begin, mine.size(), found);
    });
    negatives += found.negatives;
    for (int64_t seen = 0; seen < found.slices && !slices.compare_exchange_weak(seen, found.slices);) {
    }
    return fit;
  });
  return all_fit ? std::optional(SourceSurvey{slices, negatives}) : std::nullopt;
}

}  // namespace tk::passes

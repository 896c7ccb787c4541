// Looking through the sources that a plan is to be made with.
#pragma once

#include <optional>

#include "passes/problem.hpp"

namespace tk::passes {

struct SourceSurvey {
  int64_t slices = 0;  ///< one more than the highest
  int64_t negatives = 0;
};

/// The usual sources, which are contiguous int32 or int64 and all fit int32, in vectors. Nothing for any others.
std::optional<SourceSurvey> survey_usual_sources(const Keys& sources, int64_t count, const Threads& threads);

}  // namespace tk::passes

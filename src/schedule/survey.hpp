// What is learned from the index before anything is written. Each pass visits a broadcast element once.
#pragma once

#include "schedule/work.hpp"

namespace tk::schedule {

/// `sorted` can hold only if the `order` is asked for, and the index varies along the updates and nowhere else.
kernels::Survey survey_index(const Work& work, const Threads& threads, bool order);

/// False if the work needs a check and a stray is found. After a pass, it needs none.
[[nodiscard]] bool check_index(Work& work, const Threads& threads);

/// Whether a few samples of the first line of the index are in order, so that a survey is likely to find it sorted.
[[nodiscard]] bool looks_sorted(const Work& work);

/// Graphs often hold a broadcast index copied out. If the index repeats itself along the columns, replaces it with one
/// that is broadcast, so that the work has rows.
Outcome collapse_index(Work& work, Context& context);

}  // namespace tk::schedule

// What is learned from the index before anything is written. Each pass visits a broadcast element once.
#pragma once

#include "schedule/work.hpp"

namespace tk::schedule {

/// `sorted` can hold only for an index that varies along the updates and nowhere else.
kernels::Survey survey_index(const Work& work, const Threads& threads);

/// False if the work needs a check and a stray is found. After a pass, it needs none.
[[nodiscard]] bool check_index(Work& work, const Threads& threads);

/// Whether a few samples of the first line of the index are in order, so that a survey is likely to find it sorted.
[[nodiscard]] bool looks_sorted(const Work& work);

/// Graphs often hold a broadcast index copied out. If the index repeats itself along the columns, replaces it with one
/// that is broadcast, so that the work has rows.
Outcome collapse_index(Work& work, Context& context);

/// An element of the index as it was passed.
inline int64_t raw_key(const kernels::Keys& keys, int64_t row, int64_t column = 0) {
  const std::byte* const address = keys.data + (row * keys.row + column * keys.column);
  const auto read = [&](auto value) -> int64_t {
    __builtin_memcpy(&value, address, sizeof(value));
    return value;
  };
  return keys.wide ? read(int64_t{}) : read(std::int32_t{});
}

}  // namespace tk::schedule

// What is learned from the index before anything is written. Each pass visits a broadcast key once.
#pragma once

#include "passes/problem.hpp"

namespace tk::passes {

struct IndexFacts {
  /// No key is both out of range and an error.
  bool checked = false;
  /// The index is one line of rising keys, all in range and none negative. It is a guess until `survey_index` agrees.
  bool sorted = false;
  /// Most keys name a cache line that a recent one did. It is always a guess.
  bool local = false;
  /// Each key is a short step from the one before, which the hardware's prefetcher follows. It is always a guess.
  bool gradual = false;
  /// Many keys are out of range, and to be skipped. It is always a guess.
  bool padded = false;
};

/// Whether `sample_index` looks for that at all. None reads a key.
bool may_seem_padded(const Problem& problem);
bool may_seem_sorted(const Problem& problem);
bool may_seem_local(const Problem& problem, const Machine& machine);

/// Guesses from a few keys.
IndexFacts sample_index(const Job& job, const Machine& machine);

/// Reads every key. It looks at their `order` only if asked, which needs an index of one line.
kernels::Survey survey_index(const Job& job, const Threads& threads, bool order);

/// Graphs often hold a broadcast index copied out. This is the scratch for one key per row, or 0 if the layout rules
/// that out. It reads no key.
int64_t collapsed_bytes(const Problem& problem);
bool rows_seem_to_repeat(const Job& job);

/// If each row of the index does repeat one key, writes those to `keys` and returns true.
bool collapse_index(const Job& job, int64_t* keys, const Threads& threads);

/// The problem with such keys as its index.
Problem collapsed(const Problem& problem);

}  // namespace tk::passes

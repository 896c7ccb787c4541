// What the tests and the fuzzer ask of a call. Answers are text, which a failed CHECK prints in full.
#pragma once

#include <string>

#include "support/random.hpp"
#include "support/trial.hpp"

namespace tk::test {

/// What the call leaves in `self`, as "1 2.5 nan", then " arg " or " logsumexp " and its values if it has one; or the
/// name of its error, as "overlap". The C++ API, the C ABI and the reference must agree on that, or the text says how
/// they do not.
std::string outcome(const Call& call);

/// Makes the call on one thread, on many in a random order, and short of memory, plain and prepared, and holds its
/// scratch to the contract's limit. Returns the first fault, or nothing.
std::string faults_on_any_host(const Trial& trial, Random& random);

/// Nothing unless a valid call of up to 256 updates allocates or wakes a thread. It holds on real machines only.
std::string small_call_faults(const Trial& trial);

/// Makes the call with its first allocation failing, then its second, and so on: that one alone, and all from it on.
std::string faults_short_of_memory(const Trial& trial, const detail::Tuning* tuning = nullptr);

/// Makes a valid call with each tensor starting right after an inaccessible page, and again ending right before one.
std::string faults_beside_guard_pages(const Call& call, const detail::Tuning* tuning = nullptr);

/// Nothing if tk::infer agrees with the operator, also when any one extent is unknown.
std::string inference_faults(const Trial& trial);

}  // namespace tk::test

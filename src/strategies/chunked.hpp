#pragma once

#include "passes/tuples.hpp"

namespace tk::strategies {

/// The way for tuples when there is no scratch for their keys, which is why it competes with no other strategy. It
/// makes the keys on the stack, and applies them as they come. The job's updates are one line of the tuples, `lines`
/// steps through the others, and every coordinate has been checked. The kernel neither widens nor finishes.
void run_in_chunks(const passes::Job& job, const passes::Tuples& tuples, const passes::Axes& lines);

}  // namespace tk::strategies

// What a backend author would write by hand: one thread, in the order of the index, compiled for this machine.
#pragma once

#include <functional>

#include <tk/options.hpp>

#include "problem.hpp"

namespace tk::bench {

/// Checks each index as it meets it. It is both a rival and the result that the others are held to.
std::function<void()> plain_loop(const Problem& problem);

/// An executor that claims so many threads, and runs their tasks one after another.
Executor in_turn(int threads);

}  // namespace tk::bench

#pragma once

#include <cstddef>
#include <functional>

#include <tk/options.hpp>

#include "problem.hpp"

namespace tk::bench {

/// The problem as a call of tk's C++ API, on views and a plan made beforehand. It throws if tk refuses.
std::function<void()> tk_call(const Problem& problem, Options options = {});

/// The same, prepared beforehand, for an operator whose tensors are `self`, an index and `src`.
std::function<void()> tk_prepared_call(const Problem& problem, Options options);

/// Makes the call once, and returns the most bytes of scratch that it held at once.
std::size_t peak_scratch(const Problem& problem, Options options);

}  // namespace tk::bench

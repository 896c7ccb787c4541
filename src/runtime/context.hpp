#pragma once

#include <tk/options.hpp>

#include "runtime/scratch.hpp"
#include "runtime/threads.hpp"
#include "runtime/tuning.hpp"

namespace tk::runtime {

/// What one call runs on.
struct Context {
  explicit Context(const Options& options) : threads(options), tuning(options.tuning), scratch(options) {}

  Threads threads;
  const Tuning* tuning;  ///< null but in tk's own tests and benchmarks
  Scratch scratch;
};

/// Unless it is `done`, nothing was written.
enum class [[nodiscard]] Outcome{done, index_out_of_range, out_of_memory};

}  // namespace tk::runtime

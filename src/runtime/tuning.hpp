// What tk's own tests and benchmarks may hand to a call, through `Options::tuning`.
#pragma once

#include <cstdint>

#include <tk/options.hpp>

#include "runtime/system.hpp"

namespace tk::strategies {
struct Costs;
struct Decision;
struct Loop;
struct Request;
struct Strategy;
}  // namespace tk::strategies

struct tk::detail::Tuning {
  /// Small caches make small tensors take the paths of huge ones.
  runtime::Machine machine = runtime::this_machine();
  /// Null for the built-in ones.
  const strategies::Costs* costs = nullptr;
  /// Taken if it supports the call, whatever its time. If not, the planner chooses as usual.
  const strategies::Strategy* strategy = nullptr;
  /// Likewise, for a strategy that applies updates by their keys.
  const strategies::Loop* loop = nullptr;
  /// If not 0, the planner considers this number of tasks alone, or as many as are available.
  std::int64_t tasks = 0;
  /// Told of each decision once it has run, on the calling thread.
  void (*observer)(void* context, const strategies::Request& request, const strategies::Decision& decision) = nullptr;
  void* context = nullptr;
};

namespace tk::runtime {
using detail::Tuning;
}

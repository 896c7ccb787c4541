#pragma once

#include <cstdint>
#include <vector>

#include "array.hpp"
#include "workloads.hpp"

namespace tk::bench {

/// A workload with its data, which is the same in every process.
struct Problem {
  Workload workload;
  Array self;
  Array index;      ///< as stored: 1-D for Form::slice, and [count, 2] for Form::pair
  Array broadcast;  ///< `index` as the scatter family takes it
  Array src;
  Array sources;
  Array arg;
  std::int64_t updates = 0;  ///< the elements that a call moves or combines
};

Problem make_problem(const Workload& workload);

/// The arrays that a call writes.
std::vector<Array> outputs(const Problem& problem);

/// Gives the outputs the values that they had before the first call.
void reset(const Problem& problem);

/// What a call cannot avoid reading or writing, each byte counted once.
std::int64_t least_bytes(const Problem& problem);

}  // namespace tk::bench

#pragma once

#include <vector>

#include "array.hpp"
#include "workload.hpp"

namespace tk::bench {

/// A workload with its data, which is the same in every run.
struct Problem {
  Workload workload;
  Array self;
  Array index;      ///< as stored: 1-D for Form::slice, and [count, 2] for Form::pair
  Array broadcast;  ///< `index` as the scatter family takes it
  Array src;
  Array sources;
  Array offsets;  ///< where each destination's updates begin, if the index is 1-D and sorted
  Array weights;  ///< with a slice for each update; `plan_dot` and `plan_softmax` write them
  Array mask;
  Array arg;
};

Problem make_problem(const Workload& workload);

/// The arrays that a call writes.
std::vector<Array> outputs(const Problem& problem);

/// The bytes of the call's arguments, where a tensor counts for no more elements than there are updates.
std::int64_t bytes_of_call(const Problem& problem);

/// Gives the outputs the values that they had before the first call.
void reset(const Problem& problem);

}  // namespace tk::bench

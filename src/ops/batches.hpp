// Hosts spell a batch axis as an index that counts along it: `x[arange(n)[:, None], picks]`, or ONNX's GatherND. Such
// an index says no more than a stride does.
#pragma once

#include <optional>
#include <span>

#include "ops/tupled.hpp"

namespace tk::ops {

/// If all coordinates of an index_get but one count along an axis of the tuples, runs it as a gather by that one.
std::optional<runtime::Outcome> gather_by_batches(Run& run, const Tupled::Settings& settings,
                                                  std::span<const passes::Coordinate> coordinates);

}  // namespace tk::ops

// What to tell the kernels about memory: what to prefetch, and what to stream.
#pragma once

#include "schedule/work.hpp"

namespace tk::schedule {

/// Whether to prefetch destinations that are met again and again, in `bytes` of memory. Keys that run across the
/// columns are decoded first, and that costs more with prefetches than a hit in the shared cache does.
bool rereads_need_prefetch(int64_t bytes, bool keys_run_across);

/// A sweep of `bytes` during so many `updates`, or none if they are too few to cover it.
kernels::Sweep sweep_of(int64_t offset, int64_t bytes, int64_t updates);

/// How to prefetch the tensor that the index points into.
kernels::Hints prefetch_hints(const Work& work, Operand indexed);

/// What the kernels should know about `self`.
kernels::Hints hints_for(const Work& work);

}  // namespace tk::schedule

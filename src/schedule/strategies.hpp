// The ways to carry out a scatter. Each gives the serial loop's bits, and writes nothing unless it returns `done`.
#pragma once

#include <optional>

#include "schedule/sort.hpp"
#include "schedule/work.hpp"

namespace tk::schedule {

/// Chooses among the strategies below and runs one.
Outcome scatter(Work& work, Context& context);

/// Checks the index; then each task takes whole tiles and applies their updates as they come. It handles any work.
Outcome direct(Work& work, Context& context, int64_t tasks);

/// `direct` on one thread. Work of a single tile is spared the planning.
Outcome direct_and_small(Work& work, Context& context);

/// Accumulates into scratch with the check inside the loop, and commits on success. With several `copies`, each takes a
/// stretch of the updates and they are merged in order, which needs an associative kernel.
Outcome staged(const Work& work, Context& context, int64_t tasks, int64_t copies);

/// Goes through rows that are in `order`, destination by destination. The planes share the index. It cannot fail.
void presorted(const Work& work, const Order& order, const Threads& threads);

/// `presorted` for an index that looks sorted. Nothing is written or returned if it is not.
std::optional<Outcome> presorted_if_sorted(Work& work, Context& context);

/// Sorts the index of work that has rows, and goes on as `presorted`.
Outcome grouped(Work& work, Context& context);

/// Deals narrow contiguous rows into ranges of destinations that fit a core's cache, then applies range by range.
Outcome partitioned(Work& work, Context& context, int64_t tasks);

/// The longest axis that `partitioned` takes: a key within one of its ranges has 31 bits.
inline constexpr int64_t most_partitioned_size = int64_t{1} << 40;

}  // namespace tk::schedule

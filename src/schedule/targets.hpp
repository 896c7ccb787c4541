// Where updates are applied: to `self` itself, or to dense accumulators that are finished into it.
#pragma once

#include <cstddef>

#include "schedule/work.hpp"

namespace tk::schedule {

enum class Medium {
  in_place,
  accumulators,
  runs,  ///< the kernel cannot work in place, and too few of the destinations are named to give each an accumulator
};

Medium medium_for(const Work& work);

/// The memory that the updates of one plane hit at random, if they are applied as they come.
int64_t target_bytes(const Work& work);

/// Whether the updates can be applied to `self` with no step before or after.
inline bool updates_suffice(const Work& work) {
  return work.kernel->in_place && (work.rule.include_self || work.kernel->overwrites || work.arg != nullptr);
}

/// The step before, where an excluded `self` is updated in place: the named destinations become the identity.
void reset_named(const Work& work, const kernels::Target& self, kernels::Updates updates);

/// The first write of a call with an `arg`.
void clear_arg(const Work& work, const Threads& threads);

/// The layout of accumulators, and their tallies if they need any, for up to `rows` by `columns` destinations.
class Accumulators {
 public:
  Accumulators(const Work& work, int64_t rows, int64_t columns);

  /// A multiple of the cache line.
  [[nodiscard]] int64_t bytes() const { return value_bytes_ + tally_bytes_; }

  /// Those in `memory` for a tile of `width` columns, from row `first` on.
  [[nodiscard]] kernels::Target in(std::byte* memory, int64_t width, int64_t first = 0) const;

  /// Starts them from `self` if the rule includes that and it is not null, and from the identity if not.
  void begin(const kernels::Target& target, kernels::Out self, int64_t rows, int64_t width) const;

 private:
  [[nodiscard]] bool has_spares(int64_t width) const;

  const Work* work_;
  int64_t value_bytes_ = 0;
  int64_t tally_bytes_ = 0;
};

}  // namespace tk::schedule

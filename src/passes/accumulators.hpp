// Dense accumulators and counts, one for each destination of a tile.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>

#include "passes/tiles.hpp"

namespace tk::passes {

/// The most updates that a line may have for its counts, and `self` with them, to fit a Count.
inline constexpr int64_t most_counted_updates = std::numeric_limits<kernels::Count>::max() - 1;

/// Their layout, in memory that the caller provides.
class Accumulators {
 public:
  /// Unless they are `aside`, `self` serves as the accumulators. For a kernel with an arg, the counts are positions.
  Accumulators(const Problem& problem, TileShape shape, bool aside, bool counted);

  /// Without counts every accumulator is written back, which is right only if it would bring the bits of `self`.
  static bool needs_counts(const Problem& problem);

  /// The least that a problem needs: none if its updates suffice, and counts alone where `self` can accumulate.
  static Accumulators least_for(const Problem& problem, TileShape shape);

  /// The same bytes, with each count right after its accumulators if the hints ask for that and there are both.
  [[nodiscard]] Accumulators arranged(const kernels::Hints& hints) const;

  [[nodiscard]] bool aside() const { return accumulator_bytes_ != 0; }
  [[nodiscard]] bool counted() const { return count_bytes_ != 0; }
  [[nodiscard]] bool paired() const { return pair_bytes_ != 0; }
  [[nodiscard]] bool any() const { return aside() || counted(); }
  /// Whether updates must reset each destination of `self` when they first meet it.
  [[nodiscard]] bool resets() const { return counted() && !aside() && !problem_.rule.include_self; }
  /// A multiple of the cache line.
  [[nodiscard]] int64_t bytes() const { return accumulator_bytes_ + count_bytes_; }

  /// The tile, with these in place of `self`.
  [[nodiscard]] Block over(const Block& tile, std::byte* memory) const;

  /// These three work on the tile's destinations `keys`. `begin` starts from the identity unless `from_self`.
  void begin(const Block& tile, std::byte* memory, Range keys, bool from_self) const;
  void merge(const Block& tile, std::byte* into, const std::byte* later, Range keys) const;
  void finish(const Block& tile, std::byte* memory, Range keys) const;

 private:
  /// The block that the kernel's `begin` and `finish` take, with rows as long as the operands that are used allow.
  [[nodiscard]] Block dense(const Block& tile, std::byte* memory, Range keys,
                            std::initializer_list<op::Operand> unused) const;
  /// Calls visit(offset, bytes) for each contiguous piece of an operand, from where that starts.
  template <class Visit>
  void for_each_piece(const Block& block, op::Operand operand, Range keys, Visit visit) const;
  /// How many accumulators have one count.
  [[nodiscard]] int64_t columns_per_count() const {
    return problem_.has_rows() && !problem_.kernel->has_arg ? columns_ : 1;
  }

  const Problem& problem_;
  int64_t columns_;  ///< a narrower tile leaves gaps, so that a destination has one place in all of them
  int64_t accumulator_bytes_ = 0;
  int64_t count_bytes_ = 0;
  int64_t pair_bytes_ = 0;  ///< a count and its accumulators, if they lie together
  bool columns_are_inner_;  ///< as they are in `self`
};

}  // namespace tk::passes

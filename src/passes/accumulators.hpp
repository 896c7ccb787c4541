// Dense accumulators and counts, one for each destination of a tile.
#pragma once

#include <cstddef>
#include <limits>

#include "passes/tiles.hpp"

namespace tk::passes {

/// The most updates that a line may have for its counts, and `self` with them, to fit a Count.
inline constexpr int64_t most_counted_updates = std::numeric_limits<kernels::Count>::max() - 1;

/// Their layout, in memory that the caller provides.
///
/// Only the destinations that a key names may be stored to. Counts tell which those are. Accumulators without counts
/// keep a copy of their starting bits instead, which costs nothing for each update.
class Accumulators {
 public:
  /// Unless they lie `in_scratch`, `self` serves as the accumulators. For a kernel with an arg, the counts are
  /// positions.
  Accumulators(const Problem& problem, TileShape shape, bool in_scratch, bool counted);

  /// Whether a destination's result may differ from `self` though its accumulator ends as it started.
  static bool needs_counts(const Problem& problem);

  /// The least that a problem needs: none if its updates suffice, and counts alone where `self` can accumulate.
  static Accumulators least_for(const Problem& problem, TileShape shape);

  [[nodiscard]] bool in_scratch() const { return accumulator_bytes_ != 0; }
  [[nodiscard]] bool counted() const { return count_bytes_ != 0; }
  [[nodiscard]] bool any() const { return in_scratch() || counted(); }
  /// Whether updates must reset each destination of `self` when they first meet it.
  [[nodiscard]] bool resets() const { return counted() && !in_scratch() && !problem_.rule.include_self; }
  /// A multiple of the cache line.
  [[nodiscard]] int64_t bytes() const { return accumulator_bytes_ + (counted() ? count_bytes_ : accumulator_bytes_); }

  /// The nest of a tile of the full shape, with these in place of `self`.
  [[nodiscard]] Nest nest() const;
  /// The same for one tile.
  [[nodiscard]] Block over(const Block& tile, std::byte* memory) const;

  /// These three work on the tile's destinations `keys`. `begin` starts from the identity unless `from_self`.
  void begin(const Block& tile, std::byte* memory, Range keys, bool from_self) const;
  void merge(const Block& tile, std::byte* into, const std::byte* later, Range keys) const;
  /// If that is one count, it may leave out `more` updates.
  void finish(const Block& tile, std::byte* memory, Range keys, int64_t more = 0) const;

 private:
  /// Gives an operand the strides of an array of `each` bytes for so many `columns` of every destination.
  void lay_out(Nest& nest, op::Operand operand, int64_t each, int64_t columns) const;
  void lay_out(Nest& nest) const;
  /// The block that the kernel's `begin`, `finish` and `commit` take, with rows as long as its operands allow.
  [[nodiscard]] Block dense(const Block& tile, std::byte* memory, Range keys, bool with_counts) const;
  /// Calls visit(offset, bytes) for each contiguous piece of such an array that belongs to `keys`.
  template <class Visit>
  void for_each_piece(const Block& tile, int64_t each, int64_t columns, Range keys, Visit visit) const;

  const Problem& problem_;
  int64_t columns_;          ///< a narrower tile leaves gaps, so that a destination has one place in all of them
  int64_t counted_columns_;  ///< 1 where a row has one count
  int64_t accumulator_bytes_ = 0;
  int64_t count_bytes_ = 0;
  bool columns_are_inner_;  ///< as they are in `self`
};

}  // namespace tk::passes

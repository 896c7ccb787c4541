// Turning tuples of coordinates, one for each of several axes, into keys along a single axis.
#pragma once

#include <span>

#include "passes/problem.hpp"

namespace tk::passes {

/// One coordinate of every tuple.
struct Coordinate {
  Keys first;              ///< that of the first tuple
  const int64_t* strides;  ///< in bytes, along each axis of the tuples' shape
  int64_t weight;          ///< what a step of this coordinate adds to the key
};

/// Tuples that are numbered in row-major order. The key of one is `origin` plus its weighted coordinates, or -1 if any
/// of them is out of range and does not fold.
class Tuples {
 public:
  /// `shape` has no extent of 0.
  Tuples(const Dims& shape, std::span<const Coordinate> coordinates, int64_t origin);

  [[nodiscard]] int64_t count() const { return count_; }
  /// One coordinate of a tuple, and of those after it in its line.
  [[nodiscard]] Keys line_from(int64_t tuple, const Coordinate& coordinate) const;

  /// Writes the keys of `part` from the start of `keys`. Returns false if any is -1. Key is int32 or int64.
  template <class Key>
  bool linearize(Range part, Key* keys) const;
  /// The number of the first tuple that is out of range, or `count()`.
  [[nodiscard]] int64_t first_out_of_range() const;

 private:
  std::span<const Coordinate> coordinates_;
  int64_t origin_;
  int64_t count_ = 1;
  // Axes are merged where every coordinate steps evenly through them. The innermost, which is the line, comes first.
  Dims extents_;
  Dims axes_;  ///< of the shape, whose strides they have
};

/// So many keys stay in the first-level cache from one coordinate to the next, and fit on the stack.
inline constexpr int64_t tuples_per_chunk = 256;

}  // namespace tk::passes

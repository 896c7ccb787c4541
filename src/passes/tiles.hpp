// Cutting a problem into parts that share no destination, so that tasks never meet.
#pragma once

#include "passes/problem.hpp"

namespace tk::passes {

/// The most planes and columns of a tile.
struct TileShape {
  int64_t planes = 1;
  int64_t columns = 1;
};

class Tiling {
 public:
  /// Without `data` it can only count the tiles.
  Tiling(const Problem& problem, TileShape shape, Addresses data = nullptr)
      : problem_(problem),
        data_(data),
        shape_(shape),
        down_(parts(problem.nest.planes.extent, shape.planes)),
        across_(parts(problem.width(), shape.columns)),
        count_(down_ * across_ * problem.outer.positions()) {}
  Tiling(const Job& job, TileShape shape) : Tiling(job.problem, shape, job.data) {}

  [[nodiscard]] int64_t count() const { return count_; }

  /// So many tiles in a row have the same planes.
  [[nodiscard]] int64_t across() const { return across_; }

  /// Not inline, or the linker might take the copy of a file that is compiled for size.
  Block operator[](int64_t number) const;

 private:
  static int64_t parts(int64_t all, int64_t each) { return each >= all ? 1 : divide_up(all, each); }

  const Problem& problem_;
  Addresses data_;
  TileShape shape_;
  int64_t down_;
  int64_t across_;
  int64_t count_;
};

/// The destinations of one of `tasks`, such that each gets about as many updates, going by a sample of the index.
Range keys_of_task(const Job& job, int64_t tasks, int64_t task);

/// The same for an index that is one sorted line, where it is exact, and where the task's updates are `stretch`.
Range sorted_keys_of_task(const Job& job, int64_t tasks, int64_t task, Range& stretch);

}  // namespace tk::passes

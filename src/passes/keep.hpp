// Turning the result of a sort into the arrays that a plan keeps.
#pragma once

#include <cstddef>

#include "passes/groups.hpp"

namespace tk::passes {

struct Kept {
  Groups groups;
  /// The keys in their own order, wrapped, with -1 for one that is out of range. Null if there are sources.
  Keys index;
};

class Keeper {
 public:
  /// For `count` keys below `size`, whose updates read rows below `rows`.
  Keeper(int64_t count, int64_t size, int64_t rows, bool has_sources);

  [[nodiscard]] int64_t bytes() const;
  /// `sorted` is what a Sorter made of `index`. The data of `sources` is null if there are none.
  [[nodiscard]] Kept keep(const Keys& index, const Groups& sorted, const Keys& sources, std::byte* memory,
                          const Threads& threads) const;

 private:
  template <class Word>
  Kept keep_as(const Keys& index, const Groups& sorted, const Keys& sources, Word* words, const Threads& threads) const;

  int64_t count_;
  int64_t most_groups_;
  bool wide_;
};

}  // namespace tk::passes

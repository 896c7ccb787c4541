// The arrays that a plan keeps, from the result of a sort or from offsets.
#pragma once

#include <cstddef>

#include "passes/groups.hpp"

namespace tk::passes {

struct Kept {
  Groups groups;
  /// The keys in their own order, wrapped, with -1 for one that is out of range. Null if there are sources.
  Keys index;
};

/// Looks through the sources in vectors. It gives up, as if they did not fit, unless they are contiguous int32 or
/// int64.
kernels::SourceSurvey survey_sources(const Keys& sources, int64_t count, const Threads& threads);

class Keeper {
 public:
  /// For `count` updates into `size` destinations, which read rows below `rows`. If the sources `are_padded`, a
  /// negative one drops its update.
  Keeper(int64_t count, int64_t size, int64_t rows, bool has_sources, bool are_padded);

  [[nodiscard]] int64_t bytes_from_sort() const;
  /// `sorted` is what a Sorter made of `index`, and is used up. The data of `sources` is null if there are none.
  [[nodiscard]] Kept keep_sorted(const Keys& index, Groups sorted, const Keys& sources, std::byte* memory,
                                 const Threads& threads) const;

  [[nodiscard]] int64_t bytes_from_offsets() const;
  /// `ends` are valid offsets, but for the first.
  [[nodiscard]] Groups keep_offsets(const Keys& ends, const Keys& sources, std::byte* memory,
                                    const Threads& threads) const;

 private:
  template <class Word>
  Kept keep_sorted_as(const Keys& index, const Groups& sorted, const Keys& sources, Word* words,
                      const Threads& threads) const;
  template <class Word>
  Groups keep_offsets_as(const Keys& ends, const Keys& sources, Word* words, const Threads& threads) const;

  int64_t count_;
  int64_t size_;
  int64_t word_bytes_;
  bool has_sources_;
  bool are_padded_;
};

}  // namespace tk::passes

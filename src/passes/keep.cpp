#include "passes/keep.hpp"

#include <algorithm>
#include <limits>

namespace tk::passes {

Keeper::Keeper(int64_t count, int64_t size, int64_t rows, bool has_sources)
    : count_(count),
      most_groups_(std::min(count, size)),
      wide_(std::max({count, size, has_sources ? rows - 1 : 0}) > std::numeric_limits<std::int32_t>::max()) {}

int64_t Keeper::bytes() const {
  return product(count_ + most_groups_, 2, wide_ ? sizeof(int64_t) : sizeof(std::int32_t));
}

template <class Word>
Kept Keeper::keep_as(const Keys& index, const Groups& sorted, const Keys& sources, Word* words,
                     const Threads& threads) const {
  Word* const positions = words;
  Word* const second = positions + count_;  // the sources, or else the index
  Word* const keys = second + count_;
  Word* const ends = keys + most_groups_;
  const bool has_sources = sources.data != nullptr;

  int64_t groups = 0;
  const auto find_groups = [&] {
    for (int64_t i = 0, previous = -1; i < sorted.updates; ++i) {
      const int64_t key = common_key_at(sorted.keys, i);
      groups += int64_t{key != previous};
      keys[groups - 1] = static_cast<Word>(previous = key);
      ends[groups - 1] = static_cast<Word>(i + 1);
    }
  };
  const int64_t tasks = threads.tasks_for(product(count_, cache_line));
  threads.run(tasks, [&](int64_t task) {
    if (task == 0) find_groups();
    const Range mine = share(count_, tasks, task);
    kernels::with_any_index(has_sources ? sources.type : index.type, [&]<class Index>(Index) {
      for (int64_t i = mine.begin; i < std::min(mine.end, sorted.updates); ++i) {
        positions[i] = static_cast<Word>(common_key_at(sorted.positions, i));
        if (has_sources) second[i] = static_cast<Word>(kernels::key_at<Index>(sources, positions[i]));
      }
      for (int64_t i = mine.begin; i < mine.end && !has_sources; ++i) {
        const int64_t key = kernels::wrapped(kernels::key_at<Index>(index, i), index.wrap);
        second[i] = static_cast<Word>(kernels::in_range(key, index.size) ? key : -1);
      }
    });
  });

  const auto line = [&](const Word* first) {
    return Keys{reinterpret_cast<const std::byte*>(first), sizeof(Word),
                wide_ ? kernels::IndexType::int64 : kernels::IndexType::int32};
  };
  return {{sorted.updates, line(keys), line(ends), groups, line(has_sources ? second : positions), line(positions)},
          has_sources ? Keys{} : line(second)};
}

Kept Keeper::keep(const Keys& index, const Groups& sorted, const Keys& sources, std::byte* memory,
                  const Threads& threads) const {
  return wide_ ? keep_as(index, sorted, sources, reinterpret_cast<int64_t*>(memory), threads)
               : keep_as(index, sorted, sources, reinterpret_cast<std::int32_t*>(memory), threads);
}

}  // namespace tk::passes

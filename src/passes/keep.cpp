#include "passes/keep.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <limits>

#include "dispatch/dispatch.hpp"

namespace tk::passes {
namespace {

template <class Word>
Keys line_of(const Word* first) {
  return {reinterpret_cast<const std::byte*>(first), sizeof(Word),
          sizeof(Word) == sizeof(int64_t) ? kernels::IndexType::int64 : kernels::IndexType::int32};
}

/// Copies integers that fit a Word, and gives the copy. It takes more tasks than its bytes alone would repay, so that
/// each part is mostly written by the core that will walk it, and that walked the plan which had this memory before.
template <class Word>
[[gnu::noinline]] Keys copy_keys(const Keys keys, int64_t count, Word* to, const Threads& threads) {
  const int64_t tasks = threads.tasks_for(product(count, 8 * sizeof(Word)));
  threads.run(tasks, [&](int64_t task) {
    const Range mine = share(count, tasks, task);
    Word* const first = to + mine.begin;
    if (keys.type == line_of(to).type && keys.stride == sizeof(Word))
      return void(std::memcpy(first, from(keys, mine.begin).data, mine.size() * sizeof(Word)));
    visit_keys(from(keys, mine.begin), mine.size(), [=](int64_t i, int64_t key) { first[i] = static_cast<Word>(key); });
  });
  return line_of(to);
}

/// Takes the updates with a negative source out of the entries of a sort, each of which starts with its key.
void drop_padding(Groups& sorted, const Keys& sources) {
  auto* const entries = const_cast<std::byte*>(sorted.keys.data);
  const int64_t bytes = sorted.keys.stride;
  int64_t kept = 0;
  for (int64_t i = 0; i < sorted.updates; ++i) {
    if (key_at(sources, common_key_at(sorted.positions, i)) >= 0)
      std::memmove(entries + kept++ * bytes, entries + i * bytes, bytes);
  }
  sorted.updates = kept;
}

/// Lists the destinations that have updates, and where each one's end.
template <class Word>
Groups list_groups(const Groups& sorted, Word* keys, Word* ends) {
  int64_t count = 0;
  for (int64_t i = 0, previous = -1; i < sorted.updates; ++i) {
    const int64_t key = common_key_at(sorted.keys, i);
    count += int64_t{key != previous};
    keys[count - 1] = static_cast<Word>(previous = key);
    ends[count - 1] = static_cast<Word>(i + 1);
  }
  return {sorted.updates, line_of(keys), line_of(ends), count};
}

/// Gives each of `size` destinations its end, as offsets do.
template <class Word>
Groups list_ends(const Groups& sorted, int64_t size, Word* ends) {
  std::fill_n(ends, size, 0);
  for (int64_t i = 0; i < sorted.updates; ++i) ends[common_key_at(sorted.keys, i)] = static_cast<Word>(i + 1);
  Word reached = 0;
  for (int64_t key = 0; key < size; ++key) ends[key] = reached = std::max(reached, ends[key]);
  return {sorted.updates, {}, line_of(ends), size};
}

}  // namespace

kernels::SourceSurvey survey_sources(const Keys& sources, int64_t count, const Threads& threads) {
  if (!kernels::is_common(sources.type) || sources.stride != bytes_of(sources.type)) return {.all_fit = false};
  std::atomic<int64_t> slices = 0;
  std::atomic<bool> has_negatives = false;
  // It only reads, so it takes half as long as a copy.
  const int64_t tasks = threads.tasks_for(count * sources.stride / 2);
  const bool all_fit = threads.all(tasks, [&](int64_t task) {
    const Range mine = share(count, tasks, task);
    const kernels::SourceSurvey found = dispatch::source_kernels().survey(from(sources, mine.begin), mine.size());
    if (found.has_negatives) has_negatives = true;
    for (int64_t seen = 0; seen < found.slices && !slices.compare_exchange_weak(seen, found.slices);) continue;
    return found.all_fit;
  });
  return {slices, has_negatives, all_fit};
}

Keeper::Keeper(int64_t count, int64_t size, int64_t rows, bool has_sources, bool are_padded)
    : count_(count),
      size_(size),
      word_bytes_(std::max({count, size, has_sources ? rows - 1 : 0}) > std::numeric_limits<std::int32_t>::max() ? 8
                                                                                                                 : 4),
      has_sources_(has_sources),
      are_padded_(are_padded) {}

int64_t Keeper::bytes_from_sort() const { return product(count_ + std::min(count_, size_), 2, word_bytes_); }

int64_t Keeper::bytes_from_offsets() const {
  return product(product(size_) + product(count_, int64_t{has_sources_} + int64_t{are_padded_}), word_bytes_);
}

template <class Word>
Kept Keeper::keep_sorted_as(const Keys& index, const Groups& sorted, const Keys& sources, Word* words,
                            const Threads& threads) const {
  Word* const positions = words;
  Word* const second = positions + count_;  // the sources, or else the index
  Word* const ends = second + count_;
  const int64_t most_groups = std::min(count_, size_);

  Groups groups;
  const int64_t tasks = threads.tasks_for(product(count_, cache_line));
  threads.run(tasks, [&](int64_t task) {
    // An end for every destination lets a walk write the empty ones too. It is kept where it takes no more room.
    if (task == 0)
      groups =
          size_ <= 2 * most_groups ? list_ends(sorted, size_, ends) : list_groups(sorted, ends + most_groups, ends);
    const Range mine = share(count_, tasks, task);
    kernels::with_any_index(has_sources_ ? sources.type : index.type, [&]<class Index>(Index) {
      for (int64_t i = mine.begin; i < std::min(mine.end, sorted.updates); ++i) {
        positions[i] = static_cast<Word>(common_key_at(sorted.positions, i));
        if (has_sources_) second[i] = static_cast<Word>(kernels::key_at<Index>(sources, positions[i]));
      }
      for (int64_t i = mine.begin; i < mine.end && !has_sources_; ++i)
        second[i] = static_cast<Word>(kernels::destination_at<Index>(index, i));
    });
  });
  groups.sources = line_of(has_sources_ ? second : positions);
  groups.positions = line_of(positions);
  return {groups, has_sources_ ? Keys{} : line_of(second)};
}

Kept Keeper::keep_sorted(const Keys& index, Groups sorted, const Keys& sources, std::byte* memory,
                         const Threads& threads) const {
  if (are_padded_) drop_padding(sorted, sources);
  return word_bytes_ == 8 ? keep_sorted_as(index, sorted, sources, reinterpret_cast<int64_t*>(memory), threads)
                          : keep_sorted_as(index, sorted, sources, reinterpret_cast<std::int32_t*>(memory), threads);
}

template <class Word>
Groups Keeper::keep_offsets_as(const Keys& ends, const Keys& sources, Word* words, const Threads& threads) const {
  Groups groups{.updates = count_, .ends = copy_keys(ends, size_, words, threads), .count = size_};
  Word* const kept_sources = words + size_;
  if (!are_padded_) {
    if (has_sources_) groups.sources = copy_keys(sources, count_, kept_sources, threads);
    return groups;
  }
  // Padding may come at random, so each update is written, and the next replaces one that is dropped.
  Word* const positions = kept_sources + count_;
  groups.updates = kernels::with_any_index(sources.type, [&, all = sources]<class Index>(Index) {
    int64_t kept = 0;
    for (int64_t group = 0, position = 0; group < size_; words[group++] = static_cast<Word>(kept)) {
      for (const int64_t end = words[group]; position < end; ++position) {
        const int64_t source = kernels::key_at<Index>(all, position);
        kept_sources[kept] = static_cast<Word>(source);
        positions[kept] = static_cast<Word>(position);
        kept += int64_t{source >= 0};
      }
    }
    return kept;
  });
  groups.sources = line_of(kept_sources);
  groups.positions = line_of(positions);
  return groups;
}

Groups Keeper::keep_offsets(const Keys& ends, const Keys& sources, std::byte* memory, const Threads& threads) const {
  return word_bytes_ == 8 ? keep_offsets_as(ends, sources, reinterpret_cast<int64_t*>(memory), threads)
                          : keep_offsets_as(ends, sources, reinterpret_cast<std::int32_t*>(memory), threads);
}

}  // namespace tk::passes

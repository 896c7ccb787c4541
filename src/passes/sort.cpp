#include "passes/sort.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "kernels/compiler.hpp"
#include "kernels/keys.hpp"

namespace tk::passes {
namespace {

template <class Word>
struct Entry {
  Word key;
  Word position;
};

/// The lines that the buckets of the top digit are being written at must all stay in the first-level cache.
constexpr int top_bits = 7;
/// Likewise the counters of a lower digit.
constexpr int most_digit_bits = 12;
/// Up to here an insertion sort beats clearing and summing counters.
constexpr int64_t few_entries = 12;
/// So many 64-bit entries are sorted by insertion too, in place, to fit the scratch that a call has on its stack.
constexpr int64_t few_wide_entries = 256;

int bits_for(int64_t values) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(values - 1))); }

/// About as many counters as entries.
int digit_bits_for(int64_t count) { return std::min(bits_for(count), most_digit_bits); }

/// `to` may be `from`.
template <class Word>
void insertion_sort(const Entry<Word>* from, Entry<Word>* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const Entry<Word> next = from[i];
    int64_t place = i;
    for (; place > 0 && next.key < to[place - 1].key; --place) to[place] = to[place - 1];
    to[place] = next;
  }
}

/// Sorts `from` by its low `bits` into `to`, using both as room.
template <class Word>
void sort_bucket(Entry<Word>* from, Entry<Word>* const to, int64_t count, int bits, int64_t* counters) {
  const auto by_key = [](Entry<Word> a, Entry<Word> b) { return a.key < b.key; };
  if (count <= few_entries) return insertion_sort(from, to, count);
  if (!std::is_sorted(from, from + count, by_key)) {  // as the bucket of one hot destination is
    const auto digit_bits = static_cast<int>(divide_up(bits, divide_up(bits, digit_bits_for(count))));
    const int64_t mask = (int64_t{1} << digit_bits) - 1;
    Entry<Word>* other = to;
    for (int shift = 0; shift < bits; shift += digit_bits) {
      std::fill_n(counters, mask + 1, 0);
      const kernels::Keys keys{
          reinterpret_cast<const std::byte*>(from), sizeof(*from), {}, std::numeric_limits<int64_t>::max()};
      const auto digit_of = [=](int64_t key) { return (key >> shift) & mask; };
      kernels::for_each_key<Word>(keys, count, [=](int64_t i, int64_t key) {
        ++counters[digit_of(key)];
        compiler::prefetch</*to_write=*/true>(other + i);  // it is about to be written at random
      });
      for (int64_t digit = 0, total = 0; digit <= mask; ++digit) total += std::exchange(counters[digit], total);
      kernels::distribute<Word>(
          keys, count, [=](int64_t key) { return counters[digit_of(key)]++; },
          [=](int64_t slot, int64_t i, int64_t) { other[slot] = from[i]; });
      std::swap(from, other);
    }
  }
  if (from != to) std::copy_n(from, count, to);
}

template <class Word>
Groups groups_of(const Entry<Word>* sorted, int64_t count) {
  const auto* const bytes = reinterpret_cast<const std::byte*>(sorted);
  const auto type = sizeof(Word) == sizeof(int64_t) ? kernels::IndexType::int64 : kernels::IndexType::int32;
  const kernels::Keys positions{bytes + sizeof(Word), sizeof(Entry<Word>), type};
  return {.updates = count, .keys = {bytes, sizeof(Entry<Word>), type}, .sources = positions, .positions = positions};
}

}  // namespace

Sorter::Sorter(int64_t count, int64_t size, int64_t tasks, const Machine& machine)
    : count_(count), tasks_(tasks), wide_(std::max(size, count) > std::numeric_limits<std::int32_t>::max()) {
  const int key_bits = bits_for(std::max<int64_t>(size, 1));
  const bool one_bucket = tasks == 1 && entries_bytes() <= machine.core_cache / 4;
  low_bits_ = one_bucket ? key_bits : std::max(key_bits - std::max(top_bits, bits_for(4 * tasks)), 0);
  buckets_ = int64_t{1} << (key_bits - low_bits_);
  const int64_t digits = int64_t{1} << std::min(digit_bits_for(std::max<int64_t>(count, 1)), low_bits_);
  counters_per_task_ = round_up(std::max(buckets_, digits), cache_line / sizeof(int64_t));
}

int64_t Sorter::entries_bytes() const {
  return round_up(product(count_, wide_ ? sizeof(Entry<int64_t>) : sizeof(Entry<std::int32_t>)), cache_line);
}

bool Sorter::sorts_in_place() const { return wide_ && count_ <= few_wide_entries; }

int64_t Sorter::memory_bytes() const {
  if (sorts_in_place()) return entries_bytes();
  const int64_t counters = tasks_ * counters_per_task_ + buckets_ + 1;
  return 2 * entries_bytes() + round_up(counters * int64_t{sizeof(int64_t)}, cache_line);
}

template <class Index, class Word>
Groups Sorter::sort_as(const kernels::Keys& keys, std::byte* memory, const Threads& threads) const {
  auto* const bucketed = reinterpret_cast<Entry<Word>*>(memory);
  const auto entry = [](int64_t key, int64_t position) {
    return Entry<Word>{static_cast<Word>(key), static_cast<Word>(position)};
  };
  int64_t total = 0;
  const auto read_all = [&] {
    kernels::for_each_key<Index>(keys, count_, [&](int64_t at, int64_t key) { bucketed[total++] = entry(key, at); });
  };
  if (sizeof(Word) == sizeof(int64_t) && sorts_in_place()) {
    read_all();
    insertion_sort(bucketed, bucketed, total);
    return groups_of(bucketed, total);
  }

  auto* sorted = reinterpret_cast<Entry<Word>*>(memory + entries_bytes());
  auto* const counters = reinterpret_cast<int64_t*>(memory + 2 * entries_bytes());
  int64_t* const starts = counters + tasks_ * counters_per_task_;
  const auto counters_of = [&](int64_t task) { return counters + task * counters_per_task_; };
  if (buckets_ == 1 && tasks_ == 1) {
    starts[0] = 0;
    read_all();
  } else {
    const auto bucket_of = [shift = low_bits_](int64_t key) { return key >> shift; };
    threads.run(tasks_, [&](int64_t task) {
      const Range mine = share(count_, tasks_, task);
      int64_t* const counts = counters_of(task);
      std::fill_n(counts, buckets_, 0);
      kernels::for_each_key<Index>(from(keys, mine.begin), mine.size(),
                                   [=](int64_t, int64_t key) { ++counts[bucket_of(key)]; });
    });
    for (int64_t bucket = 0; bucket < buckets_; ++bucket) {
      starts[bucket] = total;
      for (int64_t task = 0; task < tasks_; ++task) total += std::exchange(counters_of(task)[bucket], total);
    }
    threads.run(tasks_, [&](int64_t task) {
      const Range mine = share(count_, tasks_, task);
      kernels::distribute<Index>(
          from(keys, mine.begin), mine.size(),
          [=, cursors = counters_of(task)](int64_t key) { return cursors[bucket_of(key)]++; },
          [=](int64_t slot, int64_t i, int64_t key) {
            bucketed[slot] = entry(key, mine.begin + i);
            // There are more buckets than the hardware can follow. Past the last lies `sorted`.
            compiler::prefetch</*to_write=*/true>(bucketed + slot + cache_line / sizeof(Entry<Word>));
          });
    });
  }
  starts[buckets_] = total;

  if (low_bits_ == 0) {
    sorted = bucketed;
  } else {
    threads.run(tasks_, [&](int64_t task) {
      const Range mine = weighted_share(starts, buckets_, tasks_, task);
      for (int64_t bucket = mine.begin; bucket < mine.end; ++bucket) {
        const int64_t start = starts[bucket];
        sort_bucket(bucketed + start, sorted + start, starts[bucket + 1] - start, low_bits_, counters_of(task));
      }
    });
  }
  return groups_of(sorted, total);
}

Groups Sorter::sort(const kernels::Keys& keys, std::byte* memory, const Threads& threads) const {
  // Counts and sizes beyond int32 are too rare to earn a loop for each type of index.
  if (wide_)
    return keys.type == kernels::IndexType::int64 ? sort_as<int64_t, int64_t>(keys, memory, threads)
                                                  : sort_as<kernels::AnyIndex, int64_t>(keys, memory, threads);
  return kernels::with_any_index(
      keys.type, [&]<class Index>(Index) { return sort_as<Index, std::int32_t>(keys, memory, threads); });
}

}  // namespace tk::passes

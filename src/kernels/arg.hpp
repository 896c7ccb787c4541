// amax and amin that also note the winner's position. They work in place: the tallies are `arg`, which starts at -1.
#pragma once

#include <cstddef>

#include "kernels/access.hpp"
#include "kernels/elements.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/runs.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// The k-th of a group in random order wins once in k times.
inline constexpr int64_t long_group = 16;

/// Lets the update at `position` challenge the holder of a destination. Who wins is a coin toss early in a group, so
/// the outcome is selected and not branched on, unless `wins_are_rare`.
template <class R>
[[gnu::always_inline]] inline void challenge(std::byte* holder, std::byte* arg, const std::byte* update,
                                             int64_t position, bool include_self, bool wins_are_rare) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const A old = load_widened<E, A>(holder);
  const A value = load_widened<E, A>(update);
  const auto winner = load<int64_t>(arg);
  // NOLINTNEXTLINE(misc-redundant-expression,readability-implicit-bool-conversion)
  const bool wins = R::beats(value, old) | ((value != value) & (old == old)) | (!include_self & (winner < 0));
  if (int{wins} < int{wins_are_rare}) return;
  const int64_t mask = -int64_t{wins};
  store(arg, winner ^ ((winner ^ position) & mask));
  store(holder, load<E>(holder + ((update - holder) & mask)));
}

template <class R>
bool update_with_arg(const Target& target, const Updates& from, Rule rule) {
  const Target to = target;
  const Updates updates = from;
  const Keys& keys = updates.keys;
  const bool wins_are_rare = updates.count / long_group > keys.size;
  bool clean = true;
  const auto visit = [&](int64_t r, int64_t c) __attribute__((always_inline)) {
    int64_t key = key_at(keys, r, c);
    if (resolve(key, keys)) {
      challenge<R>(at(to.values, key, c), at(to.tallies, key, c), at(updates.src, r, c), r, rule.include_self,
                   wins_are_rare);
    } else {
      clean = false;
    }
  };
  if (updates.width == 1) {
    for (int64_t r = 0; r < updates.count; ++r) visit(r, 0);
  } else {
    for (int64_t r = 0; r < updates.count; ++r) {
      for (int64_t c = 0; c < updates.width; ++c) visit(r, c);
    }
  }
  return clean;
}

template <class R>
bool reduce_runs_with_arg(const Target& target, const Runs& from, Rule rule) {
  const Target to = target;
  const Runs runs = from;
  const auto& [keys, src, count, width] = runs.updates;
  const RowPrefetcher reads(width, src.column, sizeof(typename R::Element));
  for (int64_t i = 0; i < count; ++i) {
    if (i + reads.ahead() < count) reads.whole(src, position_at(runs, i + reads.ahead()));
    const int64_t key = key_at(keys, i);
    const int64_t position = position_at(runs, i);
    for (int64_t c = 0; c < width; ++c) {
      challenge<R>(at(to.values, key, c), at(to.tallies, key, c), at(src, position, c), position, rule.include_self,
                   false);
    }
  }
  return true;
}

}  // namespace tk::kernels::TK_ISA

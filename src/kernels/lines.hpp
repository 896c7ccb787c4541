// Updates of single elements, where every instruction counts. One call takes many lines of keys, so short ones do not
// pay for a call each.
#pragma once

#include <cassert>
#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// What the loops do with an element of the target and one of the values.
template <class R>
struct Combine {
  static constexpr int64_t target_bytes = sizeof(typename R::Accumulator);
  static constexpr bool counts = true;
  [[gnu::always_inline]] static void apply(std::byte* target, std::byte* value) { combine_into<R>(target, value); }
};

template <class T>
struct Read {
  static constexpr int64_t target_bytes = sizeof(T);
  static constexpr bool counts = false;
  [[gnu::always_inline]] static void apply(std::byte* target, std::byte* value) { store(value, load<T>(target)); }
};

/// `dense` promises that the inner loop goes down contiguous keys into contiguous destinations, which makes most
/// strides constants.
template <class Action, class Index, bool dense, bool counted>
bool update_lines(const Block& block, const LoopOrder& order, bool prefetching) {
  const Axis outer = order.outer;
  const Axis middle = order.middle;
  const int64_t length = order.inner.extent;
  const int64_t key_step = dense ? sizeof(Index) : order.inner.stride[op::index];
  const int64_t value_step = order.inner.stride[op::values];
  const int64_t target_step = dense ? 0 : order.inner.stride[op::target];
  const int64_t count_step = dense ? 0 : order.inner.stride[op::counts];
  const int64_t target_per_key = dense ? Action::target_bytes : block.destinations.stride[op::target];
  const int64_t count_per_key = dense ? sizeof(Count) : block.destinations.stride[op::counts];
  const int64_t size = block.destinations.extent;
  const int64_t wrap = block.wrap;

  // A long line looks ahead within itself, and a short one at the same place in a later line.
  const bool long_lines = length > 4 * elements_ahead;
  const int64_t lines_ahead = !prefetching || long_lines ? 0 : (elements_ahead + length - 1) / length;
  const int64_t keys_ahead = long_lines ? elements_ahead * key_step : lines_ahead * middle.stride[op::index];
  const int64_t target_ahead = long_lines ? elements_ahead * target_step : lines_ahead * middle.stride[op::target];
  const int64_t last_keys = !prefetching ? length : long_lines ? elements_ahead + key_group : 0;

  bool clean = true;
  for (int64_t o = 0; o < outer.extent; ++o) {
    const auto start = [&](op::Operand operand) { return block.data[operand] + o * outer.stride[operand]; };
    std::byte* line[] = {start(op::target), start(op::index), start(op::values), start(op::counts)};
    for (int64_t lines_left = middle.extent; lines_left > 0; --lines_left) {
      std::byte* target = line[op::target];
      std::byte* value = line[op::values];
      std::byte* counts = line[op::counts];
      const int64_t unfetched = lines_left > lines_ahead ? last_keys : length;
      const auto step = [&]() TK_INLINE {
        advance(value, value_step);
        if constexpr (!dense) advance(target, target_step);
        if constexpr (!dense && counted) advance(counts, count_step);
      };
      const auto apply = [&](int64_t key) TK_INLINE {
        Action::apply(target + key * target_per_key, value);
        if constexpr (counted) store(counts + key * count_per_key, load<Count>(counts + key * count_per_key) + 1);
        step();
      };
      const auto take = [&](const std::byte* address, int64_t left, auto... key) TK_INLINE {
        if (sizeof...(key) == key_group && left > unfetched) [[unlikely]] {
#pragma GCC unroll 4
          for (int64_t i = 0; i < key_group; ++i) {
            prefetch(target + (target_ahead + i * target_step), load_key<Index>(address + (keys_ahead + i * key_step)),
                     target_per_key);
          }
        }
        (apply(key), ...);
      };
      if (!walk_keys<Index>({line[op::index], key_step, {}, size, wrap}, length, take, step)) clean = false;
#pragma GCC unroll 4
      for (int operand = 0; operand <= (counted ? op::counts : op::values); ++operand)
        line[operand] += middle.stride[operand];
    }
  }
  return clean;
}

template <class Action>
bool update_elements(const Block& block, const LoopOrder& order, Rule /*rule*/, bool prefetching) {
  const bool counted = block.data[op::counts] != nullptr;
  assert(Action::counts || !counted);
  return with_common_index(block.index_type, [&]<class Index>(Index) {
    const bool dense = &order.inner == &block.updates && block.updates.stride[op::index] == sizeof(Index) &&
                       block.destinations.stride[op::target] == Action::target_bytes &&
                       (!counted || block.destinations.stride[op::counts] == sizeof(Count));
    constexpr bool counts = Action::counts;
    const auto loop = dense ? (counted ? update_lines<Action, Index, true, counts>  //
                                       : update_lines<Action, Index, true, false>)
                            : (counted ? update_lines<Action, Index, false, counts>  //
                                       : update_lines<Action, Index, false, false>);
    return loop(block, order, prefetching);
  });
}

}  // namespace tk::kernels::TK_ISA

// amax and amin that also note the winner's position. They work on elements, never on wider accumulators, and an `arg`
// of -1 says that no update has won yet.
#pragma once

#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/elements.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/segments.hpp"

namespace tk::kernels::TK_ISA {

/// The k-th update of a destination, in random order, wins once in k times.
inline constexpr int64_t long_group = 16;

/// Lets the update at `position` challenge the holder of a destination. Who wins is a coin toss early in a group, so
/// the outcome is selected and not branched on, unless `wins_are_rare`.
template <class R, bool wins_are_rare = false>
[[gnu::always_inline]] inline void challenge(std::byte* holder, std::byte* arg, const std::byte* update,
                                             int64_t position, bool include_self) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const A old = load_widened<E, A>(holder);
  const A value = load_widened<E, A>(update);
  if (wins_are_rare && R::beats(old, value) && (include_self || load<int64_t>(arg) >= 0)) [[likely]] {
    return;
  }
  const auto winner = load<int64_t>(arg);
  // NOLINTNEXTLINE(misc-redundant-expression,readability-implicit-bool-conversion)
  const bool wins = R::beats(value, old) | ((value != value) & (old == old)) | (!include_self & (winner < 0));
  const int64_t mask = -int64_t{wins};
  using Bits = Unsigned<sizeof(E)>;
  store(arg, winner ^ ((winner ^ position) & mask));
  store(holder, static_cast<Bits>(load<Bits>(holder) ^ ((load<Bits>(holder) ^ load<Bits>(update)) & mask)));
}

template <class R, class Index, bool wins_are_rare>
bool update_with_arg_as(const Block& block, const LoopOrder& order, bool include_self) {
  const Axis inner = order.inner;
  const Axis destinations = block.destinations;
  const int64_t wrap = block.wrap;
  const int64_t position_step = &order.inner == &block.updates ? 1 : 0;
  bool clean = true;
  for (int64_t o = 0; o < order.outer.extent; ++o) {
    for (int64_t m = 0; m < order.middle.extent; ++m) {
      const auto start = [&](op::Operand operand) {
        return block.data[operand] + (o * order.outer.stride[operand] + m * order.middle.stride[operand]);
      };
      const Keys keys{start(op::index), inner.stride[op::index], block.index_type};
      std::byte* target = start(op::target);
      std::byte* arg = start(op::arg);
      const std::byte* value = start(op::values);
      int64_t position = block.first_update + (position_step == 0 ? m : 0);
      for (int64_t i = 0; i < inner.extent; ++i, position += position_step, target += inner.stride[op::target],
                   arg += inner.stride[op::arg], value += inner.stride[op::values]) {
        int64_t key = key_at<Index>(keys, i);
        if (!in_range(key, destinations.extent) && !in_range(key = wrapped(key, wrap), destinations.extent))
            [[unlikely]] {
          clean = false;
          continue;
        }
        challenge<R, wins_are_rare>(target + key * destinations.stride[op::target],
                                    arg + key * destinations.stride[op::arg], value, position, include_self);
      }
    }
  }
  return clean;
}

template <class R>
bool update_with_arg(const Block& block, const LoopOrder& order, Rule rule, bool /*prefetching*/) {
  assert(&order.outer != &block.updates);
  const bool wins_are_rare = block.updates.extent / long_group > block.destinations.extent;
  return with_any_index(block.index_type, [&]<class Index>(Index) {
    if constexpr (std::is_same_v<Index, AnyIndex>)
      return update_with_arg_as<R, Index, false>(block, order, rule.include_self);
    else
      return wins_are_rare ? update_with_arg_as<R, Index, true>(block, order, rule.include_self)
                           : update_with_arg_as<R, Index, false>(block, order, rule.include_self);
  });
}

/// The target holds the winners among some of the updates, with their positions in the place of the counts. Each
/// challenges its element of `self`.
template <class R>
void finish_with_arg(const Block& block, Rule rule) {
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
    for (int64_t row = 0; row < block.destinations.extent; ++row) {
      for (int64_t c = 0; c < block.columns.extent; ++c) {
        const auto at = [&](op::Operand operand) {
          return block.data[operand] + (plane * block.planes.stride[operand] +
                                        row * block.destinations.stride[operand] + c * block.columns.stride[operand]);
        };
        const auto position = load<int64_t>(at(op::counts));
        if (position >= 0) challenge<R>(at(op::values), at(op::arg), at(op::target), position, rule.include_self);
      }
    }
  }
}

template <class R>
void reduce_segments_with_arg(const Block& from, const Segments& segments, Rule rule, const Hints& hints) {
  const Block block = from;
  const Axis& columns = block.columns;
  const int64_t value_stride = block.updates.stride[op::values];
  const int64_t row_bytes = columns.extent * int64_t{sizeof(typename R::Element)};
  const int64_t ahead = rows_ahead(row_bytes);
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
    const auto start = [&](op::Operand operand) { return block.data[operand] + plane * block.planes.stride[operand]; };
    for (int64_t s = 0; s < segments.count; ++s) {
      std::byte* const self = start(op::target) + segments.keys[s] * block.destinations.stride[op::target];
      std::byte* const arg = start(op::arg) + segments.keys[s] * block.destinations.stride[op::arg];
      for (int64_t i = segments.bounds[s]; i < segments.bounds[s + 1]; ++i) {
        if (hints.prefetch_values) {
          const int64_t later = row_of(segments.sources, lesser(i + ahead, segments.last_update));
          prefetch_row(start(op::values) + later * value_stride, lesser(row_bytes, longest_prefetch));
        }
        const int64_t source = row_of(segments.sources, i);
        const std::byte* const row = start(op::values) + source * value_stride;
        for (int64_t c = 0; c < columns.extent; ++c) {
          challenge<R>(self + c * columns.stride[op::target], arg + c * columns.stride[op::arg],
                       row + c * columns.stride[op::values], source, rule.include_self);
        }
      }
    }
  }
}

}  // namespace tk::kernels::TK_ISA

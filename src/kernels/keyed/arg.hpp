// amax and amin that also note the winner's position. They work on elements, never on wider accumulators, and an `arg`
// of -1 says that no update has won yet.
#pragma once

#include <cassert>
#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/elements.hpp"
#include "kernels/keys.hpp"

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

template <class R, bool wins_are_rare>
bool challenge_lines(const Nest& nest, const Nesting& order, Addresses data, bool include_self) {
  const Axis& lines = order.lines;
  const Axis step = order.along;
  const Axis destinations = nest.destinations;
  const int64_t position_step = &order.along == &nest.updates ? 1 : 0;
  assert(position_step == 1 || &lines == &nest.updates);
  bool none_skipped = true;
  for (int64_t o = 0; o < order.outer.extent; ++o) {
    for (int64_t line = 0; line < lines.extent; ++line) {
      const auto start = [&](op::Operand operand) {
        return data[operand] + (o * order.outer.stride[operand] + line * lines.stride[operand]);
      };
      const Keys keys{start(op::index), step.stride[op::index], nest.index_type};
      std::byte* target = start(op::target);
      std::byte* arg = start(op::arg);
      const std::byte* value = start(op::values);
      int64_t position = nest.first_update + (position_step == 0 ? line : 0);
      for (int64_t i = 0; i < step.extent; ++i, position += position_step, target += step.stride[op::target],
                   arg += step.stride[op::arg], value += step.stride[op::values]) {
        int64_t key = compiler::likely(is_common(keys.type)) ? common_key_at(keys, i) : key_at(keys, i);
        if (!resolve(key, destinations.extent, nest)) [[unlikely]] {
          none_skipped = false;
          continue;
        }
        challenge<R, wins_are_rare>(target + key * destinations.stride[op::target],
                                    arg + key * destinations.stride[op::arg], value, position, include_self);
      }
    }
  }
  return none_skipped;
}

/// A LineLoop for every type of key.
template <class R>
bool update_with_arg(const Nest& nest, const Nesting& order, Addresses data, Rule rule, const Hints& /*hints*/) {
  if constexpr (!is_fallback) {
    if (nest.updates.extent / long_group > nest.destinations.extent)
      return challenge_lines<R, true>(nest, order, data, rule.include_self);
  }
  return challenge_lines<R, false>(nest, order, data, rule.include_self);
}

/// The target holds the winners among some of the updates, with their positions in the place of the counts. Each
/// challenges its element of `self`.
template <class R>
void finish_with_arg(const Block& block, Rule rule, int64_t /*more*/) {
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

}  // namespace tk::kernels::TK_ISA

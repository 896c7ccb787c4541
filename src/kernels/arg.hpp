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
bool update_with_arg(const Block& block, const LoopOrder& order, Rule rule, const Hints& /*hints*/) {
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

/// Reduces the rows of one plane, and writes `arg` without reading it.
template <class R>
class ArgReducer {
  using A = typename R::Accumulator;
  using E = typename R::Element;

 public:
  /// The values and their winners take half of the registers. Integers are too rare to earn the code.
  static constexpr int widest_piece = std::is_floating_point_v<A> ? 4 * lanes_of<R> : 1;

  ArgReducer(const Block& block, const Segments& segments, Rule rule, const Hints& hints, int64_t plane)
      : block_(block), segments_(segments), rule_(rule), hints_(hints) {
    for (int operand = 0; operand < op::operand_count; ++operand)
      block_.data[operand] += plane * block.planes.stride[operand];
  }

  void reduce() const {
    const Axis& columns = block_.columns;
    const int64_t width = columns.extent;
    const bool contiguous = columns.stride[op::target] == sizeof(E) && columns.stride[op::values] == sizeof(E) &&
                            columns.stride[op::arg] == sizeof(int64_t);
    const bool winners_fit =
        sizeof(A) == sizeof(int64_t) || (segments_.sources.data != nullptr ? segments_.sources.type == IndexType::int32
                                                                           : segments_.last_update <= INT32_MAX);
    for (int64_t s = 0; s < segments_.count; ++s) {
      int64_t c = 0;
      if constexpr (widest_piece > 1) {
        if (contiguous && winners_fit) {
          for (; c + widest_piece <= width; c += widest_piece) reduce_in_registers<widest_piece>(s, c);
          cover_tail<widest_piece / 2>(c, width, [&](auto piece, int64_t at) TK_INLINE {
            if constexpr (piece() * sizeof(A) >= 16) {
              this->template reduce_in_registers<piece()>(s, at);
              c += piece();
            }
          });
        }
      }
      if (c != width) reduce_in_place(s, c);
    }
  }

 private:
  [[nodiscard]] std::byte* at(op::Operand operand, int64_t segment, int64_t column) const {
    return block_.data[operand] +
           (segments_.keys[segment] * block_.destinations.stride[operand] + column * block_.columns.stride[operand]);
  }

  /// The values of a source from `column` on.
  [[nodiscard]] const std::byte* row(int64_t source, int64_t column) const {
    return block_.data[op::values] +
           (source * block_.updates.stride[op::values] + column * block_.columns.stride[op::values]);
  }

  [[gnu::always_inline]] void prefetch_after(int64_t update, int64_t column, int64_t bytes) const {
    if (hints_.prefetch_values)
      prefetch_row(row(row_of(segments_.sources, lesser(update + ahead_, segments_.last_update)), column), bytes);
  }

  template <int piece>
  [[gnu::always_inline]] void reduce_in_registers(int64_t segment, int64_t column) const {
    constexpr int each = lesser(piece, lanes_of<R>);
    constexpr int vectors = piece / each;
    constexpr int64_t step = each * sizeof(E);
    using Values = Vector<A, each>;
    using Winner = std::make_signed_t<Unsigned<sizeof(A)>>;
    using Winners = Vector<Winner, each>;
    using Register = typename Lanes<A, each>::register_type;
    const auto read = [](const std::byte* from) {
      return __builtin_bit_cast(Values, Register(load_widened<E, A, each>(from)));
    };
    std::byte* const self = at(op::target, segment, column);

    // Without `self`, the first update holds the place, even if it is the identity.
    int64_t i = segments_.bounds[segment];
    int64_t source = -1;
    if (!rule_.include_self) {
      prefetch_after(i, column, vectors * step);
      source = row_of(segments_.sources, i++);
    }
    Values best[vectors];
    Winners winners[vectors];
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      best[v] = read((source < 0 ? self : row(source, column)) + v * step);
      winners[v] = Winners{} + static_cast<Winner>(source);
    }
    for (const int64_t end = segments_.bounds[segment + 1]; i < end; ++i) {
      prefetch_after(i, column, vectors * step);
      source = row_of(segments_.sources, i);
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) {
        const Values value = read(row(source, column) + v * step);
        const auto stays = R::holds(best[v], value) | (best[v] != best[v]);  // NOLINT(misc-redundant-expression)
        best[v] = stays ? best[v] : value;
        winners[v] = stays ? winners[v] : Winners{} + static_cast<Winner>(source);
      }
    }
    std::byte* const arg = at(op::arg, segment, column);
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) {
      store_narrowed<E, each>(self + v * step, Lanes<A, each>(__builtin_bit_cast(Register, best[v])));
      const auto wide = __builtin_convertvector(winners[v], Vector<int64_t, each>);
      compiler::memcpy(arg + v * sizeof(wide), &wide, sizeof(wide));
    }
  }

  /// All the columns from `first` on.
  void reduce_in_place(int64_t segment, int64_t first) const {
    const Axis& columns = block_.columns;
    const int64_t width = columns.extent - first;
    std::byte* const self = at(op::target, segment, first);
    std::byte* const arg = at(op::arg, segment, first);
    for (int64_t c = 0; c < width; ++c) store(arg + c * columns.stride[op::arg], int64_t{-1});
    for (int64_t i = segments_.bounds[segment]; i < segments_.bounds[segment + 1]; ++i) {
      prefetch_after(i, first, lesser(width * int64_t{sizeof(E)}, longest_prefetch));
      const int64_t source = row_of(segments_.sources, i);
      const std::byte* const values = row(source, first);
      for (int64_t c = 0; c < width; ++c) {
        challenge<R>(self + c * columns.stride[op::target], arg + c * columns.stride[op::arg],
                     values + c * columns.stride[op::values], source, rule_.include_self);
      }
    }
  }

  Block block_;
  const Segments segments_;
  const Rule rule_;
  const Hints hints_;
  const int64_t ahead_ = updates_ahead(block_.columns.extent * int64_t{sizeof(E)});
};

template <class R>
[[gnu::flatten]] void reduce_segments_with_arg(const Block& block, const Segments& segments, Rule rule,
                                               const Hints& hints) {
  for (int64_t plane = 0; plane < block.planes.extent; ++plane)
    ArgReducer<R>(block, segments, rule, hints, plane).reduce();
}

}  // namespace tk::kernels::TK_ISA

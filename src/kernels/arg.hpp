// amax and amin of groups, which also note the winner's position.
#pragma once

#include <cstddef>

#include "kernels/block.hpp"
#include "kernels/elements.hpp"
#include "kernels/keyed/arg.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/segments.hpp"

namespace tk::kernels::TK_ISA {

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

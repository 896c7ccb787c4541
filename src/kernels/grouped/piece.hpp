// A piece is as many columns of a row as a loop keeps in registers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/elements.hpp"
#include "kernels/grouped/window.hpp"
#include "kernels/keys.hpp"

namespace tk::kernels::TK_ISA {

/// Any number of contiguous columns from `half` to twice that, as two halves: one starts at the first column, and the
/// other ends at the last. Where they overlap, both compute the same bits. So a few loops serve every width, with no
/// mask and no tail, provided that they load all of a piece before they store any. A `half` of 0 is a single column.
/// One that `is_full` has all the columns that it can, and no more cache lines than those fill.
template <class E, class A, int half, bool is_full = false>
struct Piece {
  static constexpr bool full = is_full;
  static constexpr int lanes = half == 0 ? 1 : lesser(half, widest_lanes<E, A>);
  static constexpr int vectors = half == 0 ? 1 : 2 * half / lanes;
  using V = Lanes<A, lanes>;

  explicit Piece(int64_t columns) : second_half(columns - half) {}

  template <class Body>
  [[gnu::always_inline]] static void for_each_vector(Body body) {
#pragma GCC unroll 8
    for (int v = 0; v < vectors; ++v) body(v);
  }

  /// Where vector `v` is in a row of T. Each half has one address, or the compiler would keep one for each vector, and
  /// run out of registers.
  template <class T = E, class Byte>
  [[gnu::always_inline]] Byte* at(Byte* row, int v) const {
    constexpr int64_t size = sizeof(T);
    const int64_t column = int64_t{v} * lanes;
    if (is_full || half == 0 || column < half) return row + column * size;
    if (vectors == 2) return row + second_half * size;
    advance(row, second_half * size);
    return row + (column - half) * size;
  }

  /// A bfloat16 is the upper half of a float. So one vector takes the even columns of a pair and the other the odd
  /// ones, which needs no shuffle. Columns never meet in a reduction, and `write` puts them back.
  static constexpr bool splits_pairs = std::is_same_v<E, BFloat16> && vectors % 4 == 0;

  [[gnu::always_inline]] V read(const std::byte* row, int v) const {
    if constexpr (splits_pairs) {
      const auto pairs = load<Ints<V>>(at(row, v & ~1));
      return __builtin_bit_cast(V, v % 2 == 0 ? pairs << 16 : pairs & Ints<V>(-0x10000));
    } else {
      return load_widened<E, A, lanes>(at(row, v));
    }
  }

  [[gnu::always_inline]] void write(std::byte* row, const V (&values)[vectors]) const {
    for_each_vector([&](int v) TK_INLINE {
      if constexpr (!splits_pairs) {
        store_narrowed<E, lanes>(at(row, v), values[v]);
      } else if (v % 2 == 0) {
        store(at(row, v), (round_to_upper_half(values[v]) >> 16) | (round_to_upper_half(values[v + 1]) & 0xffff0000));
      }
    });
  }

  /// Asks for each cache line of the piece.
  template <class T = E>
  [[gnu::always_inline]] void prefetch(const std::byte* row) const {
    constexpr int64_t half_bytes = half * sizeof(T);
    const std::byte* const second = at<T>(row, vectors / 2);
    compiler::prefetch(row);
    if constexpr (2 * half_bytes > cache_line) {
#pragma GCC unroll 4
      for (int64_t offset = cache_line; offset < 2 * half_bytes; offset += cache_line)
        compiler::prefetch(offset < half_bytes ? row + offset : second + (offset - half_bytes));
    }
    if (half > 1 && !is_full) compiler::prefetch(second + (half_bytes - 1));
  }

  int64_t second_half;

 private:
  using Words = Vector<std::uint32_t, sizeof(V) < 8 ? 2 : sizeof(V) / 4>;

  /// To nearest even. A NaN must not be rounded, as that could make it an infinity or a zero.
  [[gnu::always_inline]] static Words round_to_upper_half(V value) {
    const auto floats = __builtin_bit_cast(Vector<float, lanes>, value);
    const auto bits = __builtin_bit_cast(Words, value);
    return (bits + 0x7fff + ((bits >> 16) & 1)) |
           __builtin_bit_cast(Words, floats != floats);  // NOLINT(misc-redundant-expression)
  }
};

/// Calls body(piece, its first column) for pieces that cover `columns`. They may be several only if it `repeats`.
template <class P, bool repeats, class Body>
[[gnu::always_inline]] inline void for_each_piece(int64_t columns, Body body) {
  if constexpr (!repeats) {
    body(P(columns), 0);
  } else {
    constexpr int64_t whole = P::vectors * P::lanes;
    int64_t c = 0;
    do {
      const int64_t left = columns - c;
      int64_t taken = whole;
      if (!P::full) taken = left <= whole ? left : lesser(whole, left - whole / 2);
      body(P(taken), c);
      c += taken;
    } while (c != columns);
  }
}

/// Gives make(Constant<half>, the columns that it takes) for the piece that takes most of `columns` with the fewest
/// registers. The halves to choose from are `widest`, which repeats to take any number, and those down to `least` that
/// dividing it by `step` again and again gives.
template <int widest, int step, int least, int half = widest, class Make>
[[gnu::always_inline]] inline GroupLoop choose_piece(int64_t columns, Make make) {
  if constexpr (half < least) {
    return make(Constant<0>{}, 1);
  } else {
    constexpr int64_t next = half / step;
    constexpr int64_t too_few = next < least ? 1 : 2 * next;  // a narrower piece takes so many
    if (columns > (too_few < half ? half - 1 : too_few))
      return make(Constant<half>{}, half == widest ? columns : lesser(columns, int64_t{2} * half));
    return choose_piece<widest, step, least, next>(columns, make);
  }
}

}  // namespace tk::kernels::TK_ISA

// The inverse of a move: the keys pick what is read, and the output is written in order.
#pragma once

#include <cstddef>

#include "kernels/access.hpp"

#include "kernels/move.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// `count` elements in a line. With `prefetching`, the source of the key that lies `lookahead` bytes on is asked for.
template <class T, class Index, bool prefetching>
void gather_line(OutRow out, const Keys keys, In src, int64_t count, int64_t lookahead) {
  const std::byte* index = keys.data;
#pragma GCC unroll 2
  for (; count > 0; --count, index += keys.row, out.data += out.stride, src.data += src.column) {
    if constexpr (prefetching) prefetch(address_of(src, load<Index>(index + lookahead)));
    int64_t key = load<Index>(index);
    if (resolve(key, keys)) store(out.data, load<T>(at(src, key)));
  }
}

template <class T, class Index>
void gather_elements(const Out out, const Updates& from, Hints hints) {
  const auto [keys, src, count, width] = from;
  const int64_t ahead = (elements_ahead + width - 1) / width;
  const int64_t prefetch_until = hints.prefetch ? count - ahead : 0;
  // A line is one row or, of a single column, all the rows that are treated alike.
  for (int64_t r = 0; r < count;) {
    const bool prefetching = r < prefetch_until;
    const auto line = prefetching ? gather_line<T, Index, true> : gather_line<T, Index, false>;
    Keys line_keys = keys;
    line_keys.data += r * keys.row;
    if (width == 1) {
      const int64_t rows = (prefetching ? prefetch_until : count) - r;
      line({at(out, r), out.row}, line_keys, {src.data, src.row, 0}, rows, ahead * keys.row);
      r += rows;
    } else {
      line_keys.row = keys.column;
      line({at(out, r++), out.column}, line_keys, src, width, ahead * keys.row);
    }
  }
}

template <class T>
void gather(Out out, const Updates& from, Hints hints) {
  const Keys keys = from.keys;
  if (from.width > 1 && keys.column == 0) {
    const auto source = [&](int64_t r) {
      int64_t key = key_at(keys, r);
      return resolve(key, keys) ? key : -1;
    };
    const auto in_turn = [](int64_t r) { return r; };
    return move_rows<T>(out, in_turn, false, from.src, source, hints.prefetch, from.count, from.width, hints.stream);
  }
  with_index_type(keys, [&]<class Index>(Index) { gather_elements<T, Index>(out, from, hints); });
}

}  // namespace tk::kernels::TK_ISA

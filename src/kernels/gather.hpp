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
[[gnu::always_inline]] inline void gather_line(OutRow out, const Keys keys, In src, int64_t count, int64_t lookahead) {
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
  const Keys keys = from.keys;
  const In src = from.src;
  const int64_t count = from.count;
  const int64_t width = from.width;
  const bool down = runs_down(from);
  const int64_t ahead = down ? elements_ahead : (elements_ahead + width - 1) / width;
  const int64_t prefetched_rows = hints.prefetch ? count - lesser(ahead, count) : 0;
  const auto gather_rows = [&]<bool prefetching>(int64_t first, int64_t last) {
    Keys line = keys;
    line.row = down ? keys.row : keys.column;
    for (int64_t i = 0, lines = down ? width : last - first; i < lines; ++i) {
      const int64_t r = down ? first : first + i;
      const int64_t c = down ? i : 0;
      if (!down) prefetch_piece({keys.data, keys.row, keys.column}, r, width);
      line.data = keys.data + (r * keys.row + c * keys.column);
      gather_line<T, Index, prefetching>({at(out, r, c), down ? out.row : out.column}, line,
                                         {at(src, 0, c), src.row, down ? 0 : src.column}, down ? last - first : width,
                                         ahead * keys.row);
    }
  };
  if (prefetched_rows > 0) gather_rows.template operator()<true>(0, prefetched_rows);
  gather_rows.template operator()<false>(prefetched_rows, count);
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

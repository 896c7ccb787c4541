// The inverse of a move: the keys pick what is read, and the output is written in order.
#pragma once

#include <cstddef>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// One column, whose keys are `keys.row` apart.
template <class T, class Index>
void gather_down(const Out out, const Keys keys, const In src, int64_t count, const Hints& hints) {
  const LinePrefetcher<Index> prefetcher(keys, count, src, out, hints);
  for_each_key_group<Index>(
      keys, count, [&](int64_t first, auto... key) __attribute__((always_inline)) {
        if constexpr (sizeof...(key) == key_group) prefetcher.before_group(first);
        (store(at(out, first++), load<T>(at(src, key))), ...);
      });
}

/// One row. With `prefetching`, the source of the key that lies `lookahead` bytes on is asked for.
template <class T, class Index, bool prefetching>
[[gnu::always_inline]] inline void gather_across(OutRow out, const Keys keys, In src, int64_t width,
                                                 int64_t lookahead) {
  const std::byte* index = keys.data;
#pragma GCC unroll 2
  for (; width > 0; --width, index += keys.column, out.data += out.stride, src.data += src.column) {
    if constexpr (prefetching) prefetch(address_of(src, load<Index>(index + lookahead)));
    int64_t key = load<Index>(index);
    if (resolve(key, keys)) store(out.data, load<T>(at(src, key)));
  }
}

template <class T, class Index>
void gather_elements(const Out out, const Updates& from, const Hints& hints) {
  const auto [keys, src, count, width] = from;
  Keys line = keys;
  if (runs_down(from)) {
    for (int64_t c = 0; c < width; ++c) {
      line.data = keys.data + c * keys.column;
      gather_down<T, Index>({at(out, 0, c), out.row}, line, {at(src, 0, c), src.row}, count, hints);
    }
    return;
  }
  const int64_t ahead = (elements_ahead + width - 1) / width;
  const int64_t prefetch_until = hints.prefetch ? count - ahead : 0;
  for (int64_t r = 0; r < count; ++r) {
    prefetch_piece({keys.data, keys.row, keys.column}, r, width);
    line.data = keys.data + r * keys.row;
    if (r < prefetch_until) {
      gather_across<T, Index, true>({at(out, r), out.column}, line, src, width, ahead * keys.row);
    } else {
      gather_across<T, Index, false>({at(out, r), out.column}, line, src, width, 0);
    }
  }
}

template <class T>
void gather(Out out, const Updates& from, const Hints& hints) {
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

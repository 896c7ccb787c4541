// The inverse of a move: the keys pick what is read, and the output is written in order.
#pragma once

#include <cstddef>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// Rows `first` to `last`, each element with a key of its own. With `prefetching`, the source of the element that lies
/// `ahead` rows below is asked for.
template <class T, class Index, bool prefetching>
void gather_elements(const Out out, const Updates from, int64_t first, int64_t last, int64_t ahead) {
  const Keys& keys = from.keys;
  const int64_t lookahead = ahead * keys.row;
  const auto fetch = [&](int64_t r, int64_t c) {
    const std::byte* const index = keys.data + r * keys.row + c * keys.column;
    if constexpr (prefetching) prefetch(at(from.src, 0, c), load<Index>(index + lookahead), from.src.row);
    int64_t key = load<Index>(index);
    if (resolve(key, keys)) store(at(out, r, c), load<T>(at(from.src, key, c)));
  };
  if (from.width == 1) {
#pragma GCC unroll 4
    for (int64_t r = first; r < last; ++r) fetch(r, 0);
  } else {
    for (int64_t r = first; r < last; ++r) {
      for (int64_t c = 0; c < from.width; ++c) fetch(r, c);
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
  with_index_type(keys, [&]<class Index>(Index) {
    int64_t done = 0;
    if (hints.prefetch) {
      const int64_t ahead = (elements_ahead + from.width - 1) / from.width;
      done = from.count - lesser(ahead, from.count);
      gather_elements<T, Index, true>(out, from, 0, done, ahead);
    }
    gather_elements<T, Index, false>(out, from, done, from.count, 0);
  });
}

}  // namespace tk::kernels::TK_ISA

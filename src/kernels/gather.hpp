// The inverse of a move: the keys pick what is read, and the output is written in order.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
#include "kernels/move.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/rows.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

struct Triple {
  std::uint32_t parts[3];
};

/// One long column.
template <class T, class Index>
void gather_down(const Out out, const Keys keys, const In src, int64_t count, const Hints& hints) {
  const LinePrefetcher<Index> prefetcher(keys, count, src, out, hints);
  for_each_key_group<Index>(
      keys, count, [&](int64_t first, auto... key) __attribute__((always_inline)) {
        if constexpr (sizeof...(key) == key_group) prefetcher.before_group(first);
        (store(at(out, first++), load<T>(at(src, key))), ...);
      });
}

/// A row, or a short column, whose keys are `keys.row` apart. With `prefetching`, the source of the key that lies
/// `lookahead` bytes on is asked for.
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
void gather_columns(const Out out, const Updates from, const Hints& hints) {
  Keys keys = from.keys;
  if (from.count < short_line) {
    for (int64_t c = 0; c < from.width; ++c, keys.data += keys.column)
      gather_line<T, Index, false>({at(out, 0, c), out.row}, keys, {at(from.src, 0, c), from.src.row}, from.count, 0);
  } else {
    for (int64_t c = 0; c < from.width; ++c, keys.data += keys.column)
      gather_down<T, Index>({at(out, 0, c), out.row}, keys, {at(from.src, 0, c), from.src.row}, from.count, hints);
  }
}

template <class T, class Index>
void gather_rows(const Out out, const Updates from, const Hints& hints) {
  const auto& [keys, src, count, width] = from;
  const int64_t ahead = (elements_ahead + width - 1) / width;
  const int64_t prefetch_until = hints.prefetch ? count - ahead : 0;
  Keys line = keys;
  line.row = keys.column;
  for (int64_t r = 0; r < count; ++r, line.data += keys.row) {
    prefetch_piece({keys.data, keys.row, keys.column}, r, width);
    if (r < prefetch_until) {
      gather_line<T, Index, true>({at(out, r), out.column}, line, src, width, ahead * keys.row);
    } else {
      gather_line<T, Index, false>({at(out, r), out.column}, line, src, width, 0);
    }
  }
}

template <class T>
void gather(Out out, const Updates& from, const Hints& hints) {
  const Keys keys = from.keys;
  if (from.width > 1 && keys.column == 0) {
    // Narrow rows of a power of two come fused into elements. That leaves points and colours.
    if (sizeof(T) == 4 && from.width == 3 && out.column == sizeof(T) && from.src.column == sizeof(T)) {
      return with_index_type(
          keys, [&]<class Index>(Index) { gather_down<Triple, Index>(out, keys, from.src, from.count, hints); });
    }
    const auto source = [&](int64_t r) {
      int64_t key = key_at(keys, r);
      return resolve(key, keys) ? key : -1;
    };
    const auto in_turn = [](int64_t r) { return r; };
    return move_rows<T>(out, in_turn, false, from.src, source, hints.prefetch, from.count, from.width, hints.stream);
  }
  with_index_type(keys, [&]<class Index>(Index) {
    runs_down(from) ? gather_columns<T, Index>(out, from, hints) : gather_rows<T, Index>(out, from, hints);
  });
}

}  // namespace tk::kernels::TK_ISA

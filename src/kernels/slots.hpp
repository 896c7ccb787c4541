// The loops that are instantiated per reduction take a line of slots into contiguous cells, as int32 or as contiguous
// int64. This brings any other index to that form, block by block, and is shared by all of them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

/// Update i, at `src.data + i * src.row`, goes to cell `slots[i]`, which is `width` accumulators and one tally.
struct SlotUpdates {
  std::byte* values;
  std::byte* tallies;
  Keys slots;
  In src;
  int64_t count;
  int64_t width;
  Hints hints;
};

/// Each returns false if it met a stray.
struct SlotLoops {
  bool (*wide)(const SlotUpdates&);
  bool (*narrow)(const SlotUpdates&);  ///< may be null
};

/// One axis of the updates: its extent, and what a step along it adds to the index's address, the slot and `src`.
struct Walk {
  int64_t extent;
  int64_t index;
  int64_t slot;
  int64_t src;
};

/// Writes the slots of `outer` lines of `inner`, which are `origin + key * per_key` and the steps taken, or -1 for a
/// stray. With `prefetching`, their cells are asked for; by the end of a block, its first have arrived.
template <class Index, bool prefetching>
void decode(const Keys keys, const Walk inner, const Walk outer, int64_t origin, int64_t per_key, int64_t* slots,
            const Out cells) {
  for (int64_t line = 0; line < outer.extent; ++line) {
    const std::byte* index = keys.data + line * outer.index;
    int64_t base = origin + line * outer.slot;
#pragma GCC unroll 2
    for (int64_t* const end = slots + inner.extent; slots != end; ++slots, index += inner.index, base += inner.slot) {
      int64_t key = load<Index>(index);
      if (resolve(key, keys)) [[likely]] {
        *slots = base + key * per_key;
        if constexpr (prefetching) prefetch(address_of(cells, *slots));
      } else {
        *slots = -1;
      }
    }
  }
}

/// The loop's own prefetches start late in a line, so they serve long ones alone.
inline constexpr int64_t shortest_prefetched_line = 8 * elements_ahead;

[[gnu::noinline]] inline bool update_by_decoding(SlotLoops loops, int64_t cell_bytes, const Target& to,
                                                 const Updates& updates) {
  const auto& [keys, src, count, width] = updates;
  const int64_t columns = keys.column == 0 ? 1 : width;
  const bool lines_run_down = columns == 1 || runs_down(updates);
  constexpr int64_t block = 128;
  const int64_t per_key = to.values.row / cell_bytes;
  const Walk down{count, keys.row, 0, src.row};
  const Walk across{columns, keys.column, columns == 1 ? 0 : to.values.column / cell_bytes, src.column};
  const Walk inner = lines_run_down ? down : across;
  const Walk outer = lines_run_down ? across : down;
  // Short lines share a block, if `src` goes evenly through them.
  const int64_t lines_per_block =
      inner.extent > 0 && inner.extent < block && outer.src == inner.extent * inner.src ? block / inner.extent : 1;
  // Slots count from the lowest cell, so that none is negative.
  const int64_t origin = -lesser(per_key, 0) * (keys.size - 1) - lesser(across.slot, 0) * (columns - 1);
  const Out cells{to.values.data - origin * cell_bytes, cell_bytes};
  const auto decode_block = with_index_type(
      keys, [&]<class Index>(Index) { return to.hints.prefetch ? decode<Index, true> : decode<Index, false>; });

  int64_t slots[block];
  SlotUpdates decoded{cells.data,
                      to.tallies.data,
                      {reinterpret_cast<const std::byte*>(slots), sizeof(int64_t), 0, true, INT64_MAX, 0},
                      {nullptr, inner.src},
                      0,
                      keys.column == 0 ? width : 1,
                      {.next = columns == 1 ? to.hints.next : Sweep{}}};
  Keys block_keys = keys;
  bool clean = true;
  for (int64_t o = 0; o < outer.extent; o += lines_per_block) {
    prefetch_piece({keys.data, outer.index, inner.index}, o, inner.extent);
    prefetch_piece({src.data, outer.src, inner.src}, o, inner.extent);
    for (int64_t i = 0; i < inner.extent; i += block) {
      const int64_t length = lesser(block, inner.extent - i);
      const int64_t lines = lesser(lines_per_block, outer.extent - o);
      block_keys.data = keys.data + (o * outer.index + i * inner.index);
      decode_block(block_keys, {length, inner.index, inner.slot, 0}, {lines, outer.index, outer.slot, 0},
                   origin + o * outer.slot + i * inner.slot, per_key, slots, cells);
      decoded.src.data = src.data + (o * outer.src + i * inner.src);
      decoded.count = length * lines;
      const int64_t to_next_block =
          i + length < inner.extent ? length * inner.index : lines * outer.index - i * inner.index;
      decoded.hints.next_keys = distance(decoded.slots.data, block_keys.data) + to_next_block;
      if (!loops.wide(decoded)) clean = false;
      decoded.hints.next.offset += decoded.count * decoded.hints.next.step;
    }
  }
  return clean;
}

/// Runs a loop over updates whose cells are whole rows or, where each element has a key, single elements.
/// The strides of the target are multiples of `cell_bytes`, and its tallies are laid out like its values.
inline bool update_by_slots(SlotLoops loops, int64_t cell_bytes, const Target& to, const Updates& updates) {
  const auto& [keys, src, count, width] = updates;
  const auto loop = !keys.wide ? loops.narrow : keys.row == sizeof(int64_t) ? loops.wide : nullptr;
  if (loop == nullptr || to.values.row != cell_bytes || (to.hints.prefetch && count < shortest_prefetched_line) ||
      (keys.column != 0 && !runs_down(updates))) {
    return update_by_decoding(loops, cell_bytes, to, updates);
  }
  SlotUpdates line{to.values.data, to.tallies.data, keys, src, count, keys.column == 0 ? width : 1, to.hints};
  bool clean = loop(line);
  for (int64_t c = line.width; c < width; ++c) {
    line.values += to.values.column;
    line.slots.data += keys.column;
    line.src.data += src.column;
    if (!loop(line)) clean = false;
  }
  return clean;
}

}  // namespace tk::kernels::TK_ISA

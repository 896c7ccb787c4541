// The loops that are instantiated per reduction take a line of slots into contiguous cells, as int32 or as contiguous
// int64. This brings any other index to that form, block by block, and is shared by all of them.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/access.hpp"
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
};

/// Each returns false if it met a stray.
struct SlotLoops {
  bool (*wide)(const SlotUpdates&);
  bool (*narrow)(const SlotUpdates&);  ///< may be null
};

/// The first column of `keys` as `origin + key * per_key + i * per_update`, or -1 for a stray. If `cell_bytes` is not
/// 0, the cells are asked for on the way; by the end of a block, its first have arrived.
template <class Index>
void decode(const Keys keys, int64_t count, int64_t origin, int64_t per_key, int64_t per_update, int64_t* slots,
            const std::byte* cells, int64_t cell_bytes) {
  const auto decode_all = [&](auto fetch) {
    const std::byte* index = keys.data;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count; ++i, index += keys.row, origin += per_update) {
      int64_t key = load<Index>(index);
      if (resolve(key, keys)) [[likely]] {
        slots[i] = origin + key * per_key;
        fetch(reinterpret_cast<std::uintptr_t>(cells + slots[i] * cell_bytes));
      } else {
        slots[i] = -1;
      }
    }
  };
  if (cell_bytes == 0) return decode_all([](std::uintptr_t) {});
  decode_all([](std::uintptr_t cell) { prefetch(cell); });
}

/// Runs a loop over updates whose cells are whole rows or, where each element has a key, single elements.
/// The strides of the target are multiples of `cell_bytes`, and its tallies are laid out like its values.
inline bool update_by_slots(SlotLoops loops, int64_t cell_bytes, const Target& to, const Updates& updates) {
  const auto& [keys, src, count, width] = updates;
  const int64_t columns = keys.column == 0 ? 1 : width;
  const int64_t cell_width = keys.column == 0 ? width : 1;
  const auto loop = !keys.wide ? loops.narrow : keys.row == sizeof(int64_t) ? loops.wide : nullptr;
  if (loop != nullptr && columns == 1 && to.values.row == cell_bytes && !to.hints.prefetch) {
    return loop({to.values.data, to.tallies.data, keys, src, count, cell_width});
  }

  constexpr int64_t block = 128;
  constexpr int64_t shortest_line = 16;
  const int64_t per_key = to.values.row / cell_bytes;
  const int64_t per_column = columns == 1 ? 0 : to.values.column / cell_bytes;
  // Slots count from the lowest cell, so that none is negative.
  const int64_t origin = -lesser(per_key, 0) * (keys.size - 1) - lesser(per_column, 0) * (columns - 1);
  int64_t slots[block];
  SlotUpdates line{to.values.data - origin * cell_bytes,
                   to.tallies.data,
                   {reinterpret_cast<const std::byte*>(slots), sizeof(int64_t), 0, true, INT64_MAX, 0},
                   src,
                   0,
                   cell_width};

  // Columns are independent of each other, so a line may run down one of them or across a row.
  const bool across = columns >= shortest_line || count < columns;
  line.src.row = across ? src.column : src.row;
  Keys line_keys = keys;
  line_keys.row = across ? keys.column : keys.row;
  bool clean = true;
  for (int64_t r = 0; r < count; r += across ? 1 : block) {
    for (int64_t c = 0; c < columns; c += across ? block : 1) {
      line.count = lesser(block, across ? columns - c : count - r);
      line.src.data = at(src, r, c);
      line_keys.data = keys.data + (r * keys.row + c * keys.column);
      (keys.wide ? decode<int64_t> : decode<std::int32_t>)(line_keys, line.count, origin + c * per_column, per_key,
                                                           across ? per_column : 0, slots, line.values,
                                                           to.hints.prefetch ? cell_bytes : 0);
      if (!loops.wide(line)) clean = false;
    }
  }
  return clean;
}

}  // namespace tk::kernels::TK_ISA

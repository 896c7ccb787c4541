// Passes over the index alone. They collect sign bits, as SSE2 cannot compare 64-bit lanes.
#pragma once

#include <cstddef>
#include <limits>
#include <type_traits>

#include "kernels/access.hpp"
#include "kernels/table.hpp"

namespace tk::kernels::TK_ISA {

template <class T>
T or_of_lanes(Batch<T> batch) {
  std::byte lanes[vector_bytes];
  store(lanes, batch);
  T bits = 0;
  for (int offset = 0; offset < vector_bytes; offset += sizeof(T)) bits |= load<T>(lanes + offset);
  return bits;
}

/// The sign bits tell what has been seen. V is unsigned, so that differences wrap.
template <class V>
struct Signs {
  V stray = V(0);
  V disorder = V(0);

  [[gnu::always_inline]] void see(V key, V next, V lowest, V highest) {
    stray = stray | (key & (key - lowest)) | (~key & (highest - key));
    disorder = disorder | key | (next - key);
  }
};

template <class Index>
Survey survey_as(const Keys keys, int64_t count) {
  using U = std::make_unsigned_t<Index>;
  using V = Batch<U>;
  constexpr int64_t top = std::numeric_limits<Index>::max();
  constexpr int64_t lanes = V::size;
  const auto lowest = static_cast<U>(-lesser(keys.wrap - 1, top) - 1);
  const auto highest = static_cast<U>(lesser(keys.size - 1, top));

  Signs<U> signs;
  int64_t i = 0;
  if (keys.row == sizeof(U) && count > lanes) {
    Signs<V> batch;
    for (; i + lanes < count; i += lanes) {
      const std::byte* const first = keys.data + i * sizeof(U);
      batch.see(load<V>(first), load<V>(first + sizeof(U)), V(lowest), V(highest));
    }
    signs = {or_of_lanes<U>(batch.stray), or_of_lanes<U>(batch.disorder)};
  }
  for (; i < count; ++i) {
    const int64_t next = lesser(i + 1, count - 1);
    signs.see(load<U>(keys.data + i * keys.row), load<U>(keys.data + next * keys.row), lowest, highest);
  }
  return {static_cast<Index>(signs.stray) >= 0, static_cast<Index>(signs.disorder) >= 0};
}

inline Survey survey(const Keys& keys, int64_t count) {
  return with_index_type(keys, [&]<class Index>(Index) { return survey_as<Index>(keys, count); });
}

template <class Index>
bool collapse_as(const Keys keys, int64_t count, int64_t width, int64_t* values) {
  using V = Batch<Index>;
  constexpr int64_t lanes = V::size;
  V batch_differences(0);
  Index differences = 0;
  for (int64_t r = 0; r < count; ++r) {
    const std::byte* const row = keys.data + r * keys.row;
    const auto value = load<Index>(row);
    values[r] = value;
    int64_t c = 0;
#pragma GCC unroll 2
    for (; c + lanes <= width; c += lanes) batch_differences |= load<V>(row + c * sizeof(Index)) ^ V(value);
    for (; c < width; ++c) differences |= load<Index>(row + c * sizeof(Index)) ^ value;
  }
  return (differences | or_of_lanes<Index>(batch_differences)) == 0;
}

inline bool collapse(const Keys& keys, int64_t count, int64_t width, int64_t* values) {
  return with_index_type(keys, [&]<class Index>(Index) { return collapse_as<Index>(keys, count, width, values); });
}

}  // namespace tk::kernels::TK_ISA

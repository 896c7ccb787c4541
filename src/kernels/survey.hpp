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
#pragma GCC unroll 16
  for (int offset = 0; offset < vector_bytes; offset += sizeof(T)) bits |= load<T>(lanes + offset);
  return bits;
}

/// Calls body(0) ... body(count - 1), from four stretches in turn. A core reads four streams faster than one, since it
/// stalls on each at every new page.
template <class Body>
[[gnu::always_inline]] inline void for_each_interleaved(int64_t count, Body body) {
  constexpr int64_t streams = 4;
  constexpr int64_t shortest_stretch = 64;
  const int64_t stretch = count < streams * shortest_stretch ? 0 : count / streams;
  for (int64_t i = 0; i < stretch; ++i) {
#pragma GCC unroll 4
    for (int64_t stream = 0; stream < streams; ++stream) body(stream * stretch + i);
  }

#pragma GCC unroll 2
  for (int64_t i = streams * stretch; i < count; ++i) body(i);
}

template <class Index, bool order>
Survey survey_as(const Keys keys, int64_t count) {
  using U = std::make_unsigned_t<Index>;  // so that differences wrap
  using V = Batch<U>;
  constexpr int64_t lanes = V::size;
  constexpr int64_t longest_exact_axis = std::numeric_limits<Index>::max() / 2;
  const auto key = [&](int64_t i) -> int64_t { return load<Index>(keys.data + i * keys.row); };
  const auto in_range = [&](int64_t i) { return key(i) >= -keys.wrap && key(i) < keys.size; };
  Survey found{in_range(count - 1), order && key(0) >= 0};

  if (keys.row != sizeof(U) || count <= lanes || keys.size > longest_exact_axis) {
    for (int64_t i = 0; i + 1 < count; ++i) {
      if (!in_range(i)) found.in_range = false;
      if constexpr (order) found.sorted &= key(i) <= key(i + 1);
    }
    return found;
  }
  const V lowest(static_cast<U>(-keys.wrap));
  const V highest(static_cast<U>(keys.size - 1));
  V stray(0);
  V disorder(0);
  const auto see = [&](int64_t i) {
    const auto batch = load<V>(keys.data + i * sizeof(U));
    stray |= (batch - lowest) | (highest - batch);
    if constexpr (order) disorder |= load<V>(keys.data + (i + 1) * sizeof(U)) - batch;
  };
  const int64_t last = count - 1 - lanes;
  for_each_interleaved((last + lanes - 1) / lanes, [&](int64_t batch) { see(batch * lanes); });
  see(last);
  return {found.in_range && static_cast<Index>(or_of_lanes<U>(stray)) >= 0,
          found.sorted && static_cast<Index>(or_of_lanes<U>(disorder)) >= 0};
}

inline Survey survey(const Keys& keys, int64_t count, bool order) {
  return with_index_type(keys, [&]<class Index>(Index) {
    return order ? survey_as<Index, true>(keys, count) : survey_as<Index, false>(keys, count);
  });
}

template <class Index>
bool collapse_as(const Keys keys, int64_t count, int64_t width, int64_t* values) {
  using V = Batch<Index>;
  constexpr int64_t lanes = V::size;
  V batch_differences(0);
  Index differences = 0;
  for_each_interleaved(count, [&](int64_t r) {
    const std::byte* const row = keys.data + r * keys.row;
    const auto value = load<Index>(row);
    values[r] = value;
    int64_t c = 0;
#pragma GCC unroll 2
    for (; c + lanes <= width; c += lanes) batch_differences |= load<V>(row + c * sizeof(Index)) ^ V(value);
    for (; c < width; ++c) differences |= load<Index>(row + c * sizeof(Index)) ^ value;
  });
  return (differences | or_of_lanes<Index>(batch_differences)) == 0;
}

inline bool collapse(const Keys& keys, int64_t count, int64_t width, int64_t* values) {
  return with_index_type(keys, [&]<class Index>(Index) { return collapse_as<Index>(keys, count, width, values); });
}

}  // namespace tk::kernels::TK_ISA

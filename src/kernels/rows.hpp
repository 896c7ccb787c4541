// Updates of whole rows, whose keys have been turned into offsets.
#pragma once

#include <cstddef>
#include <type_traits>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// A `fixed_width` other than 0 promises that the rows have that many elements.
template <class R, int64_t fixed_width = 0>
[[gnu::noinline]] void update_contiguous_rows(const Rows& rows) {
  constexpr int64_t to_size = sizeof(typename R::Accumulator);
  constexpr int64_t from_size = sizeof(typename R::Element);
  const int64_t width = fixed_width != 0 ? fixed_width : rows.width;
  for_each_row(rows, width * to_size, width * from_size, [=](std::byte* to, const std::byte* from) TK_INLINE {
    cover_row<lanes_of<R>>(width, [=](auto lanes, int64_t c)
                                      TK_INLINE { combine_into<R, lanes()>(to + c * to_size, from + c * from_size); });
  });
}

/// Any strides. It goes down four columns at a time, so that each of them is a stream and they share the offsets.
template <class R>
[[gnu::noinline]] void update_strided_rows(const Rows& rows) {
  constexpr int64_t group = 4;
  const int64_t to_stride = rows.to.stride;
  const int64_t from_stride = rows.from.stride;
  Rows part = rows;
  int64_t left = rows.width;
  for (; left >= group; left -= group, part.to.data += group * to_stride, part.from.data += group * from_stride) {
    for_each_row(part, 1, 1, [=](std::byte* to, const std::byte* from) TK_INLINE {
#pragma GCC unroll 4
      for (int64_t c = 0; c < group; ++c) combine_into<R>(to + c * to_stride, from + c * from_stride);
    });
  }
  for (; left > 0; --left, part.to.data += to_stride, part.from.data += from_stride)
    for_each_row(part, 1, 1, [](std::byte* to, const std::byte* from) { combine_into<R>(to, from); });
}

template <class R>
void update_rows(const Rows& rows) {
  using E = typename R::Element;
  if (rows.width == 1 || rows.to.stride != sizeof(typename R::Accumulator) || rows.from.stride != sizeof(E))
    return update_strided_rows<R>(rows);
  if constexpr (!std::is_void_v<typename R::ByComponent>) {
    Rows parts = rows;
    parts.width *= 2;
    parts.to.stride = parts.from.stride = sizeof(E) / 2;
    return update_rows<typename R::ByComponent>(parts);
  } else {
    if constexpr (std::is_same_v<E, float>) {
      switch (rows.width) {  // clang-format off
        case 2:  return update_contiguous_rows<R, 2>(rows);  // points and colours
        case 3:  return update_contiguous_rows<R, 3>(rows);
        case 4:  return update_contiguous_rows<R, 4>(rows);
        case 8:  return update_contiguous_rows<R, 8>(rows);
        case 16: return update_contiguous_rows<R, 16>(rows);
        default: break;
      }  // clang-format on
    }
    return update_contiguous_rows<R>(rows);
  }
}

}  // namespace tk::kernels::TK_ISA

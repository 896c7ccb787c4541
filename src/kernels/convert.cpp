// Moving elements from one floating-point dtype into another.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/grouped/vectors.hpp"
#include "kernels/keyed/walks.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

template <class From, class To>
constexpr int lanes_for = vector_bytes / (sizeof(From) == 8 || sizeof(To) == 8 ? 8 : 4);

/// As float or double. 16 bits are rounded to as they are stored.
template <class From, class To, int lanes>
[[gnu::always_inline]] inline Values<Widened<To>, lanes> load_converted(const std::byte* from) {
  if constexpr (lanes == 1) {
    return static_cast<Widened<To>>(load_values<From, 1>(from));
  } else {
    return __builtin_convertvector(load_values<From, lanes>(from), Vector<Widened<To>, lanes>);
  }
}

template <class From, class To, int lanes = 1>
[[gnu::always_inline]] inline void convert(std::byte* to, const std::byte* from, int64_t i = 0) {
  store_values<To, lanes>(to + i * int64_t{sizeof(To)},
                          load_converted<From, To, lanes>(from + i * int64_t{sizeof(From)}));
}

template <class From, class To>
[[gnu::noinline]] void convert_line(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                                    int64_t count) {
  constexpr int lanes = lanes_for<From, To>;
  if (to_stride != sizeof(To) || from_stride != sizeof(From) || count < lanes) {
    for (int64_t i = 0; i < count; ++i) convert<From, To>(to + i * to_stride, from + i * from_stride);
    return;
  }
  constexpr int64_t together = is_fallback ? 1 : 4;
  int64_t i = 0;
  for (; together > 1 && i + together * lanes <= count; i += together * lanes) {
#pragma GCC unroll 4
    for (int64_t v = 0; v < together; ++v) convert<From, To, lanes>(to, from, i + v * lanes);
  }
  // The last vector may overlap the one before.
  for (; i < count; i += lanes) convert<From, To, lanes>(to, from, lesser(i, count - lanes));
}

/// Writes the whole cache lines of a contiguous row around the caches. That gains only where it widens.
template <class From, class To>
void stream_line(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride, int64_t count) {
  constexpr int lanes = lanes_for<From, To>;
  constexpr int64_t size = sizeof(To);
  const int64_t head = lesser(static_cast<int64_t>(-reinterpret_cast<std::uintptr_t>(to) % cache_line) / size, count);
  const int64_t tail = count - (count - head) % (cache_line / size);
  convert_line<From, To>(to, to_stride, from, from_stride, head);
  for (int64_t i = head; i < tail; i += lanes)
    stream(to + i * size,
           __builtin_bit_cast(Batch<std::uint8_t>, load_converted<From, To, lanes>(from + i * from_stride)));
  convert_line<From, To>(to + tail * size, to_stride, from + tail * from_stride, from_stride, count - tail);
}

[[gnu::noinline]] void convert_each_row(Rows rows, decltype(Conversion::line) line, bool streams) {
  const auto reach = [&](const RowSet& set) { return set.stride > 0 ? (rows.width - 1) * set.stride + 1 : 1; };
  rows.to.prefetch = rows.to.prefetch && !streams;
  for_each_row(rows, reach(rows.to), reach(rows.from), [&](std::byte* to, const std::byte* from) TK_INLINE {
    line(to, rows.to.stride, from, rows.from.stride, rows.width);
  });
  if (streams) end_streaming();
}

template <class From, class To>
void convert_rows(const Rows& rows) {
  if constexpr (!is_fallback) {
    if (rows.width == 1) {
      for (int64_t i = 0; i < rows.count; ++i)
        convert<From, To>(rows.to.data + rows.to.offsets[i], rows.from.data + rows.from.offsets[i]);
      return;
    }
    if constexpr (sizeof(To) > sizeof(From)) {
      if (rows.stream && rows.to.stride == sizeof(To) && rows.from.stride == sizeof(From))
        return convert_each_row(rows, stream_line<From, To>, /*streams=*/true);
    }
  }
  convert_each_row(rows, convert_line<From, To>, /*streams=*/false);
}

template <class From, class To>
constexpr Conversion conversion = {sizeof(From), sizeof(To), convert_line<From, To>, convert_rows<From, To>};

template <class... Other>
constexpr Conversions beside_float32 = {{conversion<Other, float>...}, {conversion<float, Other>...}};

}  // namespace

constinit const Conversions conversions = beside_float32<Float16, BFloat16, double>;

}  // namespace tk::kernels::TK_ISA

// The kernels that only move bits, by index: one scatter and one gather for each width of element.
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/accumulators.hpp"
#include "kernels/bytes.hpp"
#include "kernels/compiler.hpp"
#include "kernels/keyed/lines.hpp"
#include "kernels/keyed/rows.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {
namespace {

/// Calls walk(move), where move(to, from) copies `bytes`, at most twice `half`, as two moves that may overlap.
template <int half = longest_narrow_row / 2, class Walk>
[[gnu::always_inline]] inline auto with_narrow_move(int64_t bytes, Walk walk) {
  if constexpr (half > 1) {
    if (bytes <= half) return with_narrow_move<half / 2>(bytes, walk);
  }
  return walk([second = bytes - half](std::byte* to, const std::byte* from) TK_INLINE {
    using V = Chunk<lesser(half, vector_bytes)>;
#pragma GCC unroll 4
    for (int offset = 0; offset < half; offset += sizeof(V)) store(to + offset, load<V>(from + offset));
#pragma GCC unroll 4
    for (int offset = 0; offset < half; offset += sizeof(V))
      store(to + second + offset, load<V>(from + second + offset));
  });
}

template <bool gathers>
[[gnu::noinline]] bool copy_narrow_rows(const Nest& nest, Addresses data, int64_t bytes, const Hints& hints) {
  return with_narrow_move(bytes, [&](auto move) TK_INLINE {
    return KeyedRows<!gathers>(nest, data, bytes, hints).walk([=](auto rows) TK_INLINE {
      rows([=](std::byte* target, std::byte* values)
               TK_INLINE { gathers ? move(values, target) : move(target, values); });
    });
  });
}

template <class T, bool gathers>
bool move_narrow_rows(const Nest& nest, Addresses data, const Hints& hints) {
  return copy_narrow_rows<gathers>(nest, data, nest.columns.extent * int64_t{sizeof(T)}, hints);
}

/// A Repeater for elements of any size, so that the loops which fill rows are compiled once.
class AnyRepeater {  // NOLINT(cppcoreguidelines-pro-type-member-init): the pattern is made when it is needed
 public:
  using Repeat = void (*)(Pattern& pattern, const std::byte* element);
  template <class T>
  static void repeat(Pattern& pattern, const std::byte* element) {
    pattern.repeat(load<T>(element));
  }

  explicit AnyRepeater(Repeat for_size) : repeat_(for_size) {}

  [[gnu::always_inline]] const Pattern& of(const std::byte* element) {
    if (element != repeated_) [[unlikely]] {
      repeat_(pattern_, repeated_ = element);
    }
    return pattern_;
  }

 private:
  Repeat repeat_;
  const std::byte* repeated_ = nullptr;
  Pattern pattern_;
};

template <bool gathers>
[[gnu::noinline]] bool copy_plain_rows(const Nest& nest, Addresses data, int64_t bytes) {
  return for_each_keyed_row(nest, data, [=](std::byte* target, std::byte* values) TK_INLINE {
    copy_bytes(gathers ? values : target, gathers ? target : values, bytes, /*streaming=*/false);
  });
}

template <bool gathers>
[[gnu::noinline]] bool fill_plain_rows(const Nest& nest, Addresses data, int64_t bytes, AnyRepeater::Repeat repeat) {
  AnyRepeater repeater(repeat);
  return for_each_keyed_row(nest, data, [&](std::byte* target, std::byte* values) TK_INLINE {
    fill_bytes(gathers ? values : target, repeater.of(gathers ? target : values), bytes, /*streaming=*/false);
  });
}

template <class T, bool gathers>
bool move_plain_rows(const Nest& nest, Addresses data, const Hints& /*hints*/) {
  const int64_t bytes = nest.columns.extent * int64_t{sizeof(T)};
  return nest.columns.stride[gathers ? op::target : op::values] != 0
             ? copy_plain_rows<gathers>(nest, data, bytes)
             : fill_plain_rows<gathers>(nest, data, bytes, AnyRepeater::repeat<T>);
}

/// Streaming stores need no prefetch, but for the lines at a row's ends, which it shares with its neighbours.
template <class Write>
[[gnu::always_inline]] inline void move_long_rows(const Rows& rows, int64_t bytes, Write write) {
  Rows fetched = rows;
  fetched.to.prefetch = rows.to.prefetch && !rows.stream;
  const auto ask_for_ends = [&](int64_t i) {
    if (!rows.stream || i >= rows.count) return;
    const std::byte* const row = rows.to.data + rows.to.offsets[i];
    const auto address = reinterpret_cast<std::uintptr_t>(row);
    if (address % cache_line != 0) prefetch(row, 0);
    if ((address + bytes) % cache_line != 0) prefetch(row, bytes - 1);
  };
  int64_t later = 0;
  while (rows.stream && later < elements_ahead / 2) ask_for_ends(later++);
  for_each_row(fetched, bytes, bytes, [&](std::byte* to, const std::byte* from) TK_INLINE {
    ask_for_ends(later++);
    write(to, from);
  });
  if (rows.stream) end_streaming();
}

[[gnu::noinline]] void copy_rows(const Rows& rows, int64_t bytes) {
  if (!is_fallback && bytes <= longest_narrow_row)
    return with_narrow_move(bytes, [&](auto move) TK_INLINE { for_each_row(rows, bytes, bytes, move); });
  move_long_rows(rows, bytes, [bytes, streams = rows.stream](std::byte* to, const std::byte* from) {
    copy_bytes(to, from, bytes, streams);
  });
}

[[gnu::noinline]] void fill_rows(const Rows& rows, int64_t bytes, AnyRepeater::Repeat repeat) {
  AnyRepeater repeater(repeat);
  move_long_rows(rows, bytes, [&](std::byte* to, const std::byte* element) TK_INLINE {
    fill_bytes(to, repeater.of(element), bytes, rows.stream);
  });
}

template <class T>
void move_listed_rows(const Rows& rows) {
  const int64_t bytes = rows.width * int64_t{sizeof(T)};
  rows.from.stride == 0 ? fill_rows(rows, bytes, AnyRepeater::repeat<T>) : copy_rows(rows, bytes);
}

template <class T, bool gathers>
constexpr Kernel make_mover() {
  using Action = std::conditional_t<gathers, Read<T>, Combine<Last<T>>>;
  Kernel made{.name = gathers ? "gather" : "move",
              .element_bytes = sizeof(T),
              .accumulator_bytes = sizeof(T),
              .associative = !gathers,
              .overwrites = true,
              .gathers = gathers,
              .strided_lines = strided_lines<Action>,
              .listed_rows = move_listed_rows<T>,
              .listed_columns = update_listed_columns<Last<T>>};
  // The loops above can do all that these do.
  if constexpr (!is_fallback) {
    made.dense_lines = dense_lines<Action>;
    made.narrow_rows = move_narrow_rows<T, gathers>;
    made.plain_rows = move_plain_rows<T, gathers>;
    if constexpr (gathers) made.byte_lookup = update_unchecked_lines<Action, std::uint8_t, false, /*dense=*/true>;
  }
  if constexpr (!gathers) {
    made.begin = begin<Last<T>>;
    made.finish = finish<Last<T>>;
    made.commit = commit<T, T>;
  }
  return made;
}

template <class... T>
constexpr MoveKernels for_widths = {{make_mover<T, false>()...}, {make_mover<T, true>()...}};

}  // namespace

constinit const MoveKernels move_kernels = for_widths<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, Wide>;

}  // namespace tk::kernels::TK_ISA

// Reducing updates that are grouped by destination. The accumulators stay in registers, and each element of `self` is
// read and written once.
#pragma once

#include <cassert>
#include <cstddef>
#include <type_traits>

#include "kernels/block.hpp"
#include "kernels/compiler.hpp"
#include "kernels/keys.hpp"
#include "kernels/prefetch.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

/// `rows[i]`, or `i` if there are no such.
[[gnu::always_inline]] inline int64_t row_of(const Keys& rows, int64_t i) {
  return rows.data == nullptr ? i : common_key_at(rows, i);
}

/// Asks for the `count` elements of a line that follow those from `first` on. The hardware does not keep up with a
/// stream that is read in bursts.
[[gnu::always_inline]] inline void prefetch_next_burst(const std::byte* line, int64_t stride, int64_t first,
                                                       int64_t count) {
  for (int64_t n = 0; n < count; n += cache_line / int64_t{sizeof(int64_t)}) prefetch(line, first + count + n, stride);
}

/// Calls body(n, row_of(rows, first + n)) for each n below `count`.
template <class Body>
[[gnu::always_inline]] inline void for_each_row_of(const Keys rows, int64_t first, int64_t count, Body body) {
  if (rows.data == nullptr) {
#pragma GCC unroll 4
    for (int64_t n = 0; n < count; ++n) body(n, first + n);
    return;
  }
  prefetch_next_burst(rows.data, rows.stride, first, count);
  with_common_index(rows.type, [&]<class Index>(Index) TK_INLINE {
#pragma GCC unroll 4
    for (int64_t n = 0; n < count; ++n) body(n, key_at<Index>(rows, first + n));
  });
}

/// The offsets of the values that `count` updates read, from number `first` on. Past the last update they are 0.
[[gnu::noinline]] inline void list_rows(const Segments& segments, int64_t first, int64_t count, int64_t stride,
                                        int64_t* offsets) {
  const int64_t real = lesser(count, segments.last_update + 1 - first);
  for_each_row_of(segments.sources, first, real, [=](int64_t n, int64_t row) { offsets[n] = row * stride; });
  for (int64_t n = real; n < count; ++n) offsets[n] = 0;
}

template <class E, class A>
[[gnu::noinline]] void list_weights(const Segments& segments, int64_t first, int64_t count, const std::byte* weights,
                                    int64_t stride, A* list) {
  if (segments.positions.data == nullptr) prefetch_next_burst(weights, stride, first, count);
  for_each_row_of(segments.positions, first, count,
                  [=](int64_t n, int64_t row) { list[n] = load_widened<E, A>(weights + row * stride); });
}

/// How many updates ahead to ask for rows of a size. A segment ends in a branch that cannot be predicted, so the core
/// never runs far ahead by itself. On Zen 5, 12 KiB on their way were three times as fast as 2 KiB. On Skylake, 4 KiB
/// were 5% faster than 12.
constexpr int64_t updates_ahead(int64_t row_bytes) {
  constexpr int64_t in_flight = 8 << 10;
  return row_bytes <= 2 * cache_line ? in_flight / (2 * cache_line) : in_flight / row_bytes + 1;
}

/// Reduces contiguous elements across the lanes of vectors, which only an associative reduction allows. Returns false
/// if the order may show after all, in the sign of a zero.
template <class R>
[[gnu::always_inline]] inline bool reduce_across_lanes(typename R::Accumulator& accumulator, const std::byte* from,
                                                       int64_t& i, int64_t end) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  constexpr int lanes = lanes_of<R>;
  constexpr int64_t both = int64_t{2} * lanes;
  const auto batch = [&](int64_t at) { return load_widened<E, A, lanes>(from + at * int64_t{sizeof(E)}); };
  Lanes<A, lanes> even = batch(i);
  Lanes<A, lanes> odd = batch(i + lanes);
  int64_t next = i + both;
  for (; next + both <= end; next += both) {
    even = R::combine(even, batch(next));
    odd = R::combine(odd, batch(next + lanes));
  }
  // Where meeting an element twice changes nothing, the last vectors overlap those before.
  if constexpr (requires { R::beats(accumulator, accumulator); }) {
    even = R::combine(even, batch(end - both));
    odd = R::combine(odd, batch(end - lanes));
    next = end;
  }
  std::byte parts[lanes * sizeof(A)];
  store(parts, R::combine(even, odd));
  const auto fold = [&](auto self, auto half) TK_INLINE -> void {
    combine_into<R, half(), A>(parts, parts + half() * sizeof(A));
    if constexpr (half() > 1) self(self, Constant<half() / 2>{});
  };
  fold(fold, Constant<lanes / 2>{});
  if (std::is_floating_point_v<A> && load<A>(parts) == 0) return false;
  accumulator = R::combine(accumulator, load<A>(parts));
  i = next;
  return true;
}

/// One column whose updates come in order, without weights.
template <class R>
void reduce_column(std::byte* self, int64_t self_stride, const std::byte* values, int64_t value_stride,
                   const Segments segments, Rule rule) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  const int64_t* const bounds = segments.bounds;
  const auto start = [&](int64_t s) TK_INLINE {
    return rule.include_self ? load_widened<E, A>(self + segments.keys[s] * self_stride) : R::identity;
  };
  const auto complete = [&](int64_t s, A accumulator, int64_t i) TK_INLINE {
    const int64_t end = bounds[s + 1];
    if constexpr (R::associative && lanes_of < R >> 1) {
      if (value_stride == sizeof(E) && end - i >= 2 * lanes_of<R>) reduce_across_lanes<R>(accumulator, values, i, end);
    }
    for (; i < end; ++i) accumulator = R::combine(accumulator, load_widened<E, A>(values + i * value_stride));
    store_narrowed<E>(self + segments.keys[s] * self_stride, result_of<R>(accumulator, end - bounds[s], rule));
  };

  int64_t s = 0;
  // Each update of a segment waits for the one before, so long segments go side by side as far as the shortest.
  if constexpr (!R::associative && std::is_floating_point_v<A>) {
    constexpr int chains = 4;
    constexpr int64_t shortest_mean_length = 24;
    const bool are_long = bounds[segments.count] - bounds[0] >= shortest_mean_length * segments.count;
    for (; are_long && s + chains <= segments.count; s += chains) {
      A accumulators[chains];
      const std::byte* firsts[chains];
      int64_t length = bounds[s + 1] - bounds[s];
#pragma GCC unroll 4
      for (int n = 0; n < chains; ++n) {
        accumulators[n] = start(s + n);
        firsts[n] = values + bounds[s + n] * value_stride;
        length = lesser(length, bounds[s + n + 1] - bounds[s + n]);
      }
      for (int64_t i = 0; i < length; ++i) {
#pragma GCC unroll 4
        for (int n = 0; n < chains; ++n)
          accumulators[n] = R::combine(accumulators[n], load_widened<E, A>(firsts[n] + i * value_stride));
      }
#pragma GCC unroll 4
      for (int n = 0; n < chains; ++n) complete(s + n, accumulators[n], bounds[s + n] + length);
    }
  }
  for (; s < segments.count; ++s) complete(s, start(s), bounds[s]);
}

/// Reduces the rows of one plane. A row is taken in pieces that fit the registers. So that the pieces of a long
/// segment do not each make their own pass through memory, it goes a few rows at a time, and rests in a buffer between.
/// The offsets and weights of those rows are listed first, which leaves the inner loop nothing to ask.
template <class R>
class RowReducer {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  static constexpr int lanes = lanes_of<R>;

 public:
  /// Half of the registers. Integers are too rare to earn that much code.
  static constexpr int widest_piece = lanes * (std::is_floating_point_v<A> && lanes > 1 ? 8 : 1);

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read
  RowReducer(const Block& block, const Segments& segments, Rule rule, const Hints& hints)
      : block_(block), segments_(segments), rule_(rule), hints_(hints) {}

  void reduce(int64_t plane) {
    const int64_t width = block_.columns.extent;
    bool rests = false;
    for (int64_t s = 0; width > buffered_columns && s < segments_.count; ++s)
      rests |= segments_.bounds[s + 1] - segments_.bounds[s] > fewest_rows_at_once;
    const int64_t columns = rests ? buffered_columns : width;
    for (int64_t c = 0; c < width; c += columns) reduce(plane, c, lesser(columns, width - c));
  }

 private:
  static constexpr int64_t buffered_columns = 2048 / sizeof(A);
  static constexpr int64_t fewest_rows_at_once = 16;
  static constexpr int64_t most_rows_at_once = 256;
  /// The destination of up to this many segments ahead is asked for.
  static constexpr int64_t segments_ahead = 4;

  /// The updates from `begin`, which is in `segment`, to before `end`.
  struct Part {
    int64_t segment;
    int64_t begin;
    int64_t end;
  };

  /// `width` columns from `column` on.
  void reduce(int64_t plane, int64_t column, int64_t width) {
    const Axis& columns = block_.columns;
    const auto start = [&](op::Operand operand) {
      return block_.data[operand] + (plane * block_.planes.stride[operand] + column * columns.stride[operand]);
    };
    values_ = start(op::values);
    ahead_ = updates_ahead(width * int64_t{sizeof(E)});
    self_ = start(op::target);
    const bool contiguous = columns.stride[op::target] == sizeof(E) && columns.stride[op::values] == sizeof(E) &&
                            columns.stride[op::weights] == 0;
    const bool one_piece = width == 1 || (contiguous && width <= widest_piece && (width & (width - 1)) == 0);
    const int64_t* const bounds = segments_.bounds;
    const int64_t last = bounds[segments_.count];
    const int64_t rows_at_once =
        one_piece ? most_rows_at_once : (ahead_ < fewest_rows_at_once ? fewest_rows_at_once : ahead_);

    for (Part part{0, bounds[0], 0}; part.begin < last; part.begin = part.end) {
      // A part ends with a segment, unless that is too long.
      part.end = part.begin + lesser(rows_at_once, last - part.begin);
      int64_t next = part.end == last ? segments_.count : part.segment;
      while (next < segments_.count && bounds[next + 1] <= part.end) ++next;
      if (next != part.segment) part.end = bounds[next];
      list_rows(segments_, part.begin, part.end - part.begin + (hints_.prefetch_values ? ahead_ : 0),
                block_.updates.stride[op::values], offsets_);
      weigh(part, start(op::weights));
      if (lanes > 1 && contiguous) {
        const int64_t whole = width / widest_piece * widest_piece;
        if (whole != 0) reduce_pieces<widest_piece>(part, 0, whole);
        cover_tail<(widest_piece + 1) / 2>(whole, width, [&](auto piece, int64_t at) {
          this->template reduce_pieces<piece()>(part, at, at + piece());
        });
      } else {
        for (int64_t c = 0; c < width; ++c) {
          if (c != 0 && columns.stride[op::weights] != 0)
            weigh(part, start(op::weights) + c * columns.stride[op::weights]);
          reduce_pieces<1>(part, c, c + 1);
        }
      }
      part.segment = next;
    }
  }

  void weigh([[maybe_unused]] Part part, [[maybe_unused]] const std::byte* weights) {
    if constexpr (R::takes_weights) {
      if (weights == nullptr) return;
      list_weights<E>(segments_, part.begin, part.end - part.begin, weights, block_.updates.stride[op::weights],
                      weights_);
    }
  }

  /// The columns from `begin` to before `end`, which are several pieces only if they are of the widest.
  template <int piece>
  [[gnu::noinline, gnu::flatten]] void reduce_pieces(const Part part, int64_t begin, int64_t end) {
    constexpr int each = lesser(piece, lanes);
    constexpr int vectors = piece / each;
    constexpr int64_t step = each * sizeof(E);
    constexpr int64_t prefetched = piece == 1 ? 1 : vectors * step;
    using V = Lanes<A, each>;
    // Copies, which the compiler need not read again after each store.
    const Segments segments = segments_;
    const Hints hints = hints_;
    const int64_t ahead = ahead_;
    std::byte* const selves = self_ + begin * block_.columns.stride[op::target];
    const std::byte* const first_values = values_ + begin * block_.columns.stride[op::values];
    const bool weighted = R::takes_weights && block_.data[op::weights] != nullptr;
    const int64_t self_stride = block_.destinations.stride[op::target];
    const bool straddles = rows_straddle<prefetched>(first_values, block_.updates.stride[op::values]);
    const int64_t columns = piece == widest_piece && piece > 1 ? end - begin : piece;

    V accumulators[vectors];
    const auto for_each_vector = [&](auto body) TK_INLINE {
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) body(accumulators[v], v);
    };
    for (int64_t s = part.segment, from = part.begin, to = 0; from < part.end; ++s, from = to) {
      const int64_t first = segments.bounds[s];
      const int64_t last = segments.bounds[s + 1];
      to = lesser(last, part.end);
      for (int64_t c = 0; c < columns; c += piece) {
        const std::byte* values = first_values;
        advance(values, c * int64_t{sizeof(E)});
        const auto self_of = [&](int64_t segment) {
          return selves + (segments.keys[segment] * self_stride + c * int64_t{sizeof(E)});
        };
        const auto resting = [&](int v) { return buffer_ + (begin + c + int64_t{v} * each) * int64_t{sizeof(A)}; };
        std::byte* const self = self_of(s);
        if (hints.prefetch_target)
          prefetch_row<prefetched>(self_of(lesser(s + lesser(segments_ahead, ahead), segments.count - 1)));
        if (from != first) {
          for_each_vector([&](V& sum, int v) { sum = load_widened<A, A, each>(resting(v)); });
        } else if (rule_.include_self) {
          for_each_vector([&](V& sum, int v) { sum = load_widened<E, A, each>(self + v * step); });
        } else {
          for_each_vector([&](V& sum, int /*v*/) { sum = V(R::identity); });
        }

        // Calls body(the update's place in the lists, its values).
        const auto for_each_update = [&](auto body) TK_INLINE {
          for (int64_t n = from - part.begin; n < to - part.begin; ++n) {
            if (hints.prefetch_values) [[likely]] {
              prefetch_row<prefetched>(values + offsets_[n + ahead], straddles);
            }
            body(n, values + offsets_[n]);
          }
        };
        if (!weighted) {
          for_each_update([&](int64_t /*n*/, const std::byte* row) {
            for_each_vector([&](V& sum, int v) { sum = R::combine(sum, load_widened<E, A, each>(row + v * step)); });
          });
        } else if constexpr (R::takes_weights) {
          for_each_update([&](int64_t n, const std::byte* row) {
            const V weight(weights_[n]);
            for_each_vector(
                [&](V& sum, int v) { sum = R::combine(sum, weight * load_widened<E, A, each>(row + v * step)); });
          });
        }

        if (to != last) {
          for_each_vector([&](V& sum, int v) { store_narrowed<A, each>(resting(v), sum); });
        } else {
          for_each_vector(
              [&](V& sum, int v) { store_narrowed<E, each>(self + v * step, result_of<R>(sum, last - first, rule_)); });
        }
      }
    }
  }

  const Block block_;
  const Segments segments_;
  const Rule rule_;
  const Hints hints_;
  std::byte* self_ = nullptr;
  const std::byte* values_ = nullptr;
  int64_t ahead_ = 0;
  int64_t offsets_[most_rows_at_once + updates_ahead(1)];
  A weights_[R::takes_weights ? most_rows_at_once : 1];
  std::byte buffer_[buffered_columns * sizeof(A)];
};

template <class R>
void reduce_row_segments(const Block& block, const Segments& segments, Rule rule, const Hints& hints) {
  RowReducer<R> reducer(block, segments, rule, hints);
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) reducer.reduce(plane);
}

template <class R>
void reduce_segments(const Block& block, const Segments& segments, Rule rule, const Hints& hints) {
  assert(segments.count > 0 && (R::takes_weights || block.data[op::weights] == nullptr));
  constexpr int64_t size = sizeof(typename R::Element);
  if (block.columns.extent == 1 && segments.sources.data == nullptr && block.data[op::weights] == nullptr) {
    for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
      reduce_column<R>(block.data[op::target] + plane * block.planes.stride[op::target],
                       block.destinations.stride[op::target],
                       block.data[op::values] + plane * block.planes.stride[op::values],
                       block.updates.stride[op::values], segments, rule);
    }
    return;
  }
  if constexpr (!std::is_void_v<typename R::ByComponent>) {
    if (block.columns.stride[op::target] == size && block.columns.stride[op::values] == size) {
      Block parts = block;
      parts.columns = {2 * block.columns.extent, {size / 2, 0, size / 2}};
      return reduce_segments<typename R::ByComponent>(parts, segments, rule, hints);
    }
  }
  reduce_row_segments<R>(block, segments, rule, hints);
}

}  // namespace tk::kernels::TK_ISA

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

/// Reduces contiguous elements across the lanes of vectors, which only an associative reduction allows. Returns false
/// if the order may show after all, in the sign of a zero.
template <class R>
[[gnu::always_inline]] inline bool reduce_across_lanes(typename R::Accumulator& accumulator, const std::byte* from,
                                                       int64_t& i, int64_t end) {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  constexpr int lanes = lanes_of<R>;
  const auto batch = [&](int64_t at) { return load_widened<E, A, lanes>(from + at * int64_t{sizeof(E)}); };
  Lanes<A, lanes> even = batch(i);
  Lanes<A, lanes> odd = batch(i + lanes);
  int64_t next = i + 2 * lanes;
  for (; next + 2 * lanes <= end; next += 2 * lanes) {
    even = R::combine(even, batch(next));
    odd = R::combine(odd, batch(next + lanes));
  }
  // Where meeting an element twice changes nothing, the last vectors overlap those before.
  if constexpr (requires { R::beats(accumulator, accumulator); }) {
    even = R::combine(even, batch(end - 2 * lanes));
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
  for (int64_t s = 0; s < segments.count; ++s) {
    std::byte* const destination = self + segments.keys[s] * self_stride;
    const int64_t end = segments.bounds[s + 1];
    int64_t i = segments.bounds[s];
    A accumulator = rule.include_self ? load_widened<E, A>(destination) : R::identity;
    if constexpr (R::associative && lanes_of < R >> 1) {
      if (value_stride == sizeof(E) && end - i >= 2 * lanes_of<R>) reduce_across_lanes<R>(accumulator, values, i, end);
    }
    for (; i < end; ++i) accumulator = R::combine(accumulator, load_widened<E, A>(values + i * value_stride));
    store_narrowed<E>(destination, result_of<R>(accumulator, end - segments.bounds[s], rule));
  }
}

/// Reduces the rows of one plane. A row is taken in pieces that fit the registers. So that the pieces of a long
/// segment do not each make their own pass through memory, it goes a few rows at a time, and rests in a buffer between.
template <class R>
class RowReducer {
 public:
  using A = typename R::Accumulator;
  using E = typename R::Element;
  static constexpr int64_t most_columns = 2048 / sizeof(A);

  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the buffer is written before it is read
  RowReducer(const Block& block, const Segments& segments, Rule rule, const Hints& hints)
      : block_(block), segments_(segments), rule_(rule), hints_(hints) {}

  /// `width` columns from `column` on.
  void reduce(int64_t plane, int64_t column, int64_t width) {
    const Axis& columns = block_.columns;
    const auto start = [&](op::Operand operand) {
      return block_.data[operand] + (plane * block_.planes.stride[operand] + column * columns.stride[operand]);
    };
    values_ = start(op::values);
    weights_ = start(op::weights);
    ahead_ = rows_ahead(width * int64_t{sizeof(E)}) / 2;
    std::byte* const self = start(op::target);
    const int64_t self_stride = block_.destinations.stride[op::target];
    const bool contiguous = columns.stride[op::target] == sizeof(E) && columns.stride[op::values] == sizeof(E) &&
                            columns.stride[op::weights] == 0;
    const bool one_piece = width == 1 || (contiguous && width <= widest_piece && (width & (width - 1)) == 0);
    const int64_t rows_at_once = one_piece ? segments_.bounds[segments_.count] : 16;

    for (int64_t s = 0; s < segments_.count; ++s) {
      if (hints_.prefetch_target) {
        prefetch_row(self + segments_.keys[lesser(s + 4, segments_.count - 1)] * self_stride,
                     contiguous ? lesser(width * int64_t{sizeof(E)}, longest_prefetch) : 1);
      }
      Part part{self + segments_.keys[s] * self_stride, segments_.bounds[s], segments_.bounds[s + 1], 0, 0};
      for (part.begin = part.first; part.begin < part.last; part.begin = part.end) {
        part.end = lesser(part.begin + rows_at_once, part.last);
        int64_t c = 0;
        if (lanes > 1 && contiguous) {
          for (; c + widest_piece <= width; c += widest_piece) reduce_piece<widest_piece>(part, c);
          if (c != width) {
            cover_tail<(widest_piece + 1) / 2>(
                c, width, [&](auto piece, int64_t at) TK_INLINE { this->template reduce_piece<piece()>(part, at); });
          }
        } else {
          for (; c < width; ++c) reduce_piece<1>(part, c);
        }
      }
    }
  }

 private:
  static constexpr int lanes = lanes_of<R>;
  /// Half of the registers. Integers are too rare to earn that much code.
  static constexpr int widest_piece = lanes * (std::is_floating_point_v<A> && lanes > 1 ? 8 : 1);

  /// The updates from `begin` to before `end`, of a segment that goes from `first` to before `last`.
  struct Part {
    std::byte* self;
    int64_t first;
    int64_t last;
    int64_t begin;
    int64_t end;
  };

  template <int piece>
  [[gnu::always_inline]] void reduce_piece(const Part& part, int64_t column) {
    constexpr int each = lesser(piece, lanes);
    constexpr int vectors = piece / each;
    constexpr int64_t step = each * sizeof(E);
    using V = Lanes<A, each>;
    std::byte* const self = part.self + column * block_.columns.stride[op::target];
    std::byte* const resting = buffer_ + column * int64_t{sizeof(A)};
    const std::byte* const values = values_ + column * block_.columns.stride[op::values];
    const int64_t value_stride = block_.updates.stride[op::values];
    V accumulators[vectors];
    const auto for_each_vector = [&](auto body) TK_INLINE {
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v) body(accumulators[v], v);
    };

    if (part.begin != part.first) {
      for_each_vector([&](V& sum, int v) { sum = load_widened<A, A, each>(resting + v * each * sizeof(A)); });
    } else if (rule_.include_self) {
      for_each_vector([&](V& sum, int v) { sum = load_widened<E, A, each>(self + v * step); });
    } else {
      for_each_vector([&](V& sum, int /*v*/) { sum = V(R::identity); });
    }
    for (int64_t i = part.begin; i < part.end; ++i) {
      const std::byte* const row = values + row_of(segments_.sources, i) * value_stride;
      if (hints_.prefetch_values) {
        const int64_t later = row_of(segments_.sources, lesser(i + ahead_, segments_.last_update));
        prefetch_row(values + later * value_stride, piece == 1 ? 1 : vectors * step);
      }
      if constexpr (R::takes_weights) {
        if (weights_ != nullptr) {
          const V weight(load_widened<E, A>(weights_ + column * block_.columns.stride[op::weights] +
                                            row_of(segments_.positions, i) * block_.updates.stride[op::weights]));
          for_each_vector(
              [&](V& sum, int v) { sum = R::combine(sum, weight * load_widened<E, A, each>(row + v * step)); });
          continue;
        }
      }
      for_each_vector([&](V& sum, int v) { sum = R::combine(sum, load_widened<E, A, each>(row + v * step)); });
    }
    if (part.end != part.last) {
      for_each_vector([&](V& sum, int v) { store_narrowed<A, each>(resting + v * each * sizeof(A), sum); });
    } else {
      for_each_vector([&](V& sum, int v) {
        store_narrowed<E, each>(self + v * step, result_of<R>(sum, part.last - part.first, rule_));
      });
    }
  }

  const Block block_;
  const Segments segments_;
  const Rule rule_;
  const Hints hints_;
  const std::byte* values_ = nullptr;
  const std::byte* weights_ = nullptr;
  int64_t ahead_ = 0;
  std::byte buffer_[most_columns * sizeof(A)];
};

template <class R>
[[gnu::flatten]] void reduce_row_segments(const Block& block, const Segments& segments, Rule rule, const Hints& hints) {
  RowReducer<R> reducer(block, segments, rule, hints);
  for (int64_t plane = 0; plane < block.planes.extent; ++plane) {
    for (int64_t c = 0; c < block.columns.extent; c += reducer.most_columns)
      reducer.reduce(plane, c, lesser(reducer.most_columns, block.columns.extent - c));
  }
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

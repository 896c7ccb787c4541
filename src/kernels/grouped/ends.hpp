// Where the accumulators of a span come from, and where they go.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "kernels/grouped/window.hpp"
#include "kernels/reductions.hpp"

namespace tk::kernels::TK_ISA {

// clang-format off
template <class R>
concept Selects = requires(typename R::Accumulator value) { R::beats(value, value); };
// clang-format on

/// Sums of floats and the extremes of float32 are what models spend their time in. They alone earn much code.
template <class R>
inline constexpr bool is_tuned = !is_fallback && lanes_of<R> != 1 &&
                                 (R::takes_weights || (Selects<R> && std::is_same_v<typename R::Element, float>));

/// Whether each row of `bytes` in each plane starts and ends at a multiple of `alignment`.
inline bool is_aligned(const Strided& rows, int64_t bytes, std::uintptr_t alignment) {
  return (reinterpret_cast<std::uintptr_t>(rows.data) | static_cast<std::uintptr_t>(rows.row | rows.plane | bytes)) %
             alignment ==
         0;
}

/// Between the windows of a long group the accumulators wait in `out` itself, or in `carried` if they are wider than
/// its elements. All the conditions here are the same for every span of a window, so their branches cost little. If
/// it `is_plain`, the groups are whole and start from the identity.
template <class R, bool is_plain = false>
class Ends {
  using A = typename R::Accumulator;
  using E = typename R::Element;
  static constexpr bool widens = !std::is_same_v<A, E>;
  static constexpr bool may_stream = is_tuned<R> && std::is_same_v<E, float>;

 public:
  /// The halves of a piece are kept apart, even where they overlap.
  static constexpr int carried_bytes = widens ? 2 * sizeof(A) : 0;

  Ends(const Window& window, const GroupOperands& operands)
      : carried_(operands.carried),
        earlier_(window.earlier),
        extreme_of_none_(operands.extreme_of_none),
        rule_(operands.rule),
        reads_(window.earlier != 0 || operands.rule.include_self),
        continues_(window.continues),
        finishes_(operands.finishes && !window.continues),
        streams_(may_stream && operands.stream && !window.continues &&
                 is_aligned(operands.by_destination, operands.columns * int64_t{sizeof(E)}, vector_bytes)),
        fences_(operands.stream && window.is_last) {}
  Ends(const Ends&) = delete;
  Ends& operator=(const Ends&) = delete;
  ~Ends() {
    if (may_stream && fences_) end_streaming();
  }

  /// The piece is at `out`, and is preceded by `before` elements of its row.
  template <class P>
  [[gnu::always_inline]] void begin(P piece, typename P::V (&accumulators)[P::vectors], const std::byte* out,
                                    int64_t before = 0) const {
    using V = typename P::V;
    P::for_each_vector([&](int v) TK_INLINE { accumulators[v] = V(R::identity); });
    if (is_plain || !reads_) return;
    if (widens && earlier_ != 0) {
      P::for_each_vector([&](int v)
                             TK_INLINE { accumulators[v] = load_widened<A, A, P::lanes>(carried<P>(before, v)); });
    } else {
      P::for_each_vector([&](int v) TK_INLINE { accumulators[v] = piece.read(out, v); });
    }
  }

  template <class P>
  [[gnu::always_inline]] void end(P piece, typename P::V (&accumulators)[P::vectors], std::byte* out, int64_t updates,
                                  int64_t before = 0) const {
    if (!is_plain && widens && continues_) [[unlikely]] {
      return P::for_each_vector([&](int v)
                                    TK_INLINE { store_narrowed<A, P::lanes>(carried<P>(before, v), accumulators[v]); });
    }
    if constexpr (Selects<R>) {
      if (updates == 0)
        P::for_each_vector([&](int v) TK_INLINE { accumulators[v] = typename P::V(static_cast<A>(extreme_of_none_)); });
    }
    if constexpr (is_plain && widens) {
      // The identity is narrowed at compile time.
      if (updates == 0) {
        P::for_each_vector([&](int v) TK_INLINE { accumulators[v] = typename P::V(R::identity); });
        return piece.write(out, accumulators);
      }
    }
    if (Finishes<R> && finishes_ && updates != 0) {
      P::for_each_vector([&](int v) TK_INLINE {
        accumulators[v] = result_of<R>(accumulators[v], is_plain ? updates : earlier_ + updates,
                                       Rule{!is_plain && rule_.include_self, rule_.truncate});
      });
    }
    if constexpr (may_stream && P::lanes * sizeof(E) == vector_bytes) {
      if (streams_) {
        return P::for_each_vector([&](int v) TK_INLINE {
          stream(piece.at(out, v), __builtin_bit_cast(Batch<std::uint8_t>, accumulators[v]));
        });
      }
    }
    piece.write(out, accumulators);
  }

 private:
  template <class P>
  [[gnu::always_inline]] std::byte* carried(int64_t before, int v) const {
    return carried_ + (2 * before + int64_t{v} * P::lanes) * int64_t{sizeof(A)};
  }

  std::byte* carried_;
  int64_t earlier_;
  int extreme_of_none_;
  Rule rule_;
  bool reads_;
  bool continues_;
  bool finishes_;
  bool streams_;
  bool fences_;
};

}  // namespace tk::kernels::TK_ISA

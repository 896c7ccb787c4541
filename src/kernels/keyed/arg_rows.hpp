// amax and amin with an arg, on contiguous rows of float32 or float64 that have one key each.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/grouped/vectors.hpp"
#include "kernels/keyed/arg.hpp"
#include "kernels/keys.hpp"
#include "kernels/marks.hpp"
#include "kernels/prefetch.hpp"

namespace tk::kernels::TK_ISA {

/// After so many updates of a destination, one that wins any lane of a vector is rare enough to branch on.
inline constexpr int64_t long_group_of_rows = 256;

/// Lets `lanes` elements of the update at `position` challenge their holders, which all lose if it `is_first`.
template <class R, int lanes>
[[gnu::always_inline]] inline void challenge_columns(std::byte* holders, std::byte* arg, const std::byte* update,
                                                     int64_t position, bool is_first, bool wins_are_rare) {
  using E = typename R::Element;
  constexpr int arg_lanes = lesser(lanes, vector_bytes / sizeof(int64_t));
  using Args = Vector<int64_t, arg_lanes>;
  const auto best = load<Vector<E, lanes>>(holders);
  const auto value = load<Vector<E, lanes>>(update);
  auto stays = R::holds(best, value) | (best != best);  // NOLINT(misc-redundant-expression)
  if (is_first) stays = decltype(stays){};
  if constexpr (sizeof(stays) == vector_bytes) {
    if (wins_are_rare && nonzero_lanes(__builtin_bit_cast(Batch<std::uint32_t>, ~stays)) == 0) return;
  }
  store(holders, Vector<E, lanes>(stays ? best : value));
#pragma GCC unroll 2
  for (int lane = 0; lane < lanes; lane += arg_lanes, arg += sizeof(Args)) {
    const Args keeps = widen_lanes<arg_lanes>(stays, lane);
    store(arg, Args((load<Args>(arg) & keeps) | (position & ~keeps)));
  }
}

/// A LineLoop for int32 or int64 keys. Without `self` the first update of a row wins all of it, so one element of `arg`
/// tells whether there has been any.
template <class R>
bool update_rows_with_arg(const Nest& nest, const Nesting& /*order*/, Addresses data, Rule rule, const Hints& hints) {
  constexpr int64_t size = sizeof(typename R::Element);
  constexpr int64_t arg_size = sizeof(int64_t);
  const Axis destinations = nest.destinations;
  const int64_t count = nest.updates.extent;
  const int64_t width = nest.columns.extent;
  const int64_t value_step = nest.updates.stride[op::values];
  const int64_t first_update = nest.first_update;
  const int64_t ahead = hints.prefetch_target ? rows_ahead(width * (size + arg_size)) : count;
  const bool wins_are_rare = count / long_group_of_rows > destinations.extent;
  bool none_skipped = true;
  for (int64_t plane = 0; plane < nest.planes.extent; ++plane) {
    const auto start = [&](op::Operand operand) { return data[operand] + plane * nest.planes.stride[operand]; };
    const Keys keys{start(op::index), nest.updates.stride[op::index], nest.index_type};
    std::byte* const target = start(op::target);
    std::byte* const args = start(op::arg);
    const std::byte* value = start(op::values);
    for (int64_t i = 0; i < count; ++i, value += value_step) {
      if (i + ahead < count) {
        if (const int64_t later = common_key_at(keys, i + ahead); in_range(later, destinations.extent)) {
          prefetch_row(target + later * destinations.stride[op::target], lesser(width * size, longest_prefetch));
          prefetch_row(args + later * destinations.stride[op::arg], lesser(width * arg_size, longest_prefetch));
        }
      }
      int64_t key = common_key_at(keys, i);
      if (!resolve(key, destinations.extent, nest)) [[unlikely]] {
        none_skipped = false;
        continue;
      }
      std::byte* const holders = target + key * destinations.stride[op::target];
      std::byte* const arg = args + key * destinations.stride[op::arg];
      const bool is_first = !rule.include_self && load<int64_t>(arg) < 0;
      cover_row<vector_bytes / size>(width, [=](auto lanes, int64_t c) TK_INLINE {
        if constexpr (lanes() * size >= 16) {
          challenge_columns<R, lanes()>(holders + c * size, arg + c * arg_size, value + c * size, first_update + i,
                                        is_first, wins_are_rare);
        } else {
          for (const int64_t end = c + lanes(); c < end; ++c)
            challenge<R>(holders + c * size, arg + c * arg_size, value + c * size, first_update + i, !is_first);
        }
      });
    }
  }
  return none_skipped;
}

}  // namespace tk::kernels::TK_ISA

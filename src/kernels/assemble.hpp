// From the struct of a reduction to its kernel, and from an element type to all its kernels.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kernels/accumulators.hpp"
#include "kernels/grouped/reduce.hpp"
#include "kernels/grouped/winners.hpp"
#include "kernels/keyed/arg.hpp"
#include "kernels/keyed/arg_rows.hpp"
#include "kernels/keyed/lines.hpp"
#include "kernels/keyed/rows.hpp"
#include "kernels/reductions.hpp"
#include "kernels/tables.hpp"

namespace tk::kernels::TK_ISA {

/// A mean takes its updates as a sum does, and where both have the same accumulator, with the same code.
template <class R>
struct Updating {
  using type = R;
};
template <class T>
struct Updating<Mean<T>> {
  using type = std::conditional_t<std::is_integral_v<T>, Mean<T>, Sum<T>>;
};
template <class T>
struct Updating<ComplexMean<T>> {
  using type = ComplexSum<T>;
};

/// Group by group it is the other way round: a sum of floats has the loops of a mean, and leaves out their last step.
template <class R>
struct Walking {
  using type = R;
};
template <class T>
struct Walking<Sum<T>> {
  using type = std::conditional_t<std::is_integral_v<T>, Sum<T>, Mean<T>>;
};
template <class T>
struct Walking<ComplexSum<T>> {
  using type = ComplexMean<T>;
};

/// All that `begin` needs to know of a reduction, so that several share its code.
template <class E, class A>
struct Widening {
  using Element = E;
  using Accumulator = A;
};

template <class R>
constexpr Kernel make_kernel() {
  using U = typename Updating<R>::type;
  using E = typename R::Element;
  using A = typename R::Accumulator;
  Kernel made{.name = R::name,
              .element_bytes = sizeof(E),
              .accumulator_bytes = sizeof(A),
              .identity = &R::identity,
              .uses_floats = !std::is_integral_v<E>,
              .widens = !std::is_same_v<E, A>,
              .finishes = Finishes<R>,
              .associative = R::associative,
              .widest_piece = widest_half<R> == 0 ? 1 : 2 * widest_half<R>,
              .strided_lines = strided_lines<Combine<U>>,
              .listed_rows = update_listed_rows<U>,
              .listed_columns = update_listed_columns<U>,
              .begin = begin<Widening<E, A>>,
              .finish = finish<R>,
              .group_loops = choose_reduction<typename Walking<R>::type>};
  // The loops above can do all that these do.
  if constexpr (!is_fallback) {
    made.dense_lines = dense_lines<Combine<U>>;
    made.narrow_rows = update_narrow_rows<U>;
    made.plain_rows = update_plain_rows<U>;
  }
  if constexpr (std::is_same_v<E, A>) {
    made.commit = commit<ElementBits<sizeof(E)>, ElementBits<sizeof(E)>>;
  } else if constexpr (!Finishes<R>) {
    made.commit = commit<E, A>;
  }
  if constexpr (R::associative) made.merge = merge<U>;
  return made;
}

template <class R>
inline constexpr Kernel kernel = make_kernel<R>();

template <class R>
constexpr LineLoop rows_with_arg() {
  if constexpr (std::is_floating_point_v<typename R::Element> && !is_fallback) return update_rows_with_arg<R>;
  return nullptr;
}

template <class R>
inline constexpr Kernel kernel_with_arg = {
    .name = R::name,
    .element_bytes = sizeof(typename R::Element),
    .accumulator_bytes = sizeof(typename R::Element),
    .uses_floats = !std::is_integral_v<typename R::Element>,
    .associative = true,
    .has_arg = true,
    .widest_piece = widest_half_with_arg<R> == 0 ? 1 : 2 * widest_half_with_arg<R>,
    .strided_lines = {{{update_with_arg<R>, update_with_arg<R>}, {update_with_arg<R>, update_with_arg<R>}}, {}},
    .arg_rows = rows_with_arg<R>(),
    .finish = finish_with_arg<R>,
    .group_loops = choose_winners<R>};

template <class T>
using Max = Extreme<T, true>;
template <class T>
using Min = Extreme<T, false>;

/// Signed integers share the sums and products of their unsigned twins.
template <int dtype, class T, class Wrapping = T>
constexpr Reductions real_reductions() {
  if constexpr (is_built(dtype)) {
    return {{&kernel<Sum<Wrapping>>, &kernel<Prod<Wrapping>>, &kernel<Mean<T>>, &kernel<Max<T>>, &kernel<Min<T>>},
            {nullptr, nullptr, nullptr, &kernel_with_arg<Max<T>>, &kernel_with_arg<Min<T>>}};
  }
  return {};
}

template <int dtype, class T>
constexpr Reductions complex_reductions() {
  if constexpr (is_built(dtype))
    return {{&kernel<ComplexSum<T>>, &kernel<Prod<Complex<T>>>, &kernel<ComplexMean<T>>}, {}};
  return {};
}

/// On 0 and 1, OR is the maximum and AND the minimum.
template <int dtype, class T>
constexpr Reductions logical_reductions() {
  if constexpr (is_built(dtype)) {
    return {{&kernel<Max<T>>, &kernel<Min<T>>, nullptr, &kernel<Max<T>>, &kernel<Min<T>>},
            {nullptr, nullptr, nullptr, &kernel_with_arg<Max<T>>, &kernel_with_arg<Min<T>>}};
  }
  return {};
}

}  // namespace tk::kernels::TK_ISA

// Instantiates every kernel. It is compiled once per instruction set, with TK_ISA naming the namespace.
#include "kernels/table.hpp"

#include <cstdint>
#include <type_traits>

#include "kernels/accumulators.hpp"
#include "kernels/arg.hpp"
#include "kernels/gather.hpp"
#include "kernels/partition.hpp"
#include "kernels/reductions.hpp"
#include "kernels/runs.hpp"
#include "kernels/survey.hpp"
#include "kernels/update.hpp"

namespace tk::kernels::TK_ISA {
namespace {

template <class R>
constexpr auto merge_of() -> decltype(Kernel::merge) {
  if constexpr (R::associative) return merge<R>;
  return nullptr;
}

template <class R>
constexpr Kernel kernel = {
    .element_bytes = sizeof(typename R::Element),
    .accumulator_bytes = sizeof(typename R::Accumulator),
    .tally_bytes = sizeof(typename R::Tally),
    .in_place = works_in_place<R>,
    .associative = R::associative,
    .overwrites = R::overwrites,
    .counts_in_cells = counts_in_cells<R>,
    .begin = begin<R>,
    .update = update<R>,
    .merge = merge_of<R>(),
    .finish = finish<R>,
    .reduce_runs = reduce_runs<R>,
};

template <class R>
constexpr Kernel kernel_with_arg = {
    .element_bytes = sizeof(typename R::Element),
    .accumulator_bytes = sizeof(typename R::Element),
    .tally_bytes = sizeof(int64_t),
    .in_place = true,
    .associative = false,
    .overwrites = false,
    .counts_in_cells = false,
    .begin = nullptr,
    .update = update_with_arg<R>,
    .merge = nullptr,
    .finish = nullptr,
    .reduce_runs = reduce_runs_with_arg<R>,
};

template <class T>
using Max = Extreme<T, true>;
template <class T>
using Min = Extreme<T, false>;

/// Signed integers share the sums and products of their unsigned twins.
template <class T, class Wrapping = T>
constexpr Reductions real = {
    {&kernel<Sum<Wrapping>>, &kernel<Prod<Wrapping>>, &kernel<Mean<T>>, &kernel<Max<T>>, &kernel<Min<T>>},
    {nullptr, nullptr, nullptr, &kernel_with_arg<Max<T>>, &kernel_with_arg<Min<T>>}};

template <class T>
constexpr Reductions integer = real<T, std::make_unsigned_t<T>>;

/// Sums and means go component by component; the caller sees that from `element_bytes`.
template <class T>
constexpr Reductions complex = {{&kernel<Sum<T>>, &kernel<Prod<Complex<T>>>, &kernel<Mean<T>>}, {}};

/// On 0 and 1, OR is the maximum and AND the minimum.
using Or = Max<std::uint8_t>;
using And = Min<std::uint8_t>;
constexpr Reductions boolean = {{&kernel<Or>, &kernel<And>, nullptr, &kernel<Or>, &kernel<And>},
                                {nullptr, nullptr, nullptr, &kernel_with_arg<Or>, &kernel_with_arg<And>}};

template <class T>
constexpr Mover mover = {&kernel<Last<T>>, copy<T>, copy_row<T>, gather<T>};

}  // namespace

constinit const Table table = {
    .isa = TK_ISA_NAME,
    .reductions = {boolean, integer<std::int8_t>, integer<std::int16_t>, integer<std::int32_t>, integer<std::int64_t>,
                   integer<std::uint8_t>, integer<std::uint16_t>, integer<std::uint32_t>, integer<std::uint64_t>,
                   real<Float16>, real<BFloat16>, real<float>, real<double>, complex<float>, complex<double>},
    .movers = {mover<std::uint8_t>, mover<std::uint16_t>, mover<std::uint32_t>, mover<std::uint64_t>,
               mover<Complex<std::uint64_t>>},
    .survey = survey,
    .collapse = collapse,
    .partition = partition,
};

}  // namespace tk::kernels::TK_ISA

#include "strategies/loops.hpp"

#include <array>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "passes/convert.hpp"
#include "passes/row_list.hpp"
#include "strategies/costs.hpp"

namespace tk::strategies {
namespace {

using kernels::Kernel;

bool has_rows(const Demand& d) { return d.nest.columns.stride[op::index] == 0; }

// What the loops support.

/// Whether every update is applied as it lies.
bool is_plain(const Demand& d) { return !d.filtered && !d.resets && d.nest.conversion == nullptr; }

/// Whether a kernel can also take the keys straight from the index.
bool reads_index(const Demand& d) { return is_plain(d) && (kernels::is_common(d.nest.index_type) || d.kernel.has_arg); }

/// A loop over elements counts each of them, which is wrong where a row has one count.
bool takes_elements(const Demand& d) {
  return reads_index(d) && line_loop(d.kernel.strided_lines.checking, d.nest.index_type, d.counted) != nullptr &&
         !(d.counted && !d.kernel.has_arg && has_rows(d) && d.nest.columns.extent > 1);
}

bool takes_dense_lines(const Demand& d) {
  const Nest& nest = d.nest;
  return takes_elements(d) && line_loop(d.kernel.dense_lines.checking, nest.index_type, d.counted) != nullptr &&
         (nest.index_type == kernels::IndexType::int32 || nest.updates.stride[op::index] == sizeof(int64_t)) &&
         nest.destinations.stride[op::target] == d.kernel.accumulator_bytes &&
         (!d.counted || nest.destinations.stride[op::counts] == sizeof(kernels::Count));
}

bool has_narrow_target(const Demand& d) {
  const Axis& columns = d.nest.columns;
  return columns.stride[op::target] == d.kernel.accumulator_bytes && has_rows(d) && reads_index(d) &&
         columns.extent * d.kernel.accumulator_bytes <= kernels::longest_narrow_row && d.kernel.narrow_rows != nullptr;
}

bool takes_narrow_rows(const Demand& d) {
  return has_narrow_target(d) && d.nest.columns.stride[op::values] == d.kernel.element_bytes;
}

bool takes_narrow_constant(const Demand& d) {
  const Nest& nest = d.nest;
  return has_narrow_target(d) && !d.kernel.gathers &&
         (nest.planes.stride[op::values] | nest.updates.stride[op::values] | nest.columns.stride[op::values]) == 0;
}

bool takes_plain_rows(const Demand& d) {
  return has_vector_rows(d.kernel, d.nest) && reads_index(d) && !d.counted && d.kernel.plain_rows != nullptr;
}

bool takes_arg_rows(const Demand& d) {
  return d.kernel.arg_rows != nullptr && is_plain(d) && kernels::is_common(d.nest.index_type) &&
         has_vector_rows(d.kernel, d.nest) && d.nest.columns.stride[op::arg] == sizeof(int64_t);
}

bool takes_byte_lookup(const Demand& d) {
  return d.nest.index_type == kernels::IndexType::uint8 && d.kernel.byte_lookup != nullptr && is_plain(d) &&
         d.nest.destinations.extent > UINT8_MAX && d.nest.destinations.stride[op::target] == d.kernel.element_bytes;
}

bool takes_blocked_slices(const Demand& d) {
  return d.kernel.overwrites && is_plain(d) && !d.counted && has_rows(d) && d.nest.planes.stride[op::index] == 0;
}

bool takes_converted_rows(const Demand& d) {
  return d.nest.conversion != nullptr && d.kernel.overwrites && has_rows(d) && !d.filtered && !d.counted &&
         kernels::is_common(d.nest.index_type);
}

bool takes_converted_with_arg(const Demand& d) { return d.nest.conversion != nullptr && d.kernel.has_arg; }

/// It packs values of up to 8 bytes, and counts each of them.
bool takes_sieved_lines(const Demand& d) {
  return d.kernel.dense_lines.checking.int32[d.counted] != nullptr && !d.kernel.gathers && !d.resets &&
         d.nest.conversion == nullptr && (!has_rows(d) || d.nest.columns.extent == 1) &&
         has_numbered_elements(d.kernel, d.nest, d.counted);
}

bool takes_listed_rows(const Demand& d) { return has_vector_rows(d.kernel, d.nest) && !d.kernel.has_arg; }
bool takes_listed_columns(const Demand& d) { return !d.kernel.has_arg; }

// What they suit.

bool has_several_columns(const Demand& d) { return d.nest.columns.extent > 1; }
bool has_multi_column_rows(const Demand& d) { return has_several_columns(d) && has_rows(d); }

/// Taking several rows at a time costs more to set up than a few rows do, but less than a list, which counts would
/// need.
bool has_many_rows(const Demand& d) {
  return has_multi_column_rows(d) && (d.nest.updates.extent > kernels::few_rows || d.counted) && !d.hints.padded;
}

/// Without a list there is no looking ahead.
bool needs_no_lookahead(const Demand& d) {
  return has_multi_column_rows(d) && !prefetches(d.hints) && !d.hints.stream && !d.hints.padded;
}

/// A slice must repay a call of its own.
bool has_transposed_slices(const Demand& d) {
  constexpr int64_t fewest_elements = 64;
  return transposes_slices(d.kernel, d.nest) && d.nest.planes.extent * d.nest.columns.extent >= fewest_elements;
}

/// A sieve also takes short rows of keys as one long line, once they are too many to stay in the cache.
bool gains_by_sieve(const Demand& d) {
  constexpr int64_t short_row = 8;
  constexpr int64_t most_cached_rows = 8192;
  const Nest& nest = d.nest;
  return nest.updates.extent * nest.columns.extent > keys_per_sieve &&
         (d.filtered || d.hints.padded ||
          (nest.columns.extent <= short_row && nest.updates.extent > most_cached_rows && !has_rows(d) &&
           best_order(nest, true) == Order::across_columns &&
           nest.updates.stride[op::index] == nest.columns.extent * bytes_of(nest.index_type) &&
           nest.updates.stride[op::values] == nest.columns.extent * nest.columns.stride[op::values]));
}

/// Rows share their offsets through a list, unless there are too few elements to repay making one.
template <Order order>
bool goes_by_elements(const Demand& d) {
  const Nest& nest = d.nest;
  return best_order(nest, has_several_columns(d)) == order && (!d.hints.padded || d.kernel.has_arg) &&
         (!has_multi_column_rows(d) || d.kernel.has_arg ||
          product(nest.planes.extent, nest.updates.extent, nest.columns.extent) <= rows_per_list);
}

/// Going down a single column, the strided loop does not prefetch, and a list does.
bool suits_strided_lines(const Demand& d) {
  const bool misses = d.hints.prefetch_target && !has_several_columns(d) && d.nest.updates.extent >= rows_per_list;
  return goes_by_elements<Order::down_updates>(d) && (!misses || d.kernel.has_arg);
}

bool suits_anything(const Demand& /*demand*/) { return true; }

// What they cost.

template <double Costs::*element>
double cost_of_elements(const Costs& costs, const Demand& d, const Work& work) {
  if (d.kernel.has_arg) return work.elements * costs.arg_element;
  return work.elements *
         (costs.*element * (work.skips_checks ? costs.unchecked : 1) + (d.counted ? costs.counted_element : 0));
}

double cost_of_rows(const Costs& costs, const Demand& d, const Work& work) {
  return work.keys * (costs.row + (d.counted ? costs.counted_element : 0)) +
         work.elements * d.kernel.accumulator_bytes * costs.row_byte;
}

double cost_of_arg_rows(const Costs& costs, const Demand& d, const Work& work) {
  return work.keys * costs.arg_row + work.elements * (d.kernel.element_bytes + 8) * costs.arg_row_byte;
}

double cost_of_blocked_slices(const Costs& costs, const Demand& d, const Work& work) {
  return work.elements * d.kernel.element_bytes * costs.transposed_byte;
}

/// Each task's look at each key.
double cost_of_sieve(const Costs& costs, const Work& work) {
  return work.keys * work.readers * (dispatch::key_kernels().lanes > 1 ? costs.sieved_key : costs.filtered_key);
}

double cost_of_sieved_lines(const Costs& costs, const Demand& d, const Work& work) {
  const Nest& nest = d.nest;
  const Axis& along = has_several_columns(d) ? nest.columns : nest.updates;
  const int64_t step = along.stride[op::values];
  const bool goes_along = step == 0 || (step >= 4 && step == d.kernel.element_bytes);
  const bool lies_ready = along.stride[op::index] == bytes_of(nest.index_type) && kernels::is_common(nest.index_type);
  const bool is_even =
      !has_several_columns(d) || (nest.updates.stride[op::index] == along.extent * along.stride[op::index] &&
                                  nest.updates.stride[op::values] == along.extent * along.stride[op::values]);
  const double rows = is_even ? 0 : work.keys * work.readers / static_cast<double>(along.extent);
  return cost_of_sieve(costs, work) + (lies_ready ? 0 : work.keys * work.readers * costs.strided_element) +
         rows * costs.tile / 4 +
         work.elements *
             (costs.dense_element * costs.unchecked * (goes_along ? 1 : 2) + (d.counted ? costs.counted_element : 0));
}

double cost_of_list(const Costs& costs, const Demand& d, const Work& work) {
  if (sieves_rows(d.nest, d.filtered, d.hints)) return cost_of_sieve(costs, work) + work.keys * costs.listed_row * 0.75;
  return work.keys * (d.filtered ? work.readers * costs.filtered_key : costs.listed_row);
}

double cost_of_listed_rows(const Costs& costs, const Demand& d, const Work& work) {
  return cost_of_list(costs, d, work) + cost_of_rows(costs, d, work);
}

double cost_of_listed_columns(const Costs& costs, const Demand& d, const Work& work) {
  return cost_of_list(costs, d, work) + work.elements * costs.strided_column;
}

template <Order order>
constexpr Loop strided(const char* name, bool (*suits)(const Demand&) = goes_by_elements<order>) {
  return {name, takes_elements, suits, cost_of_elements<&Costs::strided_element>,
          update_elements<&Kernel::strided_lines, order>};
}

/// In the order of preference. The last takes whatever is left, but for a kernel with an arg, which `strided_lines`,
/// `across_columns` and `across_planes` take between them.
constexpr std::array loops = {
    Loop{"blocked_slices", takes_blocked_slices, has_transposed_slices, cost_of_blocked_slices, move_blocked_slices},
    Loop{"narrow_rows", takes_narrow_rows, has_many_rows, cost_of_rows, update_rows<&Kernel::narrow_rows>},
    Loop{"narrow_constant", takes_narrow_constant, has_many_rows, cost_of_rows, update_narrow_constant},
    Loop{"plain_rows", takes_plain_rows, needs_no_lookahead, cost_of_rows, update_rows<&Kernel::plain_rows>},
    Loop{"converted_rows", takes_converted_rows, needs_no_lookahead, cost_of_rows, move_converted_rows},
    Loop{"converted_with_arg", takes_converted_with_arg, suits_anything, cost_of_elements<&Costs::strided_element>,
         update_converted_with_arg},
    Loop{"arg_rows", takes_arg_rows, has_multi_column_rows, cost_of_arg_rows, update_lines<&Kernel::arg_rows>},
    Loop{"listed_rows", takes_listed_rows, has_multi_column_rows, cost_of_listed_rows,
         update_listed<&Kernel::listed_rows>},
    Loop{"sieved_lines", takes_sieved_lines, gains_by_sieve, cost_of_sieved_lines, update_sieved_lines},
    Loop{"dense_lines", takes_dense_lines, goes_by_elements<Order::down_updates>,
         cost_of_elements<&Costs::dense_element>, update_elements<&Kernel::dense_lines, Order::down_updates>},
    strided<Order::down_updates>("strided_lines", suits_strided_lines),
    strided<Order::across_columns>("across_columns"),
    strided<Order::across_planes>("across_planes"),
    Loop{"byte_lookup", takes_byte_lookup, goes_by_elements<Order::down_updates>,
         cost_of_elements<&Costs::dense_element>, update_lines<&Kernel::byte_lookup>},
    Loop{"listed_columns", takes_listed_columns, suits_anything, cost_of_listed_columns,
         update_listed<&Kernel::listed_columns>},
};

/// The search is unrolled, so that its conditions are inlined and share their parts. Calling each would slow small
/// calls.
template <std::size_t number = 0>
const Loop& first_that_suits(const Demand& demand) {
  constexpr Loop loop = loops[number];
  if constexpr (number + 1 < loops.size()) {
    if (!(loop.suits(demand) && loop.supports(demand))) return first_that_suits<number + 1>(demand);
  }
  return loops[number];
}

}  // namespace

std::span<const Loop> all_loops() { return loops; }

[[gnu::flatten]] const Loop& choose_loop(const Demand& demand, const Loop* forced) {
  return forced != nullptr && forced->supports(demand) ? *forced : first_that_suits(demand);
}

const Loop& choose_reset_loop(const Demand& demand, const Loop* forced) {
  Nest nest = demand.nest;
  read_one_value(nest);
  return choose_loop({.kernel = dispatch::mover(demand.kernel.element_bytes),
                      .nest = nest,
                      .filtered = demand.filtered,
                      .hints = demand.hints},
                     forced);
}

}  // namespace tk::strategies

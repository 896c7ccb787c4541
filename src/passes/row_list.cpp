#include "passes/row_list.hpp"

#include <cassert>
#include <cstring>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "passes/convert.hpp"
#include "passes/counting.hpp"
#include "passes/sieve.hpp"

namespace tk::passes {
namespace {

using kernels::Count;
using kernels::Kernel;

/// Collects the offsets of updates that are in range, and hands them to the kernel whenever it is nearly full.
class RowList {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the offsets are written before they are read
  RowList(kernels::ListLoop apply, const Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options)
      : apply_(apply),
        kernel_(kernel),
        nest_(nest),
        data_(data),
        options_(options),
        has_rows_(nest.columns.stride[op::index] == 0) {}

  /// For rows, of which a sieve picks those to list.
  [[gnu::noinline]] bool walk_sieved() {
    const auto spread = dispatch::key_kernels().spread;
    const Range mine = kept_keys(nest_, options_);
    std::int32_t destinations[keys_per_sieve + kernels::sieve_slack];
    std::int32_t positions[keys_per_sieve + kernels::sieve_slack];
    const kernels::Sieve sieve{static_cast<std::int32_t>(mine.begin), static_cast<std::int32_t>(mine.end),
                               reinterpret_cast<const std::byte*>(plain_positions()), destinations,
                               reinterpret_cast<std::byte*>(positions)};
    bool none_skipped = true;
    for (int64_t plane = 0; plane < nest_.planes.extent; ++plane) {
      for (int64_t first = 0; first < nest_.updates.extent; first += keys_per_sieve) {
        const auto start = [&](op::Operand operand) {
          return plane * nest_.planes.stride[operand] + first * nest_.updates.stride[operand];
        };
        Keys keys = keys_of(nest_, data_);
        keys.data += start(op::index);
        const int64_t count = std::min(keys_per_sieve, nest_.updates.extent - first);
        const int64_t kept = sieve_keys(keys, count, sieve);
        none_skipped &= kept == count;
        for (int64_t done = 0; done < kept;) {
          const int64_t more = std::min(kept - done, rows_per_list - size_);
          const auto list = [&](const std::int32_t* numbers, const Axis& axis, op::Operand operand, int64_t* offsets) {
            spread(numbers + done, more, axis.stride[operand], start(operand), offsets + size_);
          };
          list(destinations, nest_.destinations, op::target, targets_);
          list(positions, nest_.updates, op::values, values_);
          if (data_[op::counts] != nullptr) list(destinations, nest_.destinations, op::counts, counts_);
          done += more;
          size_ += more;
          if (size_ == rows_per_list) flush();
        }
      }
    }
    flush();
    return none_skipped;
  }

  template <class Index, bool counted>
  bool walk() {
    const bool by_columns = !has_rows_ && nest_.columns.extent > 1;
    const Nesting order = nesting_of(nest_, best_order(nest_, by_columns), by_columns);
    bool none_skipped = true;
    for (int64_t o = 0; o < (has_rows_ ? 1 : order.outer.extent); ++o) {
      const auto start = [&](op::Operand operand) { return o * order.outer.stride[operand]; };
      Position line{start(op::index), start(op::target), start(op::values), start(op::counts)};
      for (int64_t m = 0; m < order.lines.extent; ++m, line.step(order.lines)) {
        Position position = line;
        for (int64_t left = order.along.extent; left > 0;) {
          const int64_t count = std::min(left, rows_per_list - size_);
          none_skipped &= add<Index, counted>(position, order.along, count);
          position.step(order.along, count);
          left -= count;
          if (size_ > (options_.only_keys ? rows_per_filtered_list : rows_per_list - 1)) flush();
        }
      }
    }
    flush();
    return none_skipped;
  }

 private:
  struct Position {
    int64_t index;
    int64_t target;
    int64_t values;
    int64_t counts;

    void step(const Axis& axis, int64_t steps = 1) {
      index += steps * axis.stride[op::index];
      target += steps * axis.stride[op::target];
      values += steps * axis.stride[op::values];
      counts += steps * axis.stride[op::counts];
    }
  };

  template <class Index, bool counted>
  [[gnu::always_inline]] bool add(const Position& start, const Axis& axis, int64_t count) {
    const std::byte* keys = data_[op::index] + start.index;
    int64_t target = start.target;
    int64_t value = start.values;
    int64_t counts = start.counts;
    const int64_t key_step = axis.stride[op::index];
    const int64_t value_step = axis.stride[op::values];
    const int64_t target_step = axis.stride[op::target];
    const int64_t count_step = axis.stride[op::counts];
    const auto target_per_key = static_cast<std::uint64_t>(nest_.destinations.stride[op::target]);
    const auto count_per_key = static_cast<std::uint64_t>(nest_.destinations.stride[op::counts]);
    const int64_t wrap = nest_.wrap;
    const bool folds = nest_.fold != kernels::Fold::none;
    const kernels::IndexType type = nest_.index_type;
    // Keys that are filtered come as AnyIndex.
    const Range mine =
        std::is_same_v<Index, kernels::AnyIndex> ? kept_keys(nest_, options_) : Range{0, nest_.destinations.extent};
    const auto first = static_cast<std::uint64_t>(mine.begin);
    const auto span = static_cast<std::uint64_t>(mine.size());
    int64_t size = size_;
    int64_t left = count;
    // While no key is negative or out of range, their places in the list are known before they are read.
    if constexpr (!std::is_same_v<Index, kernels::AnyIndex>) {
      const bool one_line = target_step == 0 && count_step == 0;  // of destinations, which planes and columns are not
      for (int64_t key[kernels::keys_at_once]; one_line && left >= kernels::keys_at_once;
           left -= kernels::keys_at_once) {
        if (!kernels::load_keys<Index>(key, keys, key_step, static_cast<int64_t>(span))) break;
        keys += kernels::keys_at_once * key_step;
#pragma GCC unroll 4
        for (const int64_t one : key) {
          targets_[size] = static_cast<int64_t>(target + one * target_per_key);
          if constexpr (counted) counts_[size] = static_cast<int64_t>(counts + one * count_per_key);
          values_[size++] = std::exchange(value, value + value_step);
        }
      }
    }
    for (; left > 0; --left, keys += key_step, value += value_step, target += target_step) {
      const Keys one{keys, 0, type};
      const bool is_quick = std::is_same_v<Index, kernels::AnyIndex> && kernels::is_common(type);
      int64_t settled = kernels::wrapped(is_quick ? common_key_at(one, 0) : kernels::key_at<Index>(one, 0), wrap);
      if (folds) settle(settled, nest_.destinations.extent, nest_);
      const auto key = static_cast<std::uint64_t>(settled);
      targets_[size] = static_cast<int64_t>(target + key * target_per_key);
      values_[size] = value;
      if constexpr (counted)
        counts_[size] = static_cast<int64_t>(std::exchange(counts, counts + count_step) + key * count_per_key);
      // Whose a key is would be a coin toss for a branch, so each is put in the list, and the next may replace it.
      size += int64_t{key - first < span};
    }
    return std::exchange(size_, size) + count == size;
  }

  [[gnu::noinline]] void flush() {
    const kernels::Hints& hints = options_.hints;
    const Axis& columns = nest_.columns;
    const bool prefetch_target = hints.prefetch_target && !hints.local_keys;
    kernels::Rows rows{{data_[op::target], targets_, columns.stride[op::target], prefetch_target},
                       {data_[op::values], values_, columns.stride[op::values], hints.prefetch_values},
                       std::exchange(size_, 0),
                       has_rows_ ? columns.extent : 1,
                       hints.stream};
    if (data_[op::counts] != nullptr) count_arrivals(rows);
    if (kernel_.gathers) std::swap(rows.to, rows.from);
    nest_.conversion == nullptr ? apply_(rows) : apply_converted(kernel_, apply_, *nest_.conversion, rows);
  }

  void count_arrivals(const kernels::Rows& rows) {
    std::byte* const counts = data_[op::counts];
    const auto arrive = [&](int64_t i) {
      Count before = 0;
      std::memcpy(&before, counts + counts_[i], sizeof(Count));
      const Count after = before + 1;
      std::memcpy(counts + counts_[i], &after, sizeof(Count));
      return before;
    };
    if (!options_.resets) {
      for (int64_t i = 0; i < rows.count; ++i) arrive(i);
      return;
    }
    // The offsets of the rows that are met for the first time replace those of the counts.
    int64_t firsts = 0;
    for (int64_t i = 0; i < rows.count; ++i) {
      const bool first = arrive(i) == 0;
      counts_[firsts] = targets_[i];
      firsts += int64_t{first};
    }
    static constexpr int64_t same_row[rows_per_list] = {};
    const Kernel& mover = dispatch::mover(kernel_.element_bytes);
    const kernels::RowSet identity{identity_of(kernel_), same_row, 0, false};
    (apply_ == kernel_.listed_rows ? mover.listed_rows : mover.listed_columns)(
        {{rows.to.data, counts_, rows.to.stride, rows.to.prefetch}, identity, firsts, rows.width, false});
  }

  kernels::ListLoop apply_;
  const Kernel& kernel_;
  const Nest& nest_;
  Addresses data_;
  const UpdateOptions& options_;
  bool has_rows_;
  int64_t size_ = 0;
  int64_t targets_[rows_per_list];
  int64_t values_[rows_per_list];
  int64_t counts_[rows_per_list];
};

}  // namespace

bool update_listed(kernels::ListLoop apply, const Kernel& kernel, const Nest& nest, Addresses data,
                   const UpdateOptions& options) {
  const bool counted = data[op::counts] != nullptr;
  assert(!kernel.has_arg && (counted || !options.resets));
  RowList list(apply, kernel, nest, data, options);
  if (sieves_rows(nest, options.only_keys.has_value(), options.hints)) return list.walk_sieved();
  if (options.only_keys || !kernels::is_common(nest.index_type))
    return counted ? list.walk<kernels::AnyIndex, true>() : list.walk<kernels::AnyIndex, false>();
  return kernels::with_common_index(nest.index_type, [&]<class Index>(Index) {
    return counted ? list.walk<Index, true>() : list.walk<Index, false>();
  });
}

}  // namespace tk::passes

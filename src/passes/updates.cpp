#include "passes/updates.hpp"

#include <cassert>
#include <cstring>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "kernels/compiler.hpp"

namespace tk::passes {
namespace {

using kernels::Count;
using kernels::Kernel;
using kernels::LoopOrder;

/// The innermost loop follows the index through memory. Any order is the serial one for each destination, since
/// planes and columns share none.
LoopOrder order_of(const Block& block) {
  const int64_t across = std::abs(block.columns.stride[op::index]);
  const bool one_update = block.updates.extent == 1;
  if (across == 0 || block.columns.extent == 1) {
    if (one_update) return {block.columns, block.updates, block.planes};
    return {block.columns, block.planes, block.updates};
  }
  if (one_update || across <= std::abs(block.updates.stride[op::index]))
    return {block.planes, block.updates, block.columns};
  return {block.planes, block.columns, block.updates};
}

struct Identity {
  explicit Identity(const Kernel& kernel) {  // NOLINT(cppcoreguidelines-pro-type-member-init)
    assert(!kernel.widens);
    kernel.begin({{bytes}, unit_axis, unit_axis, unit_axis, unit_axis, {}, 0, 0}, /*from_self=*/false);
  }

  std::byte bytes[16];
};

/// Collects the offsets of updates that are in range, and hands them to the kernel whenever it is nearly full.
class RowList {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the offsets are written before they are read
  RowList(const Kernel& kernel, const Block& block, const UpdateOptions& options)
      : kernel_(kernel), block_(block), options_(options), has_rows_(block.columns.stride[op::index] == 0) {}

  template <class Index, bool filtered, bool counted>
  bool apply() {
    const LoopOrder order = order_of(block_);
    bool clean = true;
    for (int64_t o = 0; o < (has_rows_ ? 1 : order.outer.extent); ++o) {
      const auto start = [&](op::Operand operand) { return o * order.outer.stride[operand]; };
      Position line{start(op::index), start(op::target), start(op::values), start(op::counts)};
      for (int64_t m = 0; m < order.middle.extent; ++m, line.step(order.middle)) {
        Position position = line;
        for (int64_t left = order.inner.extent; left > 0;) {
          const int64_t count = std::min(left, rows_per_list - size_);
          clean &= add<Index, filtered, counted>(position, order.inner, count);
          position.step(order.inner, count);
          left -= count;
          if (size_ > rows_per_list - (filtered ? rows_per_list / 4 : 1)) flush();
        }
      }
    }
    flush();
    return clean;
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

  template <class Index, bool filtered, bool counted>
  [[gnu::always_inline]] bool add(const Position& start, const Axis& axis, int64_t count) {
    const std::byte* keys = block_.data[op::index] + start.index;
    int64_t target = start.target;
    int64_t value = start.values;
    int64_t counts = start.counts;
    const int64_t key_step = axis.stride[op::index];
    const int64_t value_step = axis.stride[op::values];
    const int64_t target_step = axis.stride[op::target];
    const int64_t count_step = axis.stride[op::counts];
    const auto target_per_key = static_cast<std::uint64_t>(block_.destinations.stride[op::target]);
    const auto count_per_key = static_cast<std::uint64_t>(block_.destinations.stride[op::counts]);
    const int64_t wrap = block_.wrap;
    const kernels::IndexType type = block_.index_type;
    const auto first = static_cast<std::uint64_t>(filtered ? options_.only_keys->begin : 0);
    const auto span = static_cast<std::uint64_t>(filtered ? options_.only_keys->size() : block_.destinations.extent);
    int64_t size = size_;
    int64_t left = count;
    // While all keys are plain, their places in the list are known before they are read.
    if constexpr (!filtered && !std::is_same_v<Index, kernels::AnyIndex>) {
      const bool one_line = target_step == 0 && count_step == 0;  // of destinations, which planes and columns are not
      for (int64_t key[kernels::key_group]; one_line && left >= kernels::key_group; left -= kernels::key_group) {
        if (!kernels::load_group<Index>(key, keys, key_step, static_cast<int64_t>(span))) break;
        keys += kernels::key_group * key_step;
#pragma GCC unroll 4
        for (const int64_t plain : key) {
          targets_[size] = static_cast<int64_t>(target + plain * target_per_key);
          if constexpr (counted) counts_[size] = static_cast<int64_t>(counts + plain * count_per_key);
          values_[size++] = std::exchange(value, value + value_step);
        }
      }
    }
    for (; left > 0; --left, keys += key_step, value += value_step, target += target_step) {
      const auto key = static_cast<std::uint64_t>(kernels::wrapped(kernels::key_at<Index>({keys, 0, type}, 0), wrap));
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
    const Axis& columns = block_.columns;
    const bool prefetch_target = hints.prefetch_target && !hints.local_keys;
    kernels::Rows rows{{block_.data[op::target], targets_, columns.stride[op::target], prefetch_target},
                       {block_.data[op::values], values_, columns.stride[op::values], hints.prefetch_values},
                       std::exchange(size_, 0),
                       has_rows_ ? columns.extent : 1,
                       hints.stream};
    if (block_.data[op::counts] != nullptr) count_arrivals(rows);
    if (kernel_.gathers) std::swap(rows.to, rows.from);
    kernel_.update_rows(rows);
  }

  void count_arrivals(const kernels::Rows& rows) {
    std::byte* const counts = block_.data[op::counts];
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
    Identity identity(kernel_);
    dispatch::mover(kernel_.element_bytes)
        .update_rows({{rows.to.data, counts_, rows.to.stride, rows.to.prefetch},
                      {identity.bytes, same_row, 0, false},
                      firsts,
                      rows.width,
                      false});
  }

  const Kernel& kernel_;
  const Block& block_;
  const UpdateOptions& options_;
  bool has_rows_;
  int64_t size_ = 0;
  int64_t targets_[rows_per_list];
  int64_t values_[rows_per_list];
  int64_t counts_[rows_per_list];
};

[[gnu::noinline]] bool apply_listed(const Kernel& kernel, const Block& block, const UpdateOptions& options) {
  const bool counted = block.data[op::counts] != nullptr;
  assert(!kernel.has_arg && (counted || !options.resets));
  RowList list(kernel, block, options);
  if (!counted && !options.only_keys) {
    return kernels::with_exact_index(block.index_type,
                                     [&]<class Index>(Index) { return list.apply<Index, false, false>(); });
  }
  return kernels::with_any_index(block.index_type, [&]<class Index>(Index) {
    if (!options.only_keys) return list.apply<Index, false, true>();
    return counted ? list.apply<Index, true, true>() : list.apply<Index, true, false>();
  });
}

bool apply_at_once(const Kernel& kernel, const Block& block, const UpdateOptions& options) {
  if (lists_rows(kernel, block) || options.only_keys || options.resets) return apply_listed(kernel, block, options);
  const kernels::Hints& hints = options.hints;
  if (kernel.has_arg || block.columns.stride[op::index] != 0)
    return kernel.update_elements(block, order_of(block), options.rule, hints);

  if (block.columns.extent == 1) {
    // Of the loops over elements, only those for contiguous keys and destinations look ahead.
    const bool strided =
        (block.index_type == kernels::IndexType::int64 && block.updates.stride[op::index] != sizeof(int64_t)) ||
        block.destinations.stride[op::target] != kernel.accumulator_bytes;
    if (!hints.prefetch_target || !strided || block.updates.extent < rows_per_list)
      return kernel.update_elements(block, order_of(block), options.rule, hints);
  } else if (block.columns.stride[op::values] == 0) {
    // One element for all updates becomes one row for all.
    std::byte row[kernels::longest_narrow_row];
    dispatch::copy_kernels().copy_line[dispatch::width_number(kernel.element_bytes)](
        row, kernel.element_bytes, block.data[op::values], 0, block.columns.extent);
    Block rows = block;
    rows.data[op::values] = row;
    return kernel.update_narrow_rows(rows, hints);
  }
  return kernel.update_narrow_rows(block, hints);
}

[[gnu::noinline]] bool apply_to_warm_planes(const Kernel& kernel, const Block& block, const UpdateOptions& options) {
  bool clean = true;
  for (int64_t number = 0; number < block.planes.extent; ++number) {
    Block plane = block;
    narrow(plane, &Block::planes, {number, number + 1});
    warm_target(plane);
    clean &= apply_at_once(kernel, plane, options);
  }
  return clean;
}

}  // namespace

bool apply_updates(const Kernel& kernel, const Block& block, const UpdateOptions& options) {
  if (block.updates.extent == 0) return true;
  if (!options.owns_target) return apply_at_once(kernel, block, options);
  return (options.hints.warm_target ? apply_to_warm_planes : apply_at_once)(kernel, block, options);
}

void warm_target(const Block& block) {
  const auto stride = [](const Axis& axis) {
    return axis.extent == 1 ? cache_line : std::abs(axis.stride[op::target]);
  };
  const bool by_rows = block.columns.extent == 1 || stride(block.columns) <= stride(block.destinations);
  Axis inner = by_rows ? block.columns : block.destinations;
  Axis outer = by_rows ? block.destinations : block.columns;
  if (inner.extent * std::abs(inner.stride[op::target]) <= cache_line) {
    inner = std::exchange(outer, unit_axis);
  } else if (inner.extent * inner.stride[op::target] == outer.stride[op::target]) {
    inner.extent *= std::exchange(outer.extent, 1);
  }
  // It loads, since a core drops prefetches that come faster than memory answers. So it must keep to real elements.
  const int64_t step = std::max<int64_t>(cache_line / std::max<int64_t>(stride(inner), 1), 1);
  for (int64_t o = 0; o < outer.extent; ++o) {
    const volatile std::byte* const line = block.data[op::target] + o * outer.stride[op::target];
    for (int64_t i = 0; i < inner.extent; i += step)
      [[maybe_unused]] const std::byte unused = line[i * inner.stride[op::target]];
  }
}

void reset_named(const Kernel& kernel, const Block& block, const UpdateOptions& options) {
  Identity identity(kernel);
  Block fill = block;
  fill.data[op::values] = identity.bytes;
  fill.planes.stride[op::values] = fill.updates.stride[op::values] = fill.columns.stride[op::values] = 0;
  UpdateOptions cached = options;
  cached.hints.prefetch_values = cached.hints.stream = false;
  apply_updates(dispatch::mover(kernel.element_bytes), fill, cached);
}

}  // namespace tk::passes

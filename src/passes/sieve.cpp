#include "passes/sieve.hpp"

#include <algorithm>

#include "dispatch/dispatch.hpp"
#include "passes/counting.hpp"

namespace tk::passes {
namespace {

using kernels::Count;
using kernels::IndexType;
using kernels::Kernel;
using std::int32_t;

constexpr int64_t word = sizeof(int32_t);

[[gnu::noinline]] int64_t sieve_packed(const Keys& keys, int64_t count, const kernels::Sieve& sieve) {
  int32_t packed[keys_per_sieve];
  kernels::with_exact_index(keys.type, [&, keys]<class Index>(Index) {
    for (int64_t i = 0; i < count; ++i) {
      const int64_t key = kernels::wrapped(kernels::key_at<Index>(keys, i), keys.wrap);
      packed[i] = static_cast<int32_t>(key) | -int32_t{!kernels::in_range(key, keys.size)};
    }
  });
  for (int64_t i = 0; keys.fold != kernels::Fold::none && i < count; ++i) {
    if (packed[i] < 0) packed[i] = static_cast<int32_t>(destination_at(keys, i));
  }
  return dispatch::key_kernels().sieve({reinterpret_cast<const std::byte*>(packed), word, IndexType::int32}, count,
                                       sieve);
}

/// Updates that have passed the sieve, and wait for the kernel: the number of each one's element, and its value.
class Packed {
 public:
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-member-init): the arrays are written before they are read
  Packed(const Kernel& kernel, const Nest& nest, const UpdateOptions& options, bool counted)
      : kernel_(kernel),
        options_(options),
        is_constant_((nest.updates.stride[op::values] | nest.columns.stride[op::values]) == 0),
        hints_{.prefetch_target = options.hints.prefetch_target && !options.hints.local_keys} {
    loop_ = hints_.prefetch_target ? nullptr : kernel.dense_lines.unchecked.int32[counted];
    if (loop_ == nullptr) loop_ = kernel.dense_lines.checking.int32[counted];
    line_.index_type = IndexType::int32;
    line_.destinations.extent = std::numeric_limits<int32_t>::max();
    line_.updates = make_axis(0, {.index = word, .values = is_constant_ ? 0 : kernel.element_bytes});
  }

  /// Adds those of `count` keys that `sieve` keeps, whose values are `step` apart. Returns whether that was all.
  bool add(const Keys& keys, int64_t count, kernels::Sieve& sieve, const std::byte* values, int64_t step) {
    int64_t& size = line_.updates.extent;
    std::byte* const to = values_ + size * kernel_.element_bytes;
    // Contiguous values of 4 or 8 bytes go through the sieve themselves. Others are fetched by their positions.
    const bool go_along = kernel_.element_bytes >= word && step == kernel_.element_bytes;
    sieve.has_wide_tags = go_along && step > word;
    sieve.tags = go_along ? values : reinterpret_cast<const std::byte*>(plain_positions());
    sieve.kept_tags = go_along ? to : positions_;
    sieve.numbers = numbers_ + size;
    const int64_t kept = sieve_keys(keys, count, sieve);
    if (!go_along && !is_constant_ && kept != 0) fetch(values, step, to, kept);
    size += kept;
    return kept == count;
  }

  [[nodiscard]] bool is_full() const { return line_.updates.extent > capacity - keys_per_sieve; }

  /// `plane` has the addresses that the numbers count from.
  void apply(Addresses plane) {
    if (line_.updates.extent == 0) return;
    std::byte* data[op::operand_count];
    std::copy_n(plane, op::operand_count, data);
    data[op::index] = reinterpret_cast<std::byte*>(numbers_);
    if (!is_constant_) data[op::values] = values_;
    loop_(line_, {unit_axis, unit_axis, line_.updates}, data, options_.rule, hints_);
    line_.updates.extent = 0;
  }

 private:
  static constexpr int64_t capacity = 3 * keys_per_sieve;

  void fetch(const std::byte* values, int64_t step, std::byte* to, int64_t count) {
    Nest gather;
    gather.index_type = IndexType::int32;
    gather.destinations = make_axis(keys_per_sieve, {.target = step});
    gather.updates = make_axis(count, {.index = word, .values = kernel_.element_bytes});
    std::byte* const data[op::operand_count] = {const_cast<std::byte*>(values), positions_, to};
    const Kernel& reader = dispatch::mover(kernel_.element_bytes, /*gathers=*/true);
    const kernels::Lines& lines = step == kernel_.element_bytes ? reader.dense_lines : reader.strided_lines;
    lines.unchecked.int32[0](gather, {unit_axis, unit_axis, gather.updates}, data, {}, {});
  }

  const Kernel& kernel_;
  const UpdateOptions& options_;
  bool is_constant_;
  kernels::Hints hints_;
  kernels::LineLoop loop_;
  Nest line_;
  int32_t numbers_[capacity + kernels::sieve_slack];
  std::byte values_[(capacity + kernels::sieve_slack) * sizeof(int64_t)];
  std::byte positions_[(keys_per_sieve + kernels::sieve_slack) * word];
};

}  // namespace

int64_t sieve_keys(const Keys& keys, int64_t count, const kernels::Sieve& sieve) {
  const kernels::IndexKernels& checks = dispatch::index_kernels();
  const bool lie_ready =
      kernels::is_common(keys.type) && keys.stride == bytes_of(keys.type) &&
      (keys.fold == kernels::Fold::none ||
       (keys.type == IndexType::int32 ? checks.all_valid_int32 : checks.all_valid_int64)(keys.data, count, keys.size));
  return lie_ready ? dispatch::key_kernels().sieve(keys, count, sieve) : sieve_packed(keys, count, sieve);
}

bool has_numbered_elements(const Kernel& kernel, const Nest& nest, bool counted) {
  const int64_t each = kernel.accumulator_bytes;
  int64_t reach = 0;
  for (const Axis* const axis : {&nest.destinations, &nest.columns}) {
    if (axis->extent == 1) continue;
    const int64_t step = axis->stride[op::target] >> dispatch::width_number(each);
    if (step <= 0 || step * each != axis->stride[op::target] ||
        (counted && axis->stride[op::counts] != step * int64_t{sizeof(Count)}))
      return false;
    reach += product(step, axis->extent);
  }
  return fits_sieve(reach);
}

bool update_sieved_lines(const Kernel& kernel, const Nest& nest, Addresses data, const UpdateOptions& options) {
  const int64_t width = nest.columns.extent;
  const Axis& along = width == 1 ? nest.updates : nest.columns;
  const auto step_of = [&](const Axis& axis) {
    return axis.extent == 1 ? 0 : static_cast<int32_t>(axis.stride[op::target] / kernel.accumulator_bytes);
  };
  const auto is_even = [&](op::Operand operand) {
    return nest.updates.stride[operand] == width * along.stride[operand];
  };
  // Short rows that follow each other evenly go through the sieve together.
  const int64_t piece = std::min(width, keys_per_sieve);
  const int64_t rows = is_even(op::index) && is_even(op::values) ? keys_per_sieve / piece : 1;

  const Range mine = kept_keys(nest, options);
  kernels::Sieve sieve{static_cast<int32_t>(mine.begin), static_cast<int32_t>(mine.end), nullptr, nullptr, nullptr};
  sieve.scale = step_of(nest.destinations);
  const int32_t column_step = step_of(nest.columns);
  int32_t addends[keys_per_sieve];
  if (width > 1 || sieve.scale != 1) {
    for (int32_t j = 0; j < rows * piece; ++j) addends[j] = j < piece ? j * column_step : addends[j - piece];
    sieve.addends = addends;
  }

  Packed packed(kernel, nest, options, data[op::counts] != nullptr);
  Keys keys = keys_of(nest, data);
  keys.stride = along.stride[op::index];
  bool none_skipped = true;
  for (int64_t number = 0; number < nest.planes.extent; ++number) {
    std::byte* plane[op::operand_count];
    for (int operand = 0; operand < op::operand_count; ++operand)
      plane[operand] = data[operand] + number * nest.planes.stride[operand];
    for (int64_t u = 0; u < nest.updates.extent; u += rows) {
      for (int64_t c = 0; c < width; c += piece) {
        const auto at = [&](op::Operand operand) {
          return plane[operand] + (u * nest.updates.stride[operand] + c * nest.columns.stride[operand]);
        };
        keys.data = at(op::index);
        sieve.base = static_cast<int32_t>(c * column_step);
        const int64_t count = std::min(rows, nest.updates.extent - u) * std::min(piece, width - c);
        none_skipped &= packed.add(keys, count, sieve, at(op::values), along.stride[op::values]);
        if (packed.is_full()) packed.apply(plane);
      }
    }
    packed.apply(plane);
  }
  return none_skipped;
}

}  // namespace tk::passes

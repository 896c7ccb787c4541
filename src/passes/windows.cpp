#include "passes/windows.hpp"

#include <algorithm>
#include <limits>

#include "passes/counting.hpp"

namespace tk::passes {
namespace {

using kernels::most_window_updates;
using std::int32_t;

/// No window looks further ahead than this.
constexpr int64_t farthest_reach = most_positions - most_window_updates;
/// Where groups are ordered by length, all from this length on count as equal.
constexpr int32_t longest_ordered = 7;
constexpr int64_t fewest_ordered_groups = 32;

}  // namespace

int64_t RowList::seek(int64_t first, int64_t wanted) {
  if (rows_.data == nullptr) {
    list = plain_positions();
    base = first;
    return wanted;
  }
  const Keys rows = from(rows_, first);
  if (rows.type == kernels::IndexType::int32 && rows.stride == sizeof(int32_t)) {
    list = reinterpret_cast<const int32_t*>(rows.data);
    return wanted;
  }
  list = copy_;
  wanted = std::min(wanted, int64_t{std::ssize(copy_)});
  if (rows.type == kernels::IndexType::int32) {
    // The hardware does not keep up with a stream that is read in bursts.
    for (int64_t i = 0; i < wanted; i += cache_line / sizeof(int64_t))
      compiler::prefetch(rows.data + (wanted + i) * rows.stride);
#pragma GCC unroll 4
    for (int64_t i = 0; i < wanted; ++i) copy_[i] = static_cast<int32_t>(kernels::key_at<int32_t>(rows, i));
    return wanted;
  }
  base = kernels::key_at<int64_t>(rows, 0);
  for (int64_t i = 0; i < wanted; ++i) {
    const int64_t distance = kernels::key_at<int64_t>(rows, i) - base;
    if (std::abs(distance) > std::numeric_limits<int32_t>::max()) return i;
    copy_[i] = static_cast<int32_t>(distance);
  }
  return wanted;
}

int64_t Windows::open(int64_t group, Range updates, const WindowShape& shape) {
  const int64_t own = std::min(updates.size(), shape.most_updates);
  const int64_t ahead = shape.rows_ahead;
  const int64_t reach = ahead != 0 && shape.ordered_mean != 0 ? std::clamp(own, ahead, farthest_reach) : ahead;
  const int64_t wanted = std::min(own + reach, groups_.updates - updates.begin);
  const int64_t listed =
      own == 0 ? 0 : std::min(sources_.seek(updates.begin, wanted), positions_.seek(updates.begin, wanted));
  static constexpr auto plain_order = counting<std::uint8_t, kernels::most_window_groups>();
  window = {.order = plain_order.data(),
            .bounds = bounds_,
            .keys = groups_.keys.data != nullptr ? from(groups_.keys, group) : Keys{},
            .first_destination = group,
            .updates = listed == wanted ? own : std::min(own, std::max(listed - ahead, int64_t{1})),
            .sources = sources_.list,
            .positions = positions_.list,
            .recorded = sources_.list,
            .has_plain_positions = positions_.is_counting(),
            .source_base = sources_.base};
  bounds_[0] = 0;
  return listed;
}

/// The end of a short group is a mispredicted branch, which costs more than its narrow rows do. So a counting sort puts
/// groups of one length together, where the branch repeats itself. Its counters are the bytes of one register, since in
/// memory each would wait for the store before it.
void Windows::order_by_length(int64_t count) {
  std::uint8_t shifts[kernels::most_window_groups];
  for (int64_t g = 0; g < count; ++g)
    shifts[g] = static_cast<std::uint8_t>(8 * std::min(bounds_[g + 1] - bounds_[g], longest_ordered));
  std::uint64_t counts = 0;
#pragma GCC unroll 4
  for (int64_t g = 0; g < count; ++g) counts += std::uint64_t{1} << shifts[g];
  std::uint64_t slots = counts * 0x0101010101010100;
#pragma GCC unroll 4
  for (int64_t g = 0; g < count; ++g) {
    const int shift = shifts[g];
    order_[(slots >> shift) & 0xff] = static_cast<std::uint8_t>(g);
    slots += std::uint64_t{1} << shift;
  }
  const int64_t skipped = takes_empty_ ? 0 : static_cast<int64_t>(counts & 0xff);
  window.order = order_ + skipped;
  window.count = count - skipped;
  window.is_by_length = true;
}

int64_t Windows::take_groups(Range part, int64_t first, const WindowShape& shape) {
  int64_t count = std::min(part.size(), shape.most_groups);
  const int64_t listed = open(part.begin, {first, common_key_at(groups_.ends, part.begin + count - 1)}, shape);
  kernels::with_common_index(groups_.ends.type, [&]<class Index>(Index) {
    const auto* const ends = reinterpret_cast<const Index*>(groups_.ends.data) + part.begin;
    const int64_t limit = first + window.updates;
    if (ends[count - 1] > limit) count = bisect({0, count}, [&](int64_t g) { return ends[g] <= limit; });
    for (int64_t g = 0; g < count; ++g) bounds_[g + 1] = static_cast<int32_t>(ends[g] - first);
  });
  window.updates = bounds_[count];
  window.count = count;
  window.is_last = count == part.size();
  if (count >= fewest_ordered_groups && window.updates < shape.ordered_mean * count) {
    order_by_length(count);
  } else if (!takes_empty_ && groups_.keys.data == nullptr) {
    int64_t kept = 0;
    for (int64_t g = 0; g < count; ++g) {
      order_[kept] = static_cast<std::uint8_t>(g);
      kept += int64_t{bounds_[g + 1] != bounds_[g]};
    }
    window.order = order_;
    window.count = kept;
  }
  // Groups that are out of order must look a whole window ahead.
  const bool looks_far = window.is_by_length && shape.rows_ahead != 0;
  window.ahead =
      std::min(looks_far ? std::max(shape.rows_ahead, window.updates) : shape.rows_ahead, listed - window.updates);
  return count;
}

void Windows::take_part(int64_t group, int64_t start, int64_t first, const WindowShape& shape) {
  const int64_t end = common_key_at(groups_.ends, group);
  const int64_t listed = open(group, {first, end}, shape);
  bounds_[1] = static_cast<int32_t>(window.updates);
  window.count = 1;
  window.ahead = std::min(shape.rows_ahead, listed - window.updates);
  window.earlier = first - start;
  window.continues = first + window.updates != end;
}

}  // namespace tk::passes

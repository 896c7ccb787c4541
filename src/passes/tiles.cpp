#include "passes/tiles.hpp"

#include <bit>
#include <numeric>

namespace tk::passes {

Block Tiling::operator[](int64_t number) const {
  Block tile = bind(problem_.nest, data_);
  if (count_ == 1) return tile;
  const auto part = [](int64_t n, int64_t each, int64_t all) {
    return Range{n * each, std::min(n * each + each, all)};
  };
  narrow(tile, &Nest::columns, part(number % across_, shape_.columns, tile.columns.extent));
  narrow(tile, &Nest::planes, part(number / across_ % down_, shape_.planes, tile.planes.extent));
  shift(tile, problem_.outer.offsets(number / across_ / down_));
  return tile;
}

Range keys_of_task(const Job& job, int64_t tasks, int64_t task) {
  constexpr int bin_bits = 8;
  constexpr int64_t bins = 1 << bin_bits;
  constexpr int64_t most_samples = 512;
  const Keys keys = job.keys();
  const int shift = std::max(static_cast<int>(std::bit_width(static_cast<std::uint64_t>(keys.size - 1))) - bin_bits, 0);

  // The samples before each bin, and last their total.
  int64_t before[bins + 1] = {};
  const int64_t step = divide_up(job.problem.count(), most_samples) | 1;
  Keys samples = keys;
  samples.stride = step < job.problem.count() ? keys.stride * step : 0;
  kernels::with_any_index(keys.type, [&]<class Index>(Index) {
    return kernels::for_each_key<Index>(samples, divide_up(job.problem.count(), step),
                                        [&](int64_t /*position*/, int64_t key) { ++before[(key >> shift) + 1]; });
  });
  std::partial_sum(before, before + bins + 1, before);

  const Range mine = weighted_share(before, bins, tasks, task);
  const auto first_key = [&](int64_t bin) { return bin > (keys.size - 1) >> shift ? keys.size : bin << shift; };
  return {first_key(mine.begin), first_key(mine.end)};
}

Range sorted_keys_of_task(const Job& job, int64_t tasks, int64_t task, Range& stretch) {
  const Keys keys = job.keys();
  const int64_t count = job.problem.count();
  const auto first_key = [&](int64_t of_task) -> int64_t {
    const int64_t position = share(count, tasks, of_task).begin;
    return of_task == 0 ? 0 : position == count ? keys.size : key_at(keys, position);
  };
  const auto first_update = [&](int64_t key) {
    return bisect({0, count}, [&](int64_t i) { return key_at(keys, i) < key; });
  };
  const Range mine{first_key(task), first_key(task + 1)};
  stretch = {first_update(mine.begin), first_update(mine.end)};
  return mine;
}

}  // namespace tk::passes

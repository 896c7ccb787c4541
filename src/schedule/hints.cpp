#include "schedule/hints.hpp"

#include <algorithm>
#include <cstdlib>

#include "schedule/machine.hpp"

namespace tk::schedule {

bool rereads_need_prefetch(int64_t bytes, bool keys_run_across) {
  return bytes > (keys_run_across ? machine().shared_cache / 4 : machine().core_cache);
}

kernels::Sweep sweep_of(int64_t offset, int64_t bytes, int64_t updates) {
  const int64_t step = divide_up(bytes, std::max<int64_t>(updates, 1));
  return step <= kernels::longest_sweep_step ? kernels::Sweep{offset, step} : kernels::Sweep{};
}

kernels::Hints prefetch_hints(const Work& work, Operand indexed) {
  const int64_t all_bytes = product(work.size, work.row_bytes(), work.planes.positions());
  if (all_bytes <= machine().core_cache) return {};
  if (work.has_wide_rows()) return {.prefetch = true};

  // The keys address one plane at a time, or one column where those lie far apart.
  const bool by_column = !work.has_rows() && std::abs(work.across.index) > std::abs(work.along.index);
  const int64_t width = by_column ? 1 : work.across.extent;
  const int64_t bytes = product(work.size, width, work.element_bytes);
  const int64_t bytes_per_update = bytes / product(work.along.extent, width);
  if (bytes <= prefetch_reach && bytes_per_update <= cache_line) return {};
  if (bytes_per_update > kernels::longest_sweep_step) return {.prefetch = true};

  // Each cache line is met several times. The first is worth a sweep if it would wait for memory, and the lines last.
  kernels::Hints hints{.prefetch = rereads_need_prefetch(bytes, !work.has_rows() && !by_column)};
  const bool contiguous = work.along.*indexed == width * work.element_bytes;
  const int64_t cache = machine().shared_cache;
  if (contiguous && all_bytes > cache / 4 && bytes <= cache / 16 && (by_column || !work.planes.empty())) {
    hints.next = sweep_of((by_column ? work.across : *work.planes.begin()).*indexed, bytes, work.along.extent);
  }
  return hints;
}

kernels::Hints hints_for(const Work& work) {
  const int64_t written = product(std::min(work.size, work.along.extent), work.row_bytes(), work.planes.positions());
  const int64_t traffic = work.along.src != 0 ? 2 * written : written;
  kernels::Hints hints = prefetch_hints(work, &Axis::self);
  hints.stream = !work.rule.include_self && work.has_wide_rows() && traffic > machine().shared_cache;
  return hints;
}

}  // namespace tk::schedule

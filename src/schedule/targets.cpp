#include "schedule/targets.hpp"

#include <cstdlib>
#include <cstring>

#include "dispatch/dispatch.hpp"
#include "schedule/copy.hpp"
#include "schedule/machine.hpp"

namespace tk::schedule {
namespace {

/// Sorting an update costs about what starting and finishing this many accumulators does.
constexpr int64_t accumulators_per_sort = 4;

/// Uneven tiles may double this, and snapshots come on top, within the 128 bytes of scratch that an update may take.
constexpr int64_t accumulator_bytes_per_update = 48;

/// Whether to prefetch destinations that are met again and again, in `bytes` of memory. Where an update is only a few
/// instructions, the core runs far enough ahead by itself to hide a hit in the shared cache.
bool rereads_need_prefetch(const Work& work, int64_t bytes) {
  const bool few_instructions = !work.has_rows() || work.row_bytes() < cache_line / 2;
  return bytes > (few_instructions ? machine().shared_cache / 4 : machine().core_cache);
}

}  // namespace

Medium medium_for(const Work& work) {
  if (updates_suffice(work)) return Medium::in_place;
  // A reset in place costs what one accumulator does, and a row is sorted once for all its columns.
  const bool cheap_alternative =
      work.kernel->in_place || (work.has_rows() && work.across.extent >= accumulators_per_sort);
  const int64_t affordable = accumulator_bytes_per_update / (work.kernel->accumulator_bytes + work.kernel->tally_bytes);
  const int64_t most_destinations =
      product(work.along.extent, cheap_alternative ? 1 : std::min(accumulators_per_sort, affordable));
  if (work.size <= most_destinations && !work.has_gaps) return Medium::accumulators;
  return work.kernel->in_place ? Medium::in_place : Medium::runs;
}

void reset_named(const Work& work, const kernels::Target& self, kernels::Updates updates) {
  alignas(16) std::byte identity[16];
  work.kernel->begin(identity, {}, 1, 1);
  updates.src = {identity, 0, 0};
  dispatch::mover(work.element_bytes)
      .scatter->update({self.values, {}, {.prefetch = self.hints.prefetch}}, updates, {});
}

bool needs_prefetch(const Work& work) {
  const int64_t plane_bytes = product(work.size, work.row_bytes());
  const bool lines_are_met_again = product(work.along.extent, work.across.extent, cache_line) >= 2 * plane_bytes;
  // Columns that lie far apart are lines of their own, which are taken one after the other.
  const bool line_by_line = !work.has_rows() && std::abs(work.across.index) > std::abs(work.along.index);
  if (lines_are_met_again && !work.has_wide_rows())
    return rereads_need_prefetch(work, line_by_line ? work.size * work.element_bytes : plane_bytes);
  return product(plane_bytes, work.planes.positions()) > machine().core_cache;
}

kernels::Hints hints_for(const Work& work) {
  const int64_t written = product(std::min(work.size, work.along.extent), work.row_bytes(), work.planes.positions());
  const int64_t traffic = work.along.src != 0 ? 2 * written : written;
  return {.prefetch = needs_prefetch(work),
          .stream = !work.rule.include_self && work.has_wide_rows() && traffic > machine().shared_cache};
}

void clear_arg(const Work& work, const Threads& threads) {
  if (work.whole_arg == nullptr) return;
  static constexpr int64_t nobody = -1;
  Axes axes = *work.whole_arg;
  copy(work.arg, reinterpret_cast<const std::byte*>(&nobody), sizeof(nobody), axes, threads);
}

Accumulators::Accumulators(const Work& work, int64_t rows, int64_t columns)
    : work_(&work), value_bytes_(round_up(product(rows, columns, work.kernel->accumulator_bytes), cache_line)) {
  // Without tallies every accumulator is written back, which is right only if it holds the very bits of `self`.
  if (!work.kernel->in_place || !work.rule.include_self) {
    tally_bytes_ = round_up(product(rows, work.has_rows() ? 1 : columns, work.kernel->tally_bytes), cache_line);
  }
}

kernels::Target Accumulators::in(std::byte* memory, int64_t width, int64_t first) const {
  const int64_t value = work_->kernel->accumulator_bytes;
  const int64_t tally = work_->kernel->tally_bytes;
  kernels::Target target;
  target.hints.prefetch = rereads_need_prefetch(*work_, bytes());
  target.values = from_row(kernels::Out{memory, width * value, value}, first);
  if (tally_bytes_ != 0) {
    const bool by_row = work_->has_rows();
    target.tallies =
        from_row(kernels::Out{memory + value_bytes_, by_row ? tally : width * tally, by_row ? 0 : tally}, first);
  }
  return target;
}

void Accumulators::begin(const kernels::Target& target, kernels::Out self, int64_t rows, int64_t width) const {
  const bool from_self = work_->rule.include_self && self.data != nullptr;
  work_->kernel->begin(target.values.data, from_self ? readable(self) : kernels::In{}, rows, width);
  if (tally_bytes_ != 0) std::memset(target.tallies.data, 0, rows * target.tallies.row);
}

}  // namespace tk::schedule

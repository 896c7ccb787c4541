#include "schedule/targets.hpp"

#include <algorithm>
#include <cstring>

#include "dispatch/dispatch.hpp"
#include "schedule/copy.hpp"
#include "schedule/hints.hpp"

namespace tk::schedule {
namespace {

/// Sorting an update costs about what starting and finishing this many accumulators does.
constexpr int64_t accumulators_per_sort = 4;

/// Uneven tiles may double this, and snapshots come on top, within the 128 bytes of scratch that an update may take.
constexpr int64_t accumulator_bytes_per_update = 48;

}  // namespace

Medium medium_for(const Work& work) {
  if (updates_suffice(work)) return Medium::in_place;
  // A reset in place costs what one accumulator does, and a row is sorted once for all its columns.
  const bool cheap_alternative =
      work.kernel->in_place || (work.has_rows() && work.across.extent >= accumulators_per_sort);
  const kernels::Kernel& kernel = *work.kernel;
  const int64_t cell_bytes = kernel.accumulator_bytes * (kernel.counts_in_cells ? 2 : 1) + kernel.tally_bytes;
  const int64_t affordable = accumulator_bytes_per_update / cell_bytes;
  const int64_t most_destinations =
      product(work.along.extent, cheap_alternative ? 1 : std::min(accumulators_per_sort, affordable));
  if (work.size <= most_destinations && !work.has_gaps) return Medium::accumulators;
  return work.kernel->in_place ? Medium::in_place : Medium::runs;
}

int64_t target_bytes(const Work& work) {
  if (medium_for(work) == Medium::accumulators) return Accumulators(work, work.size, work.across.extent).bytes();
  return product(work.size, work.across.extent,
                 work.element_bytes + (work.arg != nullptr ? work.kernel->tally_bytes : 0));
}

void reset_named(const Work& work, const kernels::Target& self, kernels::Updates updates) {
  alignas(16) std::byte identity[16];
  work.kernel->begin({identity}, {}, 1, 1);
  updates.src = {identity, 0, 0};
  dispatch::mover(work.element_bytes)
      .scatter->update({self.values, {}, {.prefetch = self.hints.prefetch}}, updates, {});
}

void clear_arg(const Work& work, const Threads& threads) {
  if (work.whole_arg == nullptr) return;
  static constexpr int64_t nobody = -1;
  Axes axes = *work.whole_arg;
  copy(work.arg, reinterpret_cast<const std::byte*>(&nobody), sizeof(nobody), axes, threads);
}

Accumulators::Accumulators(const Work& work, int64_t rows, int64_t columns) : work_(&work) {
  const int64_t cells_per_row = work.has_rows() ? 1 : columns;
  const int64_t spares = work.kernel->counts_in_cells ? cells_per_row : 0;  // a last tile may be narrow
  value_bytes_ = round_up(product(rows, columns + spares, work.kernel->accumulator_bytes), cache_line);
  // Without tallies every accumulator is written back, which is right only if it holds the very bits of `self`.
  if (!work.kernel->in_place || !work.rule.include_self) {
    tally_bytes_ = round_up(product(rows, cells_per_row, work.kernel->tally_bytes), cache_line);
  }
}

bool Accumulators::has_spares(int64_t width) const {
  return work_->kernel->counts_in_cells && (!work_->has_rows() || width <= kernels::narrow_row);
}

kernels::Target Accumulators::in(std::byte* memory, int64_t width, int64_t first) const {
  const int64_t value = work_->kernel->accumulator_bytes;
  const int64_t spare = has_spares(width) ? value : 0;
  const int64_t tally = work_->kernel->tally_bytes;
  const bool by_row = work_->has_rows();
  const kernels::Out values = by_row ? kernels::Out{memory, width * value + spare, value}
                                     : kernels::Out{memory, width * (value + spare), value + spare};
  kernels::Out tallies;
  if (tally_bytes_ != 0) tallies = {memory + value_bytes_, by_row ? tally : width * tally, by_row ? 0 : tally};
  return {from_row(values, first), from_row(tallies, first), {.prefetch = rereads_need_prefetch(bytes(), !by_row)}};
}

void Accumulators::begin(const kernels::Target& target, kernels::Out self, int64_t rows, int64_t width) const {
  const bool from_self = work_->rule.include_self && self.data != nullptr;
  if (tally_bytes_ != 0) std::memset(target.tallies.data, 0, rows * target.tallies.row);
  if (has_spares(width)) {
    std::memset(target.values.data, 0, rows * target.values.row);
    if (!from_self) return;  // what is counted is a sum, which starts at 0 too
  }
  work_->kernel->begin(target.values, from_self ? readable(self) : kernels::In{}, rows, width);
}

}  // namespace tk::schedule

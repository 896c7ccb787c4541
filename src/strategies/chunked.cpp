#include "strategies/chunked.hpp"

#include "passes/tiles.hpp"
#include "strategies/loops.hpp"

namespace tk::strategies {

void run_in_chunks(const Job& job, const Tuples& tuples, const Axes& lines) {
  const Problem& problem = job.problem;
  const kernels::Kernel& kernel = *problem.kernel;
  const DefaultFloatMode mode;
  const UpdateOptions options{problem.rule};
  const Tiling tiling(job, {problem.nest.planes.extent, problem.width()});
  int64_t keys[tuples_per_chunk];
  const auto for_each_chunk = [&](auto apply) {
    for (int64_t first = 0; first < tuples.count();) {
      const int64_t start = first % problem.count();
      const int64_t count = std::min(tuples_per_chunk, problem.count() - start);
      tuples.linearize({first, first + count}, keys);
      for (int64_t number = 0; number < tiling.count(); ++number) {
        Block tile = tiling[number];
        shift(tile, lines.offsets(first / problem.count()));
        tile.data[op::index] = reinterpret_cast<std::byte*>(keys);
        tile.data[op::values] += start * tile.updates.stride[op::values];
        tile.updates.extent = count;
        apply(tile);
      }
      first += count;
    }
  };
  const Demand demand{kernel, problem.nest};
  if (!problem.updates_suffice()) {
    for_each_chunk([&, loop = choose_reset_loop(demand).run](const Block& tile) {
      reset_destinations(loop, kernel, tile, tile.data, options);
    });
  }
  for_each_chunk(
      [&, loop = choose_loop(demand).run](const Block& tile) { apply_updates(loop, kernel, tile, options); });
}

}  // namespace tk::strategies

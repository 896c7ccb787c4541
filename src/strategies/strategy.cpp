#include "strategies/strategy.hpp"

#include <algorithm>
#include <numeric>

#include "passes/copy.hpp"

namespace tk::strategies {
namespace {

/// Memory is read at full speed in pieces of this size, a page.
constexpr int64_t efficient_read = 4096;

/// The widest tile whose destinations stay cached, but not so narrow that reading the updates becomes slow.
int64_t cached_columns(const Problem& problem, const Machine& machine) {
  const Axis& columns = problem.nest.columns;
  const int64_t column_bytes = product(problem.size(), problem.kernel->accumulator_bytes);
  if (problem.count() <= problem.size() && problem.updates_suffice()) return columns.extent;
  const int64_t read_bytes = problem.element_bytes() + (problem.has_rows() ? 0 : bytes_of(problem.nest.index_type));
  return std::max(machine.core_cache / 2 / column_bytes, efficient_read / read_bytes);
}

}  // namespace

TileShape even_tile(const Problem& problem, const Machine& machine, int64_t tasks, bool cuts_columns,
                    int64_t most_planes) {
  const int64_t width = problem.width();
  TileShape tile{problem.nest.planes.extent, 1};
  if (cuts_columns) {
    tile.planes = 1;
  } else if (problem.outer.positions() % tasks != 0) {
    tile.planes = divide_up(tile.planes, tasks);
  }
  // Tiles of about one size, in a number that the tasks share evenly.
  if (tile.planes > most_planes) tile.planes = divide_up(tile.planes, divide_up(tile.planes, most_planes));
  if (width == 1) return tile;

  const int64_t multiple = cuts_columns ? tasks / std::gcd(problem.planes(), tasks) : 1;
  const int64_t parts = round_up(divide_up(width, cached_columns(problem, machine)), multiple);
  // Tasks that split a cache line would each load all of it, but that costs less than very uneven shares.
  const int64_t granule =
      cache_line / std::clamp<int64_t>(std::abs(problem.nest.columns.stride[op::target]), 1, cache_line);
  const int64_t columns = divide_up(width, parts);
  tile.columns = std::min(columns < 4 * granule ? columns : round_up(columns, granule), width);
  return tile;
}

TileShape even_slice(const Problem& problem, int64_t slices, int64_t tasks) {
  TileShape tile{problem.nest.planes.extent, problem.width()};
  int64_t& longer = tile.planes >= tile.columns ? tile.planes : tile.columns;
  if (slices % tasks != 0 && slices < 8 * tasks) longer = divide_up(longer, tasks);
  return tile;
}

int64_t planes_within(const Request& request, int64_t bytes) {
  const double plane_bytes = (request.index_bytes + request.value_bytes) / request.planes +
                             2 * request.size * request.width * request.problem.kernel->accumulator_bytes;
  return static_cast<int64_t>(static_cast<double>(bytes) / plane_bytes) + 1;
}

void clear_arg(const Job& job, const Threads& threads) {
  if (job.whole_arg == nullptr) return;
  static constexpr int64_t nobody = -1;
  Axes axes = *job.whole_arg;
  copy(job.data[op::arg], reinterpret_cast<const std::byte*>(&nobody), sizeof(nobody), axes, threads);
}

}  // namespace tk::strategies

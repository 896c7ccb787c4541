// What the steps of a call cost. No result depends on anything here.
#pragma once

#include "passes/accumulators.hpp"
#include "passes/index.hpp"
#include "strategies/loops.hpp"

namespace tk::strategies {

/// Roughly in nanoseconds of a Zen 5 core, though only their ratios matter.
///
/// They are the outcome of successive runs of `tk_regret --fit` on its default seed, with the AVX2 kernels: on a Zen 3
/// with one core and with two, which has most of the weight, and on two cores of a Zen 5 and of an Emerald Rapids. Each
/// run starts from the constants that it finds here and is pulled toward them, so it prints nearby values and not
/// these. Some are set by hand: `fork` is raised, since a host's threads may not be spinning; `bucket` is from timing
/// 16 tasks one after the other, beside a single one; `unchecked` is from counting instructions; and those of an arg, a
/// transpose and the sieve are from timing their loops on a Zen 3.
struct Costs {
  double fork = 900;         ///< starting tasks on spinning threads, and waiting for them
  double task = 82;          ///< more for each task of a fork
  double tile = 47;          ///< cutting out a tile and entering its kernels
  double imbalance = 0.062;  ///< the share of its time that a fork loses to its slowest task and to shared bandwidth

  double core_byte = 0.0025;   ///< a byte that is streamed from the core's cache
  double shared_byte = 0.004;  ///< more if it comes from the shared cache
  double memory_byte = 0.023;  ///< more again if it comes from memory
  double fresh_byte = 0.14;    ///< a byte of scratch so large that it comes new from the system

  double core_miss = 0.081;    ///< a cache line, addressed at random, that is not in the first-level cache
  double shared_miss = 0.39;   ///< more if it is not in the core's either
  double memory_miss = 2.4;    ///< more again if it is in none
  double further_line = 0.85;  ///< the share of a miss that each further line of a row costs
  double cold_read = 5.4;      ///< a row of the values that a group reads out of order, and that is in no cache yet
  double local_miss = 0.069;   ///< the share of a miss which is left where keys are local
  double first_touch = 0.48;   ///< the target's bytes cost this many streamed ones, as they are written back too
  double contended_line = 10;  ///< a cached line that two tasks write in turn
  double far_contended_line = 3.1;   ///< the same where it has mostly left the caches in between
  double overfetch = 1300;           ///< in bytes, what the hardware reads past a piece of a row
  double usable_shared_cache = 0.3;  ///< the share of that cache which data addressed at random keeps

  double dense_element = 0.25;    ///< an update by contiguous keys into a contiguous line
  double strided_element = 0.38;  ///< any other single element
  double unchecked = 0.7;         ///< the share of either that is left where the keys have been checked before
  double counted_element = 0.19;  ///< more for counting it
  double arg_element = 1.2;
  double arg_row = 0.9;
  double arg_row_byte = 0.012;
  double transposed_byte = 0.03;
  double sieved_key = 0.19;   ///< in each task, to tell in vectors whether a key is its own
  double listed_row = 0.99;   ///< turning a key into offsets
  double filtered_key = 1.2;  ///< the same in each task, where it may be another's
  double row = 0.55;          ///< a contiguous row, beside its bytes
  double row_byte = 0.0064;
  double strided_column = 0.23;

  double dense_byte = 0.017;    ///< starting, merging or finishing accumulators
  double dense_row = 2.8;       ///< more for each row of them
  double dense_stride = 0.26;   ///< more for each element of a `self` that is not contiguous
  double crossed_byte = 0.018;  ///< a byte of them that one task wrote and another reads

  double sorted_key = 3.2;   ///< the radix sort
  double sort = 66;          ///< one sort, however short
  double mixed_key = 1.1;    ///< a sorted key near the end of a run, which is searched for one by one
  double group = 2;          ///< a group, mostly the branch at its end
  double group_piece = 2.4;  ///< more for each further piece of its row
  double group_update = 0.32;
  double group_byte = 0.0058;
  double winner_key = 0.43;          ///< noting an update as its destination's last
  double winner_destination = 0.61;  ///< clearing and reading that note
  double partitioned_key = 0.68;
  double partitioned_byte = 0.063;  ///< of a record, written and read
  double bucket = 400;              ///< for each task and round
};

/// How long some work takes, and how much processor time all its tasks use, in nanoseconds.
struct Cost {
  double elapsed = 0;
  double total = 0;

  Cost operator+(Cost other) const { return {elapsed + other.elapsed, total + other.total}; }
  Cost operator*(double times) const { return {elapsed * times, total * times}; }
};

/// How the updates meet their destinations.
struct Access {
  int64_t tasks = 1;
  TileShape tile = {};
  int64_t ranges = 1;       ///< each task has one of so many ranges of the destinations
  bool filtered = false;    ///< and reads all keys to find its own
  bool in_scratch = false;  ///< the target is accumulators that have just been started
  bool counted = false;
  bool partitioned = false;    ///< the destinations come in order, or by ranges that fit the cache
  bool follows_check = false;  ///< the planner checks the keys first, if they need that
};

/// How the updates of an access are best applied, and the work of one thread that does them all.
struct Updating {
  const Loop* loop;
  kernels::Hints hints;
  double work;
};

/// How the updates of a line come in groups.
struct Grouping {
  double keys = 0;        ///< so many are read to find the groups
  bool permuted = false;  ///< the values are read out of order
};

/// A problem with all that the planner knows of it, and the formulas for its steps. Each gives the work of one thread.
struct Request {
  Request(const Problem& asked, IndexFacts known, const Machine& sizes, const Costs& constants, int64_t available,
          const Loop* forced = nullptr);

  /// `work` on `tasks`, which share out `pieces` of it.
  [[nodiscard]] Cost spread(double work, int64_t tasks, int64_t pieces = 0) const;
  [[nodiscard]] Cost check() const;
  /// `nest` is the one that the loop will see.
  [[nodiscard]] Updating updates(const Access& access, const Nest& nest) const;
  /// Two parts of that work: the target, which is addressed at random, and the keys and values, which are read in
  /// order.
  [[nodiscard]] double misses(const Access& access, double keys) const;
  [[nodiscard]] double streams(const Access& access) const;
  /// What so many writes cost more, at the seams between tasks that share out columns.
  [[nodiscard]] double contention(const Access& access, double writes) const;
  /// Starting and finishing the accumulators and counts of `access`, of which a task has `bytes` at a time.
  [[nodiscard]] double begin(const Access& access, double bytes) const;
  [[nodiscard]] double finish(const Access& access, double bytes) const;
  /// Reading or writing all of `self` once, as `begin` and `finish` do.
  [[nodiscard]] double pass_over_self(const Access& access) const;
  /// One pass over the accumulators and counts alone.
  [[nodiscard]] double dense(const Access& access, double bytes) const;
  [[nodiscard]] double sort() const;
  [[nodiscard]] double groups(TileShape tile, int64_t tasks, Grouping grouping) const;
  [[nodiscard]] double scratch(int64_t bytes) const;
  /// The share of the accesses to `footprint` bytes that no cache serves.
  [[nodiscard]] double from_memory(double footprint) const;
  /// The share of the misses of random keys that these keys have.
  [[nodiscard]] double locality() const { return facts.local ? costs.local_miss : 1; }
  /// Per byte that is read in order, where a task goes through `footprint` bytes of the `tasks` times as many.
  [[nodiscard]] double stream(double footprint, int64_t tasks) const;
  /// Per cache line that is addressed at random within `footprint` bytes.
  [[nodiscard]] double miss(double footprint) const;

  /// Whether it saves time to read each plane of the target in order before its updates.
  [[nodiscard]] bool gains_by_warming(const Access& access) const;
  /// Whether it saves time to ask for the destinations of later keys.
  [[nodiscard]] bool gains_by_prefetching(const Access& access, bool warm) const;
  /// What to tell the kernels, for updates that are applied as they come or destination by destination.
  [[nodiscard]] kernels::Hints hints(const Access& access) const;
  [[nodiscard]] kernels::Hints group_hints(bool permuted) const;

  const Problem& problem;
  IndexFacts facts;
  const Machine& machine;
  const Costs& costs;
  int64_t threads;
  const Loop* forced_loop;  ///< null but in tests

  double planes;
  double count;
  double width;
  double size;
  double element_bytes;
  double reached;  ///< about how many destinations of a line get an update
  double index_bytes;
  double value_bytes;
  double target_bytes;   ///< in whole cache lines
  double touched_bytes;  ///< those of them that updates reach
  double working_set;
};

inline constexpr Costs built_in_costs;

}  // namespace tk::strategies

// What the kernels offer to the layers above. Only plain data lives here: an inline function would be compiled once
// per instruction set, and the linker may keep any of the copies. All strides are in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tk::kernels {

using std::int64_t;

inline constexpr int64_t cache_line = 64;

/// Element (r, c) is at data + r * row + c * column.
template <class Byte>
struct Grid {
  Byte* data = nullptr;
  int64_t row = 0;
  int64_t column = 0;
};
using In = Grid<const std::byte>;
using Out = Grid<std::byte>;

/// A grid of indices into an axis. With `column == 0`, each names a whole row.
struct Keys {
  const std::byte* data = nullptr;
  int64_t row = 0;
  int64_t column = 0;
  bool wide = true;  ///< int64 and not int32
  int64_t size = 0;  ///< of the axis; a key outside [0, size) is a stray, and kernels skip it
  int64_t wrap = 0;  ///< what a negative index has added to it first: `size` or 0
};

/// Contiguous memory that the next call will address at random, to be asked for in order during this one.
struct Sweep {
  int64_t offset = 0;  ///< from what the keys address now
  int64_t step = 0;    ///< per update; at most `longest_sweep_step`
};

/// The loops over single keys ask for one line of a sweep in every four updates.
inline constexpr int64_t longest_sweep_step = cache_line / 4;

/// What is known about the memory that the keys address.
struct Hints {
  bool prefetch = false;  ///< it is unlikely to be in the core's cache
  bool stream = false;    ///< it is not read and would not stay in any cache, so whole lines may be written around them
  Sweep next = {};
  /// If not 0, how far away the keys of the next call lie. They are asked for in place of these.
  int64_t next_keys = 0;
};

/// Element (r, c) of `src` goes to element (keys(r, c), c) of a target, row after row.
struct Updates {
  Keys keys;
  In src;
  int64_t count = 0;
  int64_t width = 1;
};

/// Up to this many elements, a row is a cell that the loops over single keys can take whole.
inline constexpr int64_t narrow_row = 4;

/// Accumulators, which are `self` itself for a kernel that works in place.
struct Target {
  Out values;
  /// Null, or beside each value (each row, if `column == 0`) what has arrived: a flag, a count or a winner's position.
  Out tallies;
  Hints hints;
};

/// The arguments of a reduction.
struct Rule {
  bool include_self = true;
  bool truncate = false;  ///< an integer mean rounds toward zero and not down
};

/// Updates of whole rows with their keys in rising order and no strays or negatives among them.
struct Runs {
  Updates updates;
  /// Null, or the row of `src` that each update reads, laid out like the keys.
  const std::byte* positions = nullptr;
  int64_t first_position = 0;  ///< without `positions`, the row that the first update reads
};

/// One reduction on one dtype. A move is the reduction that keeps the last.
struct Kernel {
  int element_bytes;
  int accumulator_bytes;
  int tally_bytes;
  bool in_place;     ///< `update` may be given `self` as its target
  bool associative;  ///< partial results merge to the serial loop's bits
  bool overwrites;   ///< the old value never counts
  /// Each element or narrow row of its accumulators is followed by a spare one, which starts at 0. The loops over cells
  /// keep the low byte of the count there, so that an update touches one cache line and not two.
  bool counts_in_cells;

  /// Starts `rows` by `width` dense accumulators from `self`, or from the identity if that is null.
  void (*begin)(Out values, In self, int64_t rows, int64_t width);
  /// Returns false if it met a stray.
  bool (*update)(const Target& target, const Updates& updates, Rule rule);
  /// Folds in dense accumulators that saw later updates.
  void (*merge)(const Target& into, const Target& later, int64_t rows, int64_t width);
  /// Writes the results to `self`; if there are tallies, only where something arrived.
  void (*finish)(Out self, const Target& from, int64_t rows, int64_t width, Rule rule);
  /// All of the above in one go, destination by destination. A single column without an `arg` need not be known to
  /// be in order: it stops and returns false at a key that is out of order or of range.
  bool (*reduce_runs)(const Target& self, const Runs& runs, Rule rule);
};

/// The kernels that move elements of one width.
struct Mover {
  const Kernel* scatter;
  /// `src` may be broadcast, which makes this a fill.
  void (*copy)(const Out& dst, const In& src, int64_t rows, int64_t width, const Hints& hints);
  /// The same for one short row, with all its arguments in registers.
  void (*copy_row)(std::byte* dst, int64_t dst_stride, const std::byte* src, int64_t src_stride, int64_t width);
  /// out(r, c) = src(keys(r, c), c).
  void (*gather)(Out out, const Updates& from, const Hints& hints);
};

struct Survey {
  bool in_range = true;
  bool sorted = true;  ///< rising, and none negative; it means nothing unless they are in range
};

/// Rows by bucket, each behind its key within the bucket as an int32. A bucket is a chain of chunks of such records.
struct Buckets {
  std::byte* records;
  int64_t* cursors;     ///< for each bucket, its next free record
  int64_t* next_chunk;  ///< for each full chunk
  int64_t count;        ///< the chunks from this number on are free
  int shift;            ///< key >> shift is the bucket
  int chunk_shift;      ///< record >> chunk_shift is the chunk
};

inline constexpr int dtype_count = 15;
inline constexpr int reduction_count = 5;
inline constexpr int width_count = 5;

struct Reductions {
  const Kernel* plain[reduction_count];     ///< in the order of tk::Reduce; null if the dtype lacks it
  const Kernel* with_arg[reduction_count];  ///< in place, `update` and `reduce_runs` alone; the tallies are `arg`
};

/// The one symbol that each instruction set's object file exports.
struct Table {
  const char* isa;
  Reductions reductions[dtype_count];  ///< in the order of tk::DType
  Mover movers[width_count];           ///< for 1, 2, 4, 8 and 16 bytes

  /// Looks at the first column of `count` rows, at least one. It finds them sorted only if asked for their `order`.
  Survey (*survey)(const Keys& keys, int64_t count, bool order);
  /// If each row of the keys, whose columns are contiguous, repeats one value, writes those values and returns true.
  bool (*collapse)(const Keys& keys, int64_t count, int64_t width, int64_t* values);
  /// Appends updates, whose rows are `row_bytes` contiguous bytes, to their buckets. Returns false if it met a stray.
  bool (*partition)(const Updates& updates, int64_t row_bytes, const Buckets& buckets);
};

// clang-format off
namespace baseline { extern const Table table; }
namespace avx2 { extern const Table table; }
namespace avx512 { extern const Table table; }
// clang-format on

}  // namespace tk::kernels

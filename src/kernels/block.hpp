// The arguments of the kernels. Only plain data lives here: an inline function would be compiled once per instruction
// set, and the linker may keep any of the copies. Strides and offsets are in bytes.
#pragma once

#include <cstddef>
#include <cstdint>

namespace tk::kernels {

using std::int64_t;

inline constexpr int64_t cache_line = 64;

/// The tensors of a call, as subscripts for its pointers and strides.
namespace op {
enum Operand {
  target,  ///< what the keys point into: `self`, accumulators that stand in for it, or a gather's input
  index,   ///< the keys
  values,  ///< what goes in the order of the keys: `src`, or a gather's output
  counts,  ///< beside the target, how many updates have arrived
  arg,     ///< beside the target, the position of the update that won
  operand_count
};
}  // namespace op

using Count = std::int32_t;

/// One loop: its extent, and what a step adds to each operand's address. It has no default values, so that an array
/// of them costs nothing to make.
struct Axis {
  int64_t extent;
  int64_t stride[op::operand_count];
};

inline constexpr Axis unit_axis{1, {}};

/// uint64 is read as int64, and never wrapped.
enum class IndexType { int8, int16, int32, int64, uint8, uint16, uint32 };

/// What becomes of a key that is out of range even after wrapping.
enum class Fold : std::uint8_t {
  none,            ///< it is skipped
  clamp,           ///< it takes the nearer end
  clamp_unsigned,  ///< it takes the upper end, since it only seems negative
  modulo,          ///< it takes its remainder, as an unsigned number unless negative keys wrap
};

struct Conversion;

/// For every plane p, update u and column c:  target(p, index(p, u, c), c) <- values(p, u, c).
/// A key is an element of the index. Kernels skip one that is out of range and does not fold, and say so.
struct Nest {
  Axis planes = unit_axis;
  Axis updates = unit_axis;
  Axis columns = unit_axis;
  Axis destinations = unit_axis;  ///< the axis that the keys step along
  IndexType index_type = IndexType::int64;
  Fold fold = Fold::none;
  int64_t wrap = 0;          ///< what a negative key has added to it first: the extent of `destinations`, or 0
  int64_t first_update = 0;  ///< the position that `arg` records for update 0
  /// Null, or the way from the dtype that is read to the kernel's, which is the one that is written.
  const Conversion* conversion = nullptr;
};

/// For each operand the address of its first element, or null if there is no such operand.
using Addresses = std::byte* const*;

/// A nest with its addresses.
struct Block : Nest {
  std::byte* data[op::operand_count] = {};
};

/// The planes, updates and columns of a nest, from the outermost loop to the innermost.
struct Nesting {
  const Axis& outer;
  const Axis& lines;
  const Axis& along;
};

/// One line of an index into an axis of `size`.
struct Keys {
  const std::byte* data = nullptr;
  int64_t stride = 0;
  IndexType type = IndexType::int64;
  int64_t size = 0;
  int64_t wrap = 0;
  Fold fold = Fold::none;
};

/// What the planner and the strategies know about the caches. It changes no result.
struct Hints {
  bool prefetch_target = false;
  bool prefetch_values = false;
  bool local_keys = false;   ///< most name a cache line that a recent one did, so only some are worth a prefetch
  bool warm_target = false;  ///< each plane is to be read in order before its updates
  bool stream = false;       ///< rows that are only written would not stay in any cache, so they may go around them
  bool padded = false;       ///< many keys are to be skipped, so a branch on that would often be mispredicted
  int64_t next_chunk = 0;    ///< if not 0, the bytes from these records of keys and values to those of the next call
};

/// Up to this many bytes, turning the key of a row into an offset first would take about as long as its update.
inline constexpr int64_t longest_narrow_row = 2 * cache_line;

/// A loop over so few updates costs more to enter than to run.
inline constexpr int64_t few_rows = 6;

/// Such rows are walked along instead, by stretches whose cache lines last from one row to the next.
inline constexpr int64_t columns_per_stretch = 128;

/// Row i starts at `data + offsets[i]`, and its elements are `stride` apart.
struct RowSet {
  std::byte* data;
  const int64_t* offsets;
  int64_t stride;
  bool prefetch;
};

/// Row i of `from` is to be applied to row i of `to`, in rising order of i.
struct Rows {
  RowSet to;
  RowSet from;
  int64_t count;
  int64_t width;
  bool stream;
};

/// From one floating-point dtype to another, to nearest even. It needs the default floating-point mode.
struct Conversion {
  int from_bytes;
  int to_bytes;
  void (*line)(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride, int64_t count);
  void (*rows)(const Rows& rows);
};

/// The arguments of a reduction.
struct Rule {
  bool include_self = true;
  bool truncate = false;  ///< an integer mean rounds toward zero and not down
};

}  // namespace tk::kernels

// What the kernels offer to the layers above. Each table has a source file of its own, which is compiled once per
// instruction set, so that a program links the tables that it uses and no others.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"
#include "kernels/grouped/window.hpp"

// Declares a table in the namespace of each instruction set.
// clang-format off
#define TK_DECLARE_TABLE(Type, name)           \
  namespace baseline { extern const Type name; } \
  namespace avx2 { extern const Type name; }     \
  namespace avx512 { extern const Type name; }
// clang-format on

namespace tk::kernels {

/// Applies single elements, and counts them if there are counts. It returns false if it skipped a key that was out of
/// range.
using LineLoop = bool (*)(const Nest& nest, const Nesting& order, Addresses data, Rule rule, const Hints& hints);
/// The same for rows that have one int32 or int64 key each.
using RowLoop = bool (*)(const Nest& nest, Addresses data, const Hints& hints);
/// Applies rows whose keys have been turned into offsets.
using ListLoop = void (*)(const Rows& rows);

/// One loop over lines, compiled for each type of key and for whether it counts. An entry may be null.
struct LineLoops {
  LineLoop int32[2];
  LineLoop int64[2];
};

/// A loop over lines in its two forms. The second takes every key to be in [0, size), and ignores the hints.
struct Lines {
  LineLoops checking;
  LineLoops unchecked;
};

/// One reduction on one dtype. A move is the reduction that keeps the last, and a gather is a move the other way.
/// A function that a kernel lacks is null. strategies/loops.cpp says which of its loops a call takes.
struct Kernel {
  const char* name;
  int element_bytes;
  int accumulator_bytes;
  const void* identity = nullptr;  ///< one accumulator
  bool uses_floats = false;        ///< its results depend on the floating-point mode
  bool widens = false;             ///< it accumulates in another type than the element's
  bool finishes = false;           ///< the result is not simply the accumulator
  bool associative = false;        ///< partial results combine to the serial loop's bits
  bool overwrites = false;         ///< the old value never counts
  bool gathers = false;            ///< it reads the target and writes the values
  bool has_arg = false;            ///< `arg` must start at -1, and its loops read keys of any type
  int widest_piece = 1;            ///< the most columns that a loop over groups keeps in registers at once

  Lines dense_lines = {};    ///< down the updates, into contiguous destinations
  Lines strided_lines = {};  ///< along any axis, with any strides
  /// These three take rows that are contiguous on both sides.
  RowLoop narrow_rows = nullptr;      ///< of up to `longest_narrow_row` bytes, several at a time
  RowLoop plain_rows = nullptr;       ///< one after the other, without counts; a move's may also repeat one element
  ListLoop listed_rows = nullptr;     ///< likewise
  ListLoop listed_columns = nullptr;  ///< any strides
  LineLoop arg_rows = nullptr;        ///< rows that are contiguous in `arg` too
  LineLoop byte_lookup = nullptr;     ///< a gather's `dense_lines` for uint8 keys that are all in range

  /// These three go through planes, destinations and columns. The target is the accumulators, and `self` stands in the
  /// place of the values. `begin` starts them from `self`.
  void (*begin)(const Block& block) = nullptr;
  /// Writes the results to `self` where the count is not 0. A block with one count may have had `more` updates than
  /// that can hold.
  void (*finish)(const Block& block, Rule rule, int64_t more) = nullptr;
  /// Writes the accumulators to `self` where they differ from their starting bits, which lie in the place of the
  /// counts.
  void (*commit)(const Block& block) = nullptr;
  /// Folds in `count` accumulators that saw later updates. An associative kernel without it is finished into `self`
  /// part after part.
  void (*merge)(std::byte* into, const std::byte* later, int64_t count) = nullptr;

  /// The loops that begin, update and finish one destination after the other, in `self`.
  ChooseLoop group_loops = nullptr;
};

/// Elements have 1, 2, 4, 8 or 16 bytes.
inline constexpr int width_count = 5;

struct CopyKernels {
  /// target(p, u, c) = values(p, u, c). With strides of 0 it is a fill.
  void (*copy[width_count])(const Block& block, const Hints& hints);
  /// The same in blocks of updates and columns, where going along either alone would waste cache lines or loop set-ups.
  /// It takes vectors if the columns are contiguous in the target, and the updates in the values.
  void (*copy_blocked[width_count])(const Block& block);
  /// The same for one short line, with all its arguments in registers.
  void (*copy_line[width_count])(std::byte* to, int64_t to_stride, const std::byte* from, int64_t from_stride,
                                 int64_t count);
};
TK_DECLARE_TABLE(CopyKernels, copy_kernels)

struct MoveKernels {
  Kernel scatter[width_count];
  Kernel gather[width_count];
};
TK_DECLARE_TABLE(MoveKernels, move_kernels)

/// Between float32 and float16, bfloat16 and float64.
struct Conversions {
  Conversion to_float32[3];
  Conversion from_float32[3];
};
TK_DECLARE_TABLE(Conversions, conversions)

/// These go through the updates and columns of one plane, in order. The target is `self`, and the index is the mask.
struct MaskKernels {
  /// How many elements are marked.
  int64_t (*count)(const Block& block);
  /// The marked elements become the first of the values.
  void (*fill[width_count])(const Block& block);
  /// They become the elements of a line, from number `first` on. Returns how many they are.
  int64_t (*expand[width_count])(const Block& block, const std::byte* line, int64_t stride, int64_t first);
};
TK_DECLARE_TABLE(MaskKernels, mask_kernels)

/// For float16, bfloat16, float32 and float64. A softmax is null where the build leaves out the dtype's reductions.
struct FloatLoops {
  ChooseLoop of[4];
};
TK_DECLARE_TABLE(FloatLoops, dot_loops)
TK_DECLARE_TABLE(FloatLoops, softmax_loops)

struct SourceSurvey {
  int64_t slices = 0;  ///< one more than the highest
  bool has_negatives = false;
  bool all_fit = true;  ///< in int32; if not, the rest means nothing
};

struct SourceKernels {
  /// For contiguous int32 or int64.
  SourceSurvey (*survey)(const Keys& sources, int64_t count);
};
TK_DECLARE_TABLE(SourceKernels, source_kernels)

struct Survey {
  bool in_range = true;
  bool valid = true;   ///< in range, and known to be none negative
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

/// Whether `count` contiguous keys, at least one, all lie in [0, size), where `size` is from 1 to `longest_quick_axis`.
using QuickCheck = bool (*)(const std::byte* keys, int64_t count, int64_t size);
inline constexpr int64_t longest_quick_axis = int64_t{1} << 31;

struct IndexKernels {
  QuickCheck all_valid_int32;
  QuickCheck all_valid_int64;
  /// Looks at `count` keys, at least one. It finds them sorted only if asked for their `order`.
  Survey (*survey)(const Keys& keys, int64_t count, bool order);
  /// If each of `count` rows of int32 or int64 repeats one key `width` times, writes those keys and returns true.
  bool (*collapse)(const Keys& rows, int64_t count, int64_t width, int64_t* keys);
  /// Appends the updates of one plane, whose rows are `row_bytes` contiguous bytes and whose index is int32 or int64,
  /// to their buckets. Returns false if a key was out of range.
  bool (*partition)(const Block& block, int64_t row_bytes, const Buckets& buckets);
  /// `Kernel::merge` for counts.
  void (*merge_counts)(std::byte* into, const std::byte* later, int64_t count);
};
TK_DECLARE_TABLE(IndexKernels, index_kernels)

/// A sieve may write so many entries past those that it keeps.
inline constexpr int64_t sieve_slack = 8;

/// Which keys to keep, and what to make of them. For key number j it keeps `key * scale + addends[j] + base` in
/// `numbers`, or without addends the key itself, and element j of `tags` in `kept_tags`.
struct Sieve {
  std::int32_t first;
  std::int32_t end;
  const std::byte* tags;
  std::int32_t* numbers;
  std::byte* kept_tags;
  bool has_wide_tags = false;  ///< of 8 bytes, and not 4
  const std::int32_t* addends = nullptr;
  std::int32_t scale = 1;
  std::int32_t base = 0;
};

/// Passes over contiguous int32 or int64 keys into an axis whose size fits int32. They wrap, and do not fold.
struct KeyKernels {
  int lanes;  ///< so many keys go at once
  /// Returns how many it kept, in their order.
  int64_t (*sieve)(const Keys& keys, int64_t count, const Sieve& sieve);
  /// offsets[i] = base + numbers[i] * stride
  void (*spread)(const std::int32_t* numbers, int64_t count, int64_t stride, int64_t base, int64_t* offsets);
  /// sums[i] += keys[i] * weight. Returns false if a key was out of range, and then its sum means nothing.
  bool (*add_weighted)(const Keys& keys, int64_t count, std::int32_t weight, std::int32_t* sums);
};
TK_DECLARE_TABLE(KeyKernels, key_kernels)

inline constexpr int dtype_count = 15;
inline constexpr int reduction_count = 5;

/// TK_REDUCTION_DTYPES has a bit for each dtype that the build has reductions of, in the order of tk::DType.
static constexpr bool is_built(int dtype) { return ((TK_REDUCTION_DTYPES >> dtype) & 1) != 0; }

/// In the order of tk::Reduce; null where the dtype lacks the reduction, or the build leaves the dtype out.
struct Reductions {
  const Kernel* plain[reduction_count];
  const Kernel* with_arg[reduction_count];
};
TK_DECLARE_TABLE(Reductions, boolean_reductions)
TK_DECLARE_TABLE(Reductions, int8_reductions)
TK_DECLARE_TABLE(Reductions, int16_reductions)
TK_DECLARE_TABLE(Reductions, int32_reductions)
TK_DECLARE_TABLE(Reductions, int64_reductions)
TK_DECLARE_TABLE(Reductions, uint8_reductions)
TK_DECLARE_TABLE(Reductions, uint16_reductions)
TK_DECLARE_TABLE(Reductions, uint32_reductions)
TK_DECLARE_TABLE(Reductions, uint64_reductions)
TK_DECLARE_TABLE(Reductions, float16_reductions)
TK_DECLARE_TABLE(Reductions, bfloat16_reductions)
TK_DECLARE_TABLE(Reductions, float32_reductions)
TK_DECLARE_TABLE(Reductions, float64_reductions)
TK_DECLARE_TABLE(Reductions, complex64_reductions)
TK_DECLARE_TABLE(Reductions, complex128_reductions)

}  // namespace tk::kernels

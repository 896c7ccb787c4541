// What the kernels offer to the layers above. Each table has a source file of its own, which is compiled once per
// instruction set, so that a program links the tables that it uses and no others.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/block.hpp"

// Declares a table in the namespace of each instruction set.
// clang-format off
#define TK_DECLARE_TABLE(Type, name)           \
  namespace baseline { extern const Type name; } \
  namespace avx2 { extern const Type name; }     \
  namespace avx512 { extern const Type name; }
// clang-format on

namespace tk::kernels {

/// One reduction on one dtype. A move is the reduction that keeps the last, and a gather is a move the other way.
/// A function that a kernel lacks is null.
struct Kernel {
  const char* name;
  int element_bytes;
  int accumulator_bytes;
  bool widens = false;       ///< it accumulates in another type than the element's
  bool finishes = false;     ///< the result is not simply the accumulator
  bool round_trips = false;  ///< beginning from `self` and finishing at once gives back its very bits
  bool associative = false;  ///< partial results combine to the serial loop's bits
  bool overwrites = false;   ///< the old value never counts
  bool gathers = false;      ///< it reads the target and writes the values
  bool has_arg = false;      ///< `arg` must start at -1
  int widest_piece = 1;      ///< the most columns that `reduce_segments` keeps in registers at once

  /// Applies single elements, and counts them if the block has counts. The index is int32 or int64, unless the kernel
  /// has an arg. Returns false if a key was out of range.
  bool (*update_elements)(const Block& block, const LoopOrder& order, Rule rule, const Hints& hints) = nullptr;
  /// The same for rows of up to `longest_narrow_row` bytes, contiguous or of one element.
  bool (*update_narrow_rows)(const Block& block, const Hints& hints) = nullptr;
  void (*update_rows)(const Rows& rows) = nullptr;

  /// These two go through planes, destinations and columns. The target is the accumulators, and `self` stands in the
  /// place of the values. `begin` starts from `self` or from the identity. `finish` writes the results to `self`, and
  /// if there are counts, only where one is not 0.
  void (*begin)(const Block& block, bool from_self) = nullptr;
  void (*finish)(const Block& block, Rule rule) = nullptr;
  /// Folds in accumulators that saw later updates; both sets have them `stride` apart. An associative kernel without it
  /// is finished into `self` part after part.
  void (*merge)(std::byte* into, const std::byte* later, int64_t count, int64_t stride) = nullptr;

  /// Begins, updates and finishes one destination after the other, in `self`.
  void (*reduce_segments)(const Block& block, const Segments& segments, Rule rule, const Hints& hints) = nullptr;
};

/// Elements have 1, 2, 4, 8 or 16 bytes.
inline constexpr int width_count = 5;

struct CopyKernels {
  /// target(p, u, c) = values(p, u, c). With strides of 0 it is a fill.
  void (*copy[width_count])(const Block& block, const Hints& hints);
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

/// For float16, bfloat16, float32 and float64. Each has `reduce_segments` alone, which here writes the weights: for
/// each update and plane, the product of the target's columns and the values'.
struct DotKernels {
  Kernel of[4];
};
TK_DECLARE_TABLE(DotKernels, dot_kernels)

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

struct IndexKernels {
  /// Looks at `count` keys, at least one. It finds them sorted only if asked for their `order`.
  Survey (*survey)(const Keys& keys, int64_t count, bool order);
  /// If each of `count` rows of int32 or int64 repeats one key `width` times, writes those keys and returns true.
  bool (*collapse)(const Keys& rows, int64_t count, int64_t width, int64_t* keys);
  /// Appends the updates of one plane, whose rows are `row_bytes` contiguous bytes and whose index is int32 or int64,
  /// to their buckets. Returns false if a key was out of range.
  bool (*partition)(const Block& block, int64_t row_bytes, const Buckets& buckets);
  /// `Kernel::merge` for counts.
  void (*merge_counts)(std::byte* into, const std::byte* later, int64_t count, int64_t stride);
};
TK_DECLARE_TABLE(IndexKernels, index_kernels)

inline constexpr int dtype_count = 15;
inline constexpr int reduction_count = 5;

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

// The program that index_put, index_get and scatter_nd share. To the planner, each is an operator with one index of
// slices, on a view of the indexed tensor in which the indexed axes have become one.
#pragma once

#include <optional>

#include "ops/run.hpp"
#include "passes/tuples.hpp"
#include "planner/program.hpp"

namespace tk::ops {

/// The indexed tensor has the slot op::target, the one that is moved to or from it op::values, and the index tensors
/// those from `list_slot` on.
class Tupled {
 public:
  struct Settings {
    const kernels::Kernel* kernel;
    const kernels::Conversion* conversion;
    kernels::Rule rule;
    IndexPolicy policy;
    int axis;         ///< the first that is indexed
    int depth;        ///< how many are
    Dims shape;       ///< of the tuples
    bool in_columns;  ///< the coordinates lie along the last axis of one tensor, and not in one each
  };

  /// `index` is the first index tensor.
  Tupled(const Settings& settings, const Tensor& indexed, const Tensor& moved, const Tensor& index,
         const runtime::Tuning* tuning);

  void operator()(Run& run) const;

 private:
  /// Where the problem's keys come from.
  enum class KeysFrom {
    index,    ///< the only index tensor
    scratch,  ///< one is made for each tuple
    chunks,   ///< they are made on the stack as they are needed, for want of scratch
  };
  struct Coordinates;

  /// Makes the program. It reads the keys from the index only if it is told to and can.
  void describe(const Tensor& indexed, const Tensor& moved, const Tensor& index, KeysFrom keys,
                const runtime::Tuning* tuning, int64_t stack_left);
  /// Makes the indexed axes one, and gives the coordinates their weights.
  void merge_indexed_axes(const Tensor& indexed);
  /// The axes of the tuples, innermost first and merged, with the strides of `moved` and those of the index, which are
  /// index_stride(axis, how many tuples a step along it passes).
  template <class IndexStride>
  [[nodiscard]] passes::Axes tuple_axes(const Tensor& moved, IndexStride index_stride) const;

  [[nodiscard]] runtime::Outcome run_at_once(Run& run) const;
  /// For a run that needs snapshots, or whose first attempt has ended in `outcome`.
  [[gnu::noinline]] void run_with_care(Run& run, std::optional<runtime::Outcome> outcome) const;
  [[gnu::noinline]] void run_in_chunks(const Run& run, const Tensor& moved) const;
  [[nodiscard]] std::byte* first_destination(const Run& run) const {
    return run.data[op::target] - origin_ * program_.problem.nest.destinations.stride[op::target];
  }
  /// Runs a gather that has batch axes without making keys. It gives nothing, and does nothing, for any other call.
  [[nodiscard, gnu::noinline]] std::optional<runtime::Outcome> run_by_batches(Run& run) const;
  /// Writes a key for each tuple to scratch, and points `keys` there.
  [[nodiscard, gnu::noinline]] runtime::Outcome make_keys(Run& run, std::byte*& keys) const;
  [[nodiscard]] Coordinates coordinates(const Run& run) const;
  [[nodiscard]] const Tensor& index_of(const Run& run, int coordinate) const;
  /// Fails for the first coordinate that is out of range and an error. It visits a broadcast tuple once.
  [[gnu::noinline]] bool check_coordinates(const Run& run) const;

  Settings settings_;
  bool has_updates_;
  KeysFrom keys_from_ = KeysFrom::scratch;
  bool needs_dense_values_ = false;  ///< a scatter's values do not lie in one line, as its keys will
  int64_t weights_[max_rank] = {};   ///< what a step of each coordinate adds to the key
  int64_t origin_ = 0;               ///< the key of the tuple of zeros
  planner::Program program_;
};

}  // namespace tk::ops

// What index_put, index_get and scatter_nd share. To the engine, each is an operator with one index of slices, on a
// view of the indexed tensor in which the indexed axes have become one.
#pragma once

#include "ops/form.hpp"
#include "ops/layout.hpp"
#include "passes/tuples.hpp"

namespace tk::ops {

/// One call whose tuples have a `shape` with elements, and name positions on the axes of `indexed` from `axis` on. The
/// operator adds each coordinate, and then runs it.
class TupleCall {
 public:
  TupleCall(const Checks& check, const Options& options, const Tensor& indexed, int axis, const Dims& shape);

  /// The first axes of `index` are those of the tuples. If it has one more, the coordinate lies at `column` there.
  void add_coordinate(const Tensor& index, int64_t column = 0);

  /// Writes the form's `src` to the indexed tensor.
  void put(const Form<Tensor>& form, bool include_self);
  void get(const Tensor& out);

 private:
  void run(const Tensor& moved);
  [[nodiscard]] runtime::Outcome run_at_once(Layout moved, bool indices_are_apart);
  /// For want of scratch: the keys are made on the stack, and applied as they come. The coordinates have been checked.
  [[gnu::noinline]] void run_in_chunks(const Layout& moved);

  /// Makes the indexed axes one, and gives the coordinates their weights.
  void merge_indexed_axes();
  /// Completes the problem's axes, but for those of the tuples.
  void describe_slices(const Layout& moved);
  /// The axes of the tuples, innermost first and merged, with the strides of `moved` and those of the index, which are
  /// index_stride(axis, how many tuples a step along it passes).
  template <class IndexStride>
  [[nodiscard]] passes::Axes tuple_axes(const Layout& moved, IndexStride index_stride) const;
  /// Writes a key for each tuple to scratch, as the problem's index.
  [[nodiscard]] runtime::Outcome make_keys();
  /// Fails for the first coordinate that is out of range and an error. It visits a broadcast tuple once.
  bool check_coordinates() const;

  [[nodiscard]] std::span<const passes::Coordinate> coordinates() const {
    return {coordinates_, coordinates_ + depth_};
  }

  const Checks& check_;
  const Options& options_;
  Layout indexed_;
  int axis_;
  const Dims& shape_;
  int depth_ = 0;
  passes::Coordinate coordinates_[max_rank];
  const Tensor* indices_[max_rank];  ///< where each coordinate lies
  int64_t origin_ = 0;               ///< the key of the tuple of zeros
  passes::Problem problem_;
  runtime::Context context_;
};

}  // namespace tk::ops

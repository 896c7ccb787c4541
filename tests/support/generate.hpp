// Calls made to order, or at random.
#pragma once

#include <cstdint>

#include "support/call.hpp"
#include "support/random.hpp"

namespace tk::test {

/// Which destinations an index names along `dim`. A sorted mask has long runs, and a single one is the same throughout.
enum class Pattern { uniform, skewed, sorted, nearly_sorted, single };

/// How a mask, or the index of an element-wise operator, varies on the other axes.
enum class Form {
  broadcast,          ///< not at all, with strides of 0
  copied_out,         ///< not at all, though every element is stored
  nearly_copied_out,  ///< the same but for one element
  partly_broadcast,   ///< on some of them
  elementwise,        ///< on all of them
};

/// Describes a valid call.
struct Recipe {
  Op op = Op::scatter_reduce;
  DType dtype = DType::float32;
  Shape shape = {};        ///< of the tensor that the index points into, of rank 1 or more
  std::int64_t dim = 0;    ///< from the front; the tuples of scatter_nd cover the axes up to and including it
  std::int64_t count = 0;  ///< of indices along `dim`
  Pattern pattern = Pattern::uniform;
  Form form = Form::broadcast;
  DType index_dtype = DType::int64;
  Reduce reduce = Reduce::sum;
  bool include_self = true;
  IndexPolicy policy = IndexPolicy::wrap;
  MeanRounding rounding = MeanRounding::floor;
  bool stray_indices = false;   ///< some are outside [0, n), as far as the policy allows; `drop` pads sources too
  bool special_values = false;  ///< NaN, infinities, signed zeros, denormals, and integers of the whole range
  bool irregular = false;       ///< any strides, broadcast values, and an index smaller than its neighbours
  bool with_sources = false;    ///< for a plan
  bool from_offsets = false;    ///< for a plan
  bool with_weights = false;    ///< for plan_aggregate, where its reduction takes them
  bool with_arg = false;        ///< likewise
  bool with_logsumexp = false;  ///< for plan_softmax
  std::int64_t depth = 1;       ///< how many index tensors index_put and index_get have, from `dim` on
  bool converts = false;        ///< what is read has another dtype, if the operator and `dtype` allow one
};

Call make_call(const Recipe& recipe, Random& random);
/// With a fixed seed.
Call make_call(const Recipe& recipe);

/// A sum of rows that is worth several threads on any real machine.
inline Recipe large_recipe() { return {.shape = {175, 512}, .count = 625}; }

/// Of up to about `updates` updates.
Recipe random_recipe(Op op, std::int64_t updates, Random& random);

/// A random recipe's call, which may also have a negative `dim`, rank 0, or inputs in the memory of its outputs.
Call random_call(Op op, std::int64_t updates, Random& random);

/// Random values, in a random layout if `irregular`.
Tensor random_tensor(DType dtype, const Shape& shape, bool special_values, bool irregular, Random& random);

/// Moves `tensor` and its values to a random place in `memory`, if it fits there.
void move_into(Tensor& tensor, const Memory& memory, Random& random);

/// Makes one random change to a valid call, which most often makes it invalid. If not, it is still safe to make.
void spoil(Call& call, Random& random);

}  // namespace tk::test

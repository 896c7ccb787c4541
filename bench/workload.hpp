// A call to time, described without its data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <tk/dtype.hpp>
#include <tk/options.hpp>
#include <tk/reduce.hpp>

namespace tk::bench {

using Shape = std::vector<std::int64_t>;

enum class Op {
  fill,
  copy,
  index_fill,
  scatter,
  scatter_value,
  scatter_reduce,
  gather,
  index_select,
  index_copy,
  index_reduce,
  scatter_nd,
  scatter_nd_reduce,
  scatter_arg_reduce,
  plan_reduce,
  plan_aggregate,
  index_put_reduce,
  masked_fill,
  masked_scatter,
  plan_dot,
  plan_softmax,
  index_get,  ///< by pairs, or for Form::batched with an index that counts along the first axis, as in GatherND
};

/// How each line of an index is drawn.
enum class Keys {
  uniform,
  unique,
  sorted,
  skewed,  ///< a power law, like the degrees of a citation graph
  runs,    ///< uniform keys, each repeated up to 32 times
  even,    ///< sorted, with as many of each key as of any other
  descending,
  nearly_sorted,  ///< sorted but for the middle key
  hot,            ///< 1000 keys, spread over the axis
  half_negative,  ///< uniform, and every key counts from the end with a chance of one half
  sorted_skewed,
  padded,  ///< uniform, but every key is -1 with a chance of one third
  hub,     ///< uniform, but three keys in five are the same
};

/// What one index stands for.
enum class Form {
  slice,        ///< a whole slice; the scatter family gets the 1-D index with stride 0 on the other axes
  batched,      ///< a slice of the axes after `dim`: each position on the axes before it has a line of its own
  dense_slice,  ///< a whole slice, but written out for each of its elements, as ONNX graphs hold it
  element,      ///< one element
  pair,         ///< a whole slice, named by its coordinates on axes 0 and 1
};

/// How a workload's tensors are indexed: `count` indices along `dim`.
struct Indexing {
  int dim = 0;
  std::int64_t count = 0;
  Keys keys = Keys::uniform;
  Form form = Form::slice;
  DType dtype = DType::int64;
  std::int64_t sources = 0;  ///< if not 0, `src` has this many slices, and a plan names one for each update
  IndexPolicy policy = IndexPolicy::wrap;

  bool operator==(const Indexing&) const = default;
};

struct Reduction {
  Reduce reduce = Reduce::sum;
  bool include_self = true;

  bool operator==(const Reduction&) const = default;
};

/// How the tensors differ from row-major ones.
struct Layout {
  Shape within = {};        ///< if given, `self` is a window on a tensor of this shape,
  std::int64_t offset = 0;  ///< starting at this element
  bool transposed = false;  ///< `dim` is the innermost axis in the memory of `src`
  Shape order = {};         ///< if given, the axes of `self` from the outermost in memory

  bool operator==(const Layout&) const = default;
};

/// What `plan_aggregate` is asked for. Its plan is made from offsets, so the keys must be in order.
enum class Aggregation { plain, weighted, weighted_by_head, weighted_by_channel, with_arg, with_planning };

/// Which elements a mask marks.
enum class Marks {
  none,
  one_percent,
  half,
  causal,  ///< those above the diagonal of the last two axes; the mask is broadcast over the first
};

struct Workload {
  Op op = Op::fill;
  Shape shape = {};  ///< of `self`
  Indexing indexing = {};
  Reduction reduction = {};
  DType dtype = DType::float32;
  Layout layout = {};
  Aggregation aggregation = Aggregation::plain;
  Marks marks = Marks::none;
  std::optional<DType> src_dtype = {};  ///< if given, the move converts

  bool operator==(const Workload&) const = default;
};

/// What the operators that take a value are given.
inline constexpr int fill_value = 3;

bool reduces(Op op);
bool takes_value(Op op);
/// Whether the operator runs backwards: it reads the indexed tensor, `self`, and writes `src`.
bool gathers(Op op);
/// Whether the operator takes a plan that is made from offsets.
bool uses_offsets(Op op);

const char* name_of(Reduce reduce);

/// One line, such as "index_reduce amax-noself float32 [100, 64] dim 0, 5000 skewed int64 by slice".
std::string describe(const Workload& workload);

/// The operator, the dtype and the shape as part of a name, such as "index_reduce-amax/float32/100x64".
std::string path_of(const Workload& workload);

/// Call `number` of the random calls of `seed`: 20,000 to 8 million updates, by any operator that indexes one axis.
Workload random_workload(std::uint64_t seed, std::uint64_t number);

/// The same for copies, fills, masks, tuples, args and padding, and for slices of tensors whose axes lie in any order.
Workload random_layout_workload(std::uint64_t seed, std::uint64_t number);

/// The same for the calls on a plan, of 200,000 to 32 million elements. Their kinds, such as "dot", come round in turn.
Workload random_plan_workload(std::uint64_t seed, std::uint64_t number);
const char* plan_kind(std::uint64_t number);

}  // namespace tk::bench

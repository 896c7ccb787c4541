// The calls that every contender is timed on, described without their data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tk/dtype.hpp>
#include <tk/reduce.hpp>

namespace tk::bench {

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
  plan_create,
  plan_reduce,
};

const char* name_of(Op op);

/// How indices are drawn.
enum class Keys {
  uniform,
  unique,
  sorted,
  skewed,  ///< a power law, like the degrees of a citation graph
};

/// What one index stands for.
enum class Form {
  slice,        ///< a whole slice; the scatter family gets the 1-D index with stride 0 on the other axes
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
};

struct Reduction {
  Reduce reduce = Reduce::sum;
  bool include_self = true;
};

/// What sets a workload apart from the usual one of its operator.
enum class Twist {
  none,
  window,      ///< `self` is a quarter of the columns of a wider matrix, from column 100 on
  transposed,  ///< `src` is a column-major matrix
  sources,     ///< the plan has sources, and `src` has the shape of `self`
};

struct Workload {
  std::string name;
  Op op = Op::fill;
  std::vector<std::int64_t> shape;  ///< of `self`
  Indexing indexing = {};
  Reduction reduction = {};
  DType dtype = DType::float32;
  Twist twist = Twist::none;
};

/// What the operators that take a value are given.
inline constexpr float fill_value = 1.5F;

bool reduces(Op op);
bool takes_value(Op op);
/// Whether the operator runs backwards: it reads the indexed tensor, `self`, and writes `src`.
bool gathers(Op op);

/// The table, then the sweeps ("size/", "width/") and the small calls ("small/").
std::vector<Workload> workloads();

/// Whether the workload is also timed at each thread count.
bool in_thread_sweep(const Workload& workload);

}  // namespace tk::bench

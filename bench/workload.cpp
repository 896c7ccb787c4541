#include "workload.hpp"

#include <sstream>

namespace tk::bench {

using enum Op;

bool reduces(Op op) {
  return op == scatter_reduce || op == index_reduce || op == scatter_nd_reduce || op == scatter_arg_reduce ||
         op == plan_reduce || op == plan_aggregate || op == index_put_reduce;
}

bool takes_value(Op op) { return op == fill || op == index_fill || op == scatter_value || op == masked_fill; }

bool gathers(Op op) { return op == gather || op == index_select || op == index_get; }

bool uses_offsets(Op op) { return op == plan_aggregate || op == plan_dot || op == plan_softmax; }

const char* name_of(Reduce reduce) {
  constexpr const char* names[] = {"sum", "prod", "mean", "amax", "amin"};
  return names[static_cast<int>(reduce)];
}

namespace {

const char* name_of(Op op) {
  constexpr const char* ops[] = {"fill",
                                 "copy",
                                 "index_fill",
                                 "scatter",
                                 "scatter_value",
                                 "scatter_reduce",
                                 "gather",
                                 "index_select",
                                 "index_copy",
                                 "index_reduce",
                                 "scatter_nd",
                                 "scatter_nd_reduce",
                                 "scatter_arg_reduce",
                                 "plan_reduce",
                                 "plan_aggregate",
                                 "index_put_reduce",
                                 "masked_fill",
                                 "masked_scatter",
                                 "plan_dot",
                                 "plan_softmax",
                                 "index_get"};
  return ops[static_cast<int>(op)];
}

std::string joined(const Shape& shape, const std::string& separator) {
  std::string text;
  for (const std::int64_t extent : shape) text += (text.empty() ? "" : separator) + std::to_string(extent);
  return text;
}

}  // namespace

std::string path_of(const Workload& workload) {
  const std::string reduction = reduces(workload.op) ? std::string("-") + name_of(workload.reduction.reduce) : "";
  return name_of(workload.op) + reduction + "/" + name_of(workload.dtype) + "/" + joined(workload.shape, "x");
}

std::string describe(const Workload& workload) {
  constexpr const char* keys[] = {"uniform",    "unique",        "sorted", "skewed",        "runs",          "even",
                                  "descending", "nearly-sorted", "hot",    "half-negative", "sorted-skewed", "padded",
                                  "hub"};
  constexpr const char* forms[] = {"slice", "batch", "dense slice", "element", "pair"};
  const auto& [op, shape, indexing, reduction, dtype, layout, aggregation, marks, src_dtype] = workload;

  std::ostringstream text;
  text << name_of(op);
  if (reduces(op)) text << ' ' << name_of(reduction.reduce) << (reduction.include_self ? "" : "-noself");
  text << ' ' << name_of(dtype) << " [" << joined(shape, ", ") << ']';
  text << (layout.within.empty() ? "" : " window") << (layout.transposed ? " transposed" : "");
  if (!layout.order.empty()) text << " stored as [" << joined(layout.order, ", ") << ']';
  if (src_dtype) text << (gathers(op) ? " to " : " from ") << name_of(*src_dtype);
  if (indexing.count > 0) {
    text << " dim " << indexing.dim << ", " << indexing.count << ' ' << keys[static_cast<int>(indexing.keys)] << ' '
         << name_of(indexing.dtype) << " by " << forms[static_cast<int>(indexing.form)];
  }
  return text.str();
}

}  // namespace tk::bench

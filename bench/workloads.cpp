#include "workloads.hpp"

#include <array>
#include <set>
#include <utility>

namespace tk::bench {
namespace {

using enum DType;
using enum Form;
using enum Keys;
using enum Op;

constexpr std::int64_t mebi = 1 << 20;

// The size of the ogbn-arxiv citation graph.
constexpr std::int64_t nodes = 169'343;
constexpr std::int64_t edges = 1'166'243;
constexpr Indexing graph{0, edges, skewed};

constexpr Reduction sum{Reduce::sum, true};
constexpr Reduction prod{Reduce::prod, true};
constexpr Reduction mean{Reduce::mean, false};
constexpr Reduction amax{Reduce::amax, false};
constexpr Reduction amin{Reduce::amin, false};

std::vector<Workload> table() {
  return {
      {"fill/256MB", fill, {64 * mebi}},
      {"fill/4MB", fill, {mebi}},
      {"fill/slice-f16", fill, {32'768, 1024}, {}, {}, float16, Twist::window},
      {"index_fill/rows", index_fill, {500'000, 128}, {0, 250'000, unique}},
      {"index_fill/vocab", index_fill, {128, 128'256}, {1, 20'000, unique}},
      {"scatter/unsort", scatter, {256, 50'257}, {1, 50'257, unique, element}},
      {"scatter/kv-cache-f16", scatter, {8, 32, 2048, 128}, {2, 512, unique}, {}, float16},
      {"scatter/topk-mask", scatter_value, {512, 32'000}, {1, 1000, unique, element}},
      {"scatter/permute-1d", scatter, {16 * mebi}, {0, 16 * mebi, unique}},
      {"graph/sum-128", scatter_reduce, {nodes, 128}, graph, sum},
      {"graph/mean-128", scatter_reduce, {nodes, 128}, graph, mean},
      {"graph/amax-128", scatter_reduce, {nodes, 128}, graph, amax},
      {"graph/sum-128-sorted", scatter_reduce, {nodes, 128}, {0, edges, sorted}, sum},
      {"graph/sum-128-bf16", scatter_reduce, {nodes, 128}, graph, sum, bfloat16},
      {"graph/sum-16", scatter_reduce, {nodes, 16}, graph, sum},
      {"graph/sum-32-dense-index", scatter_reduce, {nodes, 32}, {0, edges, skewed, dense_slice}, sum},
      {"graph/small-mean-16", scatter_reduce, {2708, 16}, {0, 10'556, skewed}, mean},
      {"points/voxel-mean-3", scatter_reduce, {200'000, 3}, {0, 4 * mebi}, mean},
      {"points/batched-amax-64", scatter_reduce, {16, 4096, 64}, {1, 16'384}, amax},
      {"moe/combine-bf16", scatter_reduce, {4096, 4096}, {0, 8192}, sum, bfloat16},
      {"keys/sum-1k", scatter_reduce, {1024}, {0, 16 * mebi}, sum},
      {"keys/sum-16m", scatter_reduce, {16 * mebi}, {0, 16 * mebi}, sum},
      {"keys/amin-100k-i64", scatter_reduce, {100'000}, {0, 16 * mebi, skewed}, amin, int64},
      {"keys/mean-sorted-f64", scatter_reduce, {100'000}, {0, 16 * mebi, sorted}, mean, float64},
      {"element/amax-dim0", scatter_reduce, {8192, 64}, {0, 131'072, uniform, element}, amax},
      {"element/prod-last", scatter_reduce, {1024, 2048}, {1, 8192, uniform, element}, prod},

      {"copy/128MB", copy, {32 * mebi}},
      {"copy/transpose", copy, {4000, 3000}, {}, {}, float32, Twist::transposed},
      {"gather/last-axis", gather, {256, 50'257}, {1, 50'257, unique, element}},
      {"gather/first-axis", gather, {8192, 64}, {0, 131'072, uniform, element}},
      {"index_select/rows", index_select, {nodes, 128}, graph},
      {"index_select/columns", index_select, {128, 128'256}, {1, 20'000, unique}},
      {"index_copy/rows", index_copy, {500'000, 128}, {0, 250'000, unique}},
      {"index_reduce/sum-64", index_reduce, {nodes, 64}, graph, sum},
      {"index_reduce/amax-64", index_reduce, {nodes, 64}, graph, amax},
      {"scatter_nd/pillars-64", scatter_nd, {512, 512, 64}, {0, 120'000, unique, pair}},
      {"scatter_nd/splat-sum-4", scatter_nd_reduce, {1024, 1024, 4}, {0, 4 * mebi, uniform, pair}, sum},
      {"arg/graph-amax-32", scatter_arg_reduce, {nodes, 32}, graph, amax},
      {"arg/keys-amin", scatter_arg_reduce, {100'000}, {0, 8 * mebi}, amin},
      {"plan/create", plan_create, {nodes}, graph, sum},
      {"plan/sum-128", plan_reduce, {nodes, 128}, graph, sum},
      {"plan/mean-128", plan_reduce, {nodes, 128}, graph, mean},
      {"plan/amax-128", plan_reduce, {nodes, 128}, graph, amax},
      {"sources/sum-128", plan_reduce, {nodes, 128}, graph, sum, float32, Twist::sources},
      {"sources/mean-128", plan_reduce, {nodes, 128}, graph, mean, float32, Twist::sources},
      {"sources/amax-128", plan_reduce, {nodes, 128}, graph, amax, float32, Twist::sources},
  };
}

void add_size_sweep(std::vector<Workload>& all) {
  const std::array bases = {
      Workload{"graph-sum-32", scatter_reduce, {3000, 32}, {0, 20'000, skewed}, sum},
      Workload{"keys-sum", scatter_reduce, {150'000}, {0, 150'000}, sum},
      Workload{"element-amax", scatter_reduce, {128, 64}, {0, 2048, uniform, element}, amax},
  };
  for (const Workload& base : bases) {
    for (const int factor : {1, 10, 100}) {
      Workload scaled = base;
      scaled.name = "size/" + base.name + "-" + std::to_string(factor) + "x";
      scaled.shape[0] *= factor;
      scaled.indexing.count *= factor;
      all.push_back(std::move(scaled));
    }
  }
}

void add_width_sweep(std::vector<Workload>& all) {
  for (const int width : {1, 3, 7, 16, 32, 100, 128, 256}) {
    all.push_back({"width/" + std::to_string(width), scatter_reduce, {50'000, width}, {0, 400'000, skewed}, sum});
  }
}

}  // namespace

const char* name_of(Op op) {
  switch (op) {  // clang-format off
    case fill:               return "fill";
    case copy:               return "copy";
    case index_fill:         return "index_fill";
    case scatter:
    case scatter_value:      return "scatter";
    case scatter_reduce:     return "scatter_reduce";
    case gather:             return "gather";
    case index_select:       return "index_select";
    case index_copy:         return "index_copy";
    case index_reduce:       return "index_reduce";
    case scatter_nd:         return "scatter_nd";
    case scatter_nd_reduce:  return "scatter_nd_reduce";
    case scatter_arg_reduce: return "scatter_arg_reduce";
    case plan_create:        return "plan_create";
    case plan_reduce:        return "plan_reduce";
  }  // clang-format on
  return "unknown";
}

bool reduces(Op op) {
  return op == scatter_reduce || op == index_reduce || op == scatter_nd_reduce || op == scatter_arg_reduce ||
         op == plan_create || op == plan_reduce;
}

bool takes_value(Op op) { return op == fill || op == index_fill || op == scatter_value; }

bool gathers(Op op) { return op == gather || op == index_select; }

std::vector<Workload> workloads() {
  std::vector<Workload> all = table();
  add_size_sweep(all);
  add_width_sweep(all);
  all.push_back({"small/fill-64", fill, {64}});
  all.push_back({"small/sum-64", scatter_reduce, {64}, {0, 64}, sum});
  return all;
}

bool in_thread_sweep(const Workload& workload) {
  const std::set<std::string> swept = {"scatter/permute-1d", "graph/sum-128",      "points/voxel-mean-3", "keys/sum-1k",
                                       "keys/sum-16m",       "keys/amin-100k-i64", "element/amax-dim0"};
  return swept.contains(workload.name);
}

}  // namespace tk::bench

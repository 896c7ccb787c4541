#include "comparisons.hpp"

#include <utility>

namespace tk::bench {
namespace {

using enum DType;
using enum Form;
using enum Keys;
using enum Op;
using enum Rival;

constexpr std::int64_t mebi = 1 << 20;

// The size of the ogbn-arxiv citation graph.
constexpr std::int64_t nodes = 169'343;
constexpr std::int64_t edges = 1'166'243;
constexpr Indexing graph{0, edges, skewed};
constexpr Indexing messages{.count = edges, .keys = skewed, .sources = nodes};

constexpr Reduction sum{Reduce::sum, true};
constexpr Reduction prod{Reduce::prod, true};
constexpr Reduction mean{Reduce::mean, false};
constexpr Reduction amax{Reduce::amax, false};
constexpr Reduction amin{Reduce::amin, false};

/// Calls from real models: fills and scatters, and then the other operators.
std::vector<Comparison> model_calls() {
  return {
      {"chosen/fill/256MB", {fill, {64 * mebi}}},
      {"chosen/fill/4MB", {fill, {mebi}}},
      {"chosen/fill/slice-f16", {fill, {32'768, 1024}, {}, {}, float16, {{32'768, 4096}, 100}}},
      {"chosen/index_fill/rows", {index_fill, {500'000, 128}, {0, 250'000, unique}}},
      {"chosen/index_fill/vocab", {index_fill, {128, 128'256}, {1, 20'000, unique}}},
      {"chosen/scatter/unsort", {scatter, {256, 50'257}, {1, 50'257, unique, element}}},
      {"chosen/scatter/kv-cache-f16", {scatter, {8, 32, 2048, 128}, {2, 512, unique}, {}, float16}},
      {"chosen/scatter/topk-mask", {scatter_value, {512, 32'000}, {1, 1000, unique, element}}},
      {"chosen/scatter/permute-1d", {scatter, {16 * mebi}, {0, 16 * mebi, unique}}},
      {"chosen/graph/sum-128", {scatter_reduce, {nodes, 128}, graph, sum}},
      {"chosen/graph/mean-128", {scatter_reduce, {nodes, 128}, graph, mean}},
      {"chosen/graph/amax-128", {scatter_reduce, {nodes, 128}, graph, amax}},
      {"chosen/graph/sum-128-sorted", {scatter_reduce, {nodes, 128}, {0, edges, sorted}, sum}},
      {"chosen/graph/sum-128-bf16", {scatter_reduce, {nodes, 128}, graph, sum, bfloat16}},
      {"chosen/graph/sum-16", {scatter_reduce, {nodes, 16}, graph, sum}},
      {"chosen/graph/sum-32-dense-index", {scatter_reduce, {nodes, 32}, {0, edges, skewed, dense_slice}, sum}},
      {"chosen/graph/small-mean-16", {scatter_reduce, {2708, 16}, {0, 10'556, skewed}, mean}},
      {"chosen/points/voxel-mean-3", {scatter_reduce, {200'000, 3}, {0, 4 * mebi}, mean}},
      {"chosen/points/batched-amax-64", {scatter_reduce, {16, 4096, 64}, {1, 16'384}, amax}},
      {"chosen/moe/combine-bf16", {scatter_reduce, {4096, 4096}, {0, 8192}, sum, bfloat16}},
      {"chosen/keys/sum-1k", {scatter_reduce, {1024}, {0, 16 * mebi}, sum}},
      {"chosen/keys/sum-16m", {scatter_reduce, {16 * mebi}, {0, 16 * mebi}, sum}},
      {"chosen/keys/amin-100k-i64", {scatter_reduce, {100'000}, {0, 16 * mebi, skewed}, amin, int64}},
      {"chosen/keys/mean-sorted-f64", {scatter_reduce, {100'000}, {0, 16 * mebi, sorted}, mean, float64}},
      {"chosen/element/amax-dim0", {scatter_reduce, {8192, 64}, {0, 131'072, uniform, element}, amax}},
      {"chosen/element/prod-last", {scatter_reduce, {1024, 2048}, {1, 8192, uniform, element}, prod}},

      {"others/copy/128MB", {copy, {32 * mebi}}},
      {"others/copy/transpose", {copy, {4000, 3000}, {}, {}, float32, {.transposed = true}}},
      {"others/gather/last-axis", {gather, {256, 50'257}, {1, 50'257, unique, element}}},
      {"others/index_select/rows", {index_select, {nodes, 128}, graph}},
      {"others/scatter_nd/pillars-64", {scatter_nd, {512, 512, 64}, {0, 120'000, unique, pair}}},
      {"others/scatter_nd/splat-sum-4", {scatter_nd_reduce, {1024, 1024, 4}, {0, 4 * mebi, uniform, pair}, sum}},
      {"others/arg/graph-amax-32", {scatter_arg_reduce, {nodes, 32}, graph, amax}},
      {"others/plan/sum-128", {plan_reduce, {nodes, 128}, graph, sum}},
      {"others/sources/mean-128", {plan_reduce, {nodes, 128}, messages, mean}},
  };
}

/// Kinds of call on which a general kernel easily falls behind, and which the random calls draw seldom or never.
std::vector<Comparison> hard_kinds() {
  const Shape maps = {10, 128, 20, 20};
  const Shape lines = {4 * mebi, 10};
  constexpr Indexing one_per_line{1, 1, sorted, element};
  constexpr Indexing by_element{0, 65'536, uniform, element};
  const auto keys = [](Op op, std::int64_t count, Keys pattern, std::int64_t size, Reduction reduction = sum) {
    return Workload{op, {size}, {0, count, pattern}, reduction};
  };
  const auto rows = [](std::int64_t count, std::int64_t width, std::int64_t size, Keys pattern = uniform) {
    return Workload{index_reduce, {size, width}, {0, count, pattern}, sum};
  };
  const auto under = [](Workload workload, IndexPolicy policy) {
    workload.indexing.policy = policy;
    return workload;
  };
  std::vector<Comparison> all = {
      {"kinds/short-lines/add", {index_reduce, maps, {3, 20}, sum}, pytorch},
      {"kinds/short-lines/add-bf16", {index_reduce, maps, {3, 20}, sum, bfloat16}, pytorch},
      {"kinds/short-lines/gather", {gather, maps, {3, 20, uniform, element}}, pytorch},
      {"kinds/short-lines/gather-bf16", {gather, maps, {3, 20, uniform, element}, {}, bfloat16}, pytorch},
      {"kinds/short-lines/select", {index_select, maps, {3, 20}}, pytorch},
      {"kinds/short-axis/index_fill", {index_fill, {2 * mebi, 4, 2}, {1, 1}}, loop},
      {"kinds/short-axis/fill", {fill, {mebi, 2, 2}, {}, {}, float32, {{mebi, 3, 3}}}, loop},
      {"kinds/complex-sum",
       {scatter_reduce, {1000, 64}, by_element, sum, complex64},
       tk_on_twin,
       0,
       {scatter_reduce, {1000, 64}, by_element, sum, float64},
       "float64"},
      {"kinds/one-per-line/mean", {scatter_reduce, lines, one_per_line, mean}, loop},
      {"kinds/one-per-line/sum-bf16", {scatter_reduce, lines, one_per_line, sum, bfloat16}, loop},
      {"kinds/wide-rows/one-more", rows(mebi, 64, 98'305), tk_on_twin, 1, rows(mebi, 64, 98'304), "one row fewer"},
      {"kinds/wide-rows/one-thread", rows(mebi, 64, 98'305), loop, 1},
      {"kinds/local-keys/descending", keys(scatter_reduce, 16 * mebi, descending, 16 * mebi), loop},
      {"kinds/local-keys/nearly-sorted", keys(scatter_reduce, 16 * mebi, nearly_sorted, 16 * mebi), loop},
      {"kinds/local-keys/hot", keys(scatter_reduce, 16 * mebi, hot, 16 * mebi), loop},
      {"kinds/narrow-plan", keys(plan_reduce, 4 * mebi, uniform, 1000), tk_on_twin, 0,
       keys(index_reduce, 4 * mebi, uniform, 1000), "no plan"},
      {"kinds/long-runs/amax", keys(scatter_reduce, 2 * mebi, sorted, 20'000, amax), segment_loop},
      {"kinds/long-runs/scatter", keys(scatter, 2 * mebi, sorted, 20'000), loop},
      {"kinds/few-wide-rows", rows(100'000, 512, 32), tk_one_thread},
      {"kinds/argmax", keys(scatter_arg_reduce, 8 * mebi, uniform, 100'000, amax), loop},
      {"kinds/256-threads-cpu-time", keys(scatter_reduce, 8 * mebi, uniform, 1000), tk_one_thread, 256},
      {"kinds/negative/keys", keys(scatter_reduce, 4 * mebi, half_negative, 100'000), tk_on_twin, 0,
       keys(scatter_reduce, 4 * mebi, uniform, 100'000), "none negative"},
      {"kinds/negative/gather", keys(gather, 4 * mebi, half_negative, 100'000), tk_on_twin, 0,
       keys(gather, 4 * mebi, uniform, 100'000), "none negative"},
      {"kinds/negative/rows", rows(mebi, 16, 100'000, half_negative), tk_on_twin, 0, rows(mebi, 16, 100'000),
       "none negative"},
      {"kinds/padded/keys", under(keys(index_reduce, 4 * mebi, padded, 100'000), IndexPolicy::drop), tk_on_twin, 0,
       keys(index_reduce, 4 * mebi, uniform, 100'000), "no padding"},
      {"kinds/padded/rows", under(rows(mebi, 8, 10'000, padded), IndexPolicy::drop), tk_on_twin, 0,
       rows(mebi, 8, 10'000), "no padding"},
      {"kinds/hub", keys(scatter_reduce, 8 * mebi, hub, 4 * mebi), tk_on_twin, 0,
       keys(scatter_reduce, 8 * mebi, uniform, 4 * mebi), "no hub"},
      {"kinds/many-narrow-rows", rows(2'000'000, 16, 200'000), tk_one_thread},
  };
  for (const auto& [name, policy] : {std::pair("clamp", IndexPolicy::clamp), std::pair("modulo", IndexPolicy::modulo),
                                     std::pair("wrap_or_drop", IndexPolicy::wrap_or_drop)}) {
    for (const auto& [call, workload] :
         {std::pair("/keys", keys(scatter_reduce, mebi, uniform, mebi)),
          std::pair("/gather", keys(gather, mebi, uniform, 10'000)), std::pair("/rows", rows(100'000, 16, 10'000))})
      all.push_back({std::string("kinds/") + name + call, under(workload, policy), tk_on_twin, 0, workload, "wrap"});
  }
  return all;
}

/// 4,096 rows of float32, out of a table of 16 bits or into one.
std::vector<Comparison> converting_moves() {
  std::vector<Comparison> all;
  for (const auto& [name, op] : {std::pair("lookup", index_select), std::pair("store", index_copy)}) {
    for (const DType dtype : {float16, bfloat16}) {
      for (const int width : {128, 1024, 4096}) {
        const Workload wide{op, {8192, width}, {0, 4096, unique}};
        Workload converting = wide;
        converting.dtype = dtype;
        converting.src_dtype = float32;
        all.push_back({std::string("convert/") + name + "-" + name_of(dtype) + "-" + std::to_string(width), converting,
                       twin_and_pytorch, 0, wide, "in float32"});
      }
    }
  }
  return all;
}

/// Groups, several index tensors, masks and narrow indices.
std::vector<Comparison> operator_calls() {
  using enum Aggregation;
  std::vector<Comparison> all;
  const auto add = [&](const std::string& name, const Workload& workload, Rival rival = pytorch) {
    all.push_back({"operators/" + name, workload, rival});
  };
  const auto groups = [](const Shape& shape, const Indexing& indexing, Reduce reduce, Aggregation how = plain,
                         DType dtype = float32) {
    return Workload{plan_aggregate, shape, indexing, {reduce, false}, dtype, {}, how};
  };

  constexpr Indexing neighbours{.count = 1'000'000, .keys = sorted, .sources = 100'000};
  for (const Aggregation how : {plain, weighted}) {
    for (const int width : {16, 64, 128}) {
      add((how == plain ? "sum/" : "weighted-sum/") + std::to_string(width),
          groups({100'000, width}, neighbours, Reduce::sum, how));
    }
  }
  constexpr Indexing bags{.count = 40'960, .keys = even, .sources = 100'000};
  add("bags/float32", groups({2048, 64}, bags, Reduce::sum, with_planning));
  add("bags/bfloat16", groups({2048, 64}, bags, Reduce::sum, with_planning, bfloat16));
  add("amax-with-arg/64", groups({100'000, 64}, neighbours, Reduce::amax, with_arg));
  add("segments/mean-64", groups({20'000, 64}, {0, 400'000, sorted}, Reduce::mean));
  add("segments/amax-1d", groups({20'000}, {0, 2 * mebi, sorted}, Reduce::amax), segment_loop);

  add("index_put/rows-16", {index_put_reduce, {500, 16}, {0, 200'000}, sum});
  add("index_put/points", {index_put_reduce, {512, 512}, {0, mebi, uniform, pair}, sum});

  for (const Op op : {masked_fill, masked_scatter}) {
    for (const int size : {1, 64}) {
      const std::string name = (op == masked_fill ? "masks/fill-" : "masks/scatter-") + std::to_string(size) + "M";
      add(name + "-1%", {.op = op, .shape = {size * mebi}, .marks = Marks::one_percent});
      add(name + "-50%", {.op = op, .shape = {size * mebi}, .marks = Marks::half});
    }
  }
  add("masks/causal", {.op = masked_fill, .shape = {16, 1024, 1024}, .marks = Marks::causal});

  constexpr Indexing pixels{.count = std::int64_t{1920} * 1080, .dtype = uint8};
  add("lookup-by-uint8", {index_select, {256}, pixels});
  return all;
}

std::vector<Comparison> small_calls() {
  std::vector<Comparison> all = {
      {"small/kv-cache-token", {index_copy, {8, 1024, 128}, {1, 1, unique}, {}, float16}},
      {"small/converted-token",
       {.op = index_copy, .shape = {4096, 1024}, .indexing = {0, 1}, .dtype = float16, .src_dtype = float32}},
      {"small/embedding-rows", {index_select, {32'000, 256}, {0, 4}}},
      {"small/top-k", {scatter, {4, 64}, {1, 8, unique, element}}},
  };
  for (const Reduce reduce : {Reduce::sum, Reduce::prod, Reduce::mean, Reduce::amax, Reduce::amin}) {
    for (const bool include_self : {true, false}) {
      all.push_back({std::string("small/") + name_of(reduce) + (include_self ? "" : "-noself"),
                     {scatter_reduce, {64}, {0, 64}, {reduce, include_self}}});
    }
  }
  for (Comparison& row : all) row.also_prepared = true;
  return all;
}

}  // namespace

std::vector<Comparison> comparisons(std::uint64_t seed, std::uint64_t random_calls) {
  std::vector<Comparison> all;
  for (std::uint64_t number = 0; number < random_calls; ++number) {
    const Workload workload = (number % 3 == 2 ? random_layout_workload : random_workload)(seed, number);
    all.push_back({"random/" + std::to_string(number), workload});
    all.push_back({.name = "random-one-thread/" + std::to_string(number), .workload = workload, .threads = 1});
  }
  for (std::uint64_t number = 0; number < random_calls / 3; ++number) {
    const std::string name = std::string("plans/") + plan_kind(number) + "/" + std::to_string(number);
    all.push_back({name, random_plan_workload(seed, number), parallel_peers});
  }
  for (const auto& section : {model_calls(), operator_calls(), hard_kinds(), converting_moves(), small_calls()}) {
    all.insert(all.end(), section.begin(), section.end());
  }
  return all;
}

}  // namespace tk::bench

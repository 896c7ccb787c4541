// The aggregation step of a graph network: every edge carries a message, and every node combines those that reach it.
// Runs all five reductions through tk and through a plain loop, and checks that they agree bit for bit.
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <random>
#include <thread>
#include <vector>

#include <tk/tk.hpp>

namespace {

constexpr std::int64_t num_nodes = 100'000;
constexpr std::int64_t num_edges = 1'000'000;
constexpr std::int64_t width = 64;
constexpr float infinity = std::numeric_limits<float>::infinity();

struct Graph {
  std::vector<std::int64_t> targets;  // the node that each edge points to
  std::vector<float> messages;        // `width` features for each edge
};

Graph generate_graph() {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> unit(0, 1);
  Graph graph{std::vector<std::int64_t>(num_edges), std::vector<float>(num_edges * width)};
  // A product of two uniform numbers is skewed: a few nodes become hubs, and some have no edge at all.
  for (auto& target : graph.targets) target = static_cast<std::int64_t>(unit(random) * unit(random) * (num_nodes - 1));
  for (auto& feature : graph.messages) feature = 0.9F + 0.2F * unit(random);
  return graph;
}

void aggregate_with_tk(std::vector<float>& features, const Graph& graph, tk::Reduce reduce, int threads) {
  const tk::TensorView nodes(features.data(), {num_nodes, width});
  const tk::ConstTensorView messages(graph.messages.data(), {num_edges, width});
  // A stride of 0 repeats each edge's target across its features, without a copy.
  const tk::ConstTensorView targets(graph.targets.data(), {num_edges, width}, {1, 0});

  const tk::Status status =
      tk::scatter_reduce(nodes, 0, targets, messages, reduce, /*include_self=*/false, {.max_threads = threads});
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", status.message());
    std::exit(EXIT_FAILURE);
  }
}

template <class Combine>
void aggregate_with_loop(std::vector<float>& features, const Graph& graph, tk::Reduce reduce, float identity,
                         Combine combine) {
  std::vector<std::int64_t> degrees(num_nodes);
  for (std::int64_t edge = 0; edge < num_edges; ++edge) {
    float* const node = &features[graph.targets[edge] * width];
    const float* const message = &graph.messages[edge * width];
    if (degrees[graph.targets[edge]]++ == 0) std::fill_n(node, width, identity);
    for (std::int64_t i = 0; i < width; ++i) node[i] = combine(node[i], message[i]);
  }
  if (reduce != tk::Reduce::mean) return;
  for (std::int64_t node = 0; node < num_nodes; ++node) {
    const auto count = static_cast<float>(std::max<std::int64_t>(degrees[node], 1));
    for (std::int64_t i = 0; i < width; ++i) features[node * width + i] /= count;
  }
}

template <class Work>
double best_milliseconds(Work work) {
  double best = std::numeric_limits<double>::max();
  for (int run = 0; run < 3; ++run) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(best, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

}  // namespace

int main() {
  const int threads = static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
  std::printf("Aggregating %ld messages of %ld floats into %ld nodes\n", num_edges, width, num_nodes);
  std::printf("instruction set: %s, threads: %d, times: best of 3\n\n", tk::isa(), threads);
  const Graph graph = generate_graph();

  bool all_agree = true;
  const auto compare = [&](const char* name, tk::Reduce reduce, float identity, auto combine) {
    std::vector<float> expected(num_nodes * width, -1);  // nodes without an edge keep this value
    std::vector<float> actual = expected;
    const double loop_ms = best_milliseconds([&] { aggregate_with_loop(expected, graph, reduce, identity, combine); });
    const double tk_ms = best_milliseconds([&] { aggregate_with_tk(actual, graph, reduce, threads); });
    const bool agree = std::memcmp(actual.data(), expected.data(), actual.size() * sizeof(float)) == 0;
    std::printf("%-5s plain loop %6.1f ms   tk %6.1f ms   %4.1fx   %s\n", name, loop_ms, tk_ms, loop_ms / tk_ms,
                agree ? "same bits" : "DIFFERENT");
    all_agree = all_agree && agree;
  };
  compare("sum", tk::Reduce::sum, 0, [](float a, float b) { return a + b; });
  compare("prod", tk::Reduce::prod, 1, [](float a, float b) { return a * b; });
  compare("mean", tk::Reduce::mean, 0, [](float a, float b) { return a + b; });
  compare("amax", tk::Reduce::amax, -infinity, [](float a, float b) { return std::max(a, b); });
  compare("amin", tk::Reduce::amin, infinity, [](float a, float b) { return std::min(a, b); });
  return all_agree ? EXIT_SUCCESS : EXIT_FAILURE;
}

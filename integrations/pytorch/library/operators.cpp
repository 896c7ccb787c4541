// Registers the Python package's own operators. Their shapes, derivatives and batching rules are in _operators.py.
#include <torch/library.h>

#include "graph.hpp"
#include "indexed.hpp"
#include "neighbours.hpp"
#include "routes.hpp"
#include "ties.hpp"

namespace tk_pytorch {

TORCH_LIBRARY_FRAGMENT(tk_kernels, library) {
  define_controls("tk_kernels");
  library.def("mend_gather() -> ()", mend_gather);
  library.set_python_module("tk_kernels.torch._operators");
  const auto define = [&library](const char* schema, auto* kernel) {
    library.def(schema, torch::dispatch(c10::DispatchKey::CPU, kernel));
  };
  define("graph(Tensor edge_index, SymInt sources, SymInt targets) -> Tensor", graph);
  define("graph_from_csr(Tensor offsets, Tensor neighbours, SymInt sources) -> Tensor", graph_from_csr);
  define("copy_graph(Tensor edges) -> Tensor", copy_graph);
  define("fingerprint(Tensor edges) -> int", fingerprint);

  define("add_neighbours(Tensor x, Tensor? weight, Tensor edges, bool transposed, SymInt size, bool mean) -> Tensor",
         add_neighbours);
  define("dot_neighbours(Tensor by_target, Tensor by_source, Tensor edges, bool transposed) -> Tensor", dot_neighbours);
  define("softmax_edges(Tensor scores, Tensor edges, SymInt size) -> Tensor", softmax_edges);
  define("best_neighbour(Tensor x, Tensor edges, SymInt size, bool largest, bool with_winners) -> (Tensor, Tensor)",
         best_neighbour);
  define("best_shared(Tensor x, Tensor edges, SymInt size, bool largest) -> Tensor", best_shared);
  define("average_ties(Tensor values, Tensor x, Tensor best, Tensor edges, bool transposed) -> Tensor", average_ties);

  define("add_at(Tensor values, Tensor index, int dim, SymInt size, bool skips) -> Tensor", add_at);
  define("take_at(Tensor x, Tensor index, int dim, bool skips) -> Tensor", take_at);
  define("best_at(Tensor start, Tensor values, Tensor index, int dim, bool largest, bool skips) -> (Tensor, Tensor)",
         best_at);
  define("index_of_offsets(Tensor offsets, SymInt length) -> Tensor", index_of_offsets);
}

}  // namespace tk_pytorch

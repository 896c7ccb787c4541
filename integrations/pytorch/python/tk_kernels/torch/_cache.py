"""Lets accelerated layers that get the same edges share one graph."""

import weakref

import torch
from torch import Tensor

from ._graph import Graph
from ._library import ops

# The graphs that some layer still holds, by their numbers of nodes and the fingerprint of their edges.
graphs: weakref.WeakValueDictionary[tuple[tuple[int, int], int], Graph] = weakref.WeakValueDictionary()


def is_usable() -> bool:
    """Compiled code cannot look into the cache. A dispatch mode may record the lookup, or fake its tensors."""
    return not (
        torch.compiler.is_compiling()
        or torch._C._len_torch_dispatch_stack()
        or torch._ops._len_torch_dispatch_stack_pre_dispatch()
    )


def find(edge_index: Tensor, sizes: tuple[int, int], likely: Graph | None) -> Graph:
    """The graph of these edges, which is made if nobody holds it. Threads that race each make one, and none waits.

    It compares the edges themselves. A tensor's identity and version would not do: a write through NumPy or `.data`
    leaves both as they were, and layers that add self-loops make a new tensor of the same edges at every call.
    """

    def fits(graph: Graph) -> bool:
        return (graph.num_sources, graph.num_targets) == sizes and torch.equal(graph._edges, edge_index)

    if likely is not None and fits(likely):
        return likely
    key = sizes, ops.fingerprint(edge_index)
    graph = graphs.get(key)
    if graph is None or not fits(graph):
        graphs[key] = graph = Graph(edge_index, sizes)
    return graph

"""Lets accelerated layers keep their graphs from call to call, and share those of the same edges."""

import itertools
import weakref

import torch
from torch import Tensor

from . import _operators as operators
from ._batching import register_batching
from ._graph import Graph
from ._library import ops

# The graphs that some layer still holds, by their numbers of nodes and the fingerprint of their edges.
graphs: weakref.WeakValueDictionary[tuple[tuple[int, int], int], Graph] = weakref.WeakValueDictionary()
keepers: "weakref.WeakValueDictionary[int, Keeper]" = weakref.WeakValueDictionary()
numbers = itertools.count()


class Keeper:
    """Holds the graphs that were last asked of it, the newest first."""

    def __init__(self) -> None:
        self.graphs: list[Graph] = []
        number = next(numbers)
        keepers[number] = self
        # An operator cannot take the keeper itself. A plain number would have each layer compiled separately.
        self.ticket = torch.tensor(number, device="cpu")

    def graph(self, edge_index: Tensor, sizes: tuple[int, int], room: int) -> Graph:
        """The graph of these edges, which then is one of at most `room` that this holds."""
        if torch.compiler.is_exporting() or (not torch.compiler.is_compiling() and is_dispatch_watched()):
            return Graph(edge_index, sizes)
        if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
            # The tensor stands in for edges that only an operator gets to see.
            return Graph._around(kept_graph(edge_index, *sizes, self.ticket, room), *sizes)
        return self.find(edge_index, sizes, room)

    def find(self, edge_index: Tensor, sizes: tuple[int, int], room: int) -> Graph:
        """Makes the graph if nobody holds it. Threads that race each make one, and none waits.

        It compares the edges themselves. A tensor's identity and version would not do: a write through NumPy or `.data`
        leaves both as they were, and layers that add self-loops make a new tensor of the same edges at every call.
        """
        held = self.graphs
        for graph in held:
            if fits(graph, edge_index, sizes):
                break
        else:
            key = sizes, ops.fingerprint(edge_index)
            shared = graphs.get(key)
            graph = shared if shared is not None and fits(shared, edge_index, sizes) else Graph(edge_index, sizes)
            graphs[key] = graph
        self.graphs = [graph, *[each for each in held if each is not graph]][:room]
        return graph


def fits(graph: Graph, edge_index: Tensor, sizes: tuple[int, int]) -> bool:
    return (graph.num_sources, graph.num_targets) == sizes and torch.equal(graph._edges, edge_index)


def is_dispatch_watched() -> bool:
    """A dispatch mode may record the lookup for a program that outlives the layer, or fake its tensors."""
    return bool(torch._C._len_torch_dispatch_stack() or torch._ops._len_torch_dispatch_stack_pre_dispatch())


def find_by_ticket(edge_index: Tensor, sources: int, targets: int, ticket: Tensor, room: int) -> Tensor:
    keeper = keepers.get(int(ticket)) or Keeper()  # A compiled program may outlive its layer.
    return ops.copy_graph(keeper.find(edge_index, (sources, targets), room)._edges)


library = torch.library.Library("tk_kernels", "FRAGMENT")
library.define("kept_graph(Tensor edge_index, SymInt sources, SymInt targets, Tensor ticket, int room) -> Tensor")
library.impl("kept_graph", find_by_ticket, "CPU")
kept_graph = ops.kept_graph.default
torch.library.register_fake(kept_graph, lambda *arguments: operators.graph_shape(*arguments[:3]))
register_batching(kept_graph, axis=1)

"""Graphs, and aggregation over their edges."""

import math
from typing import Literal, Self

import torch
from torch import Tensor

from . import _operators as operators

Reduce = Literal["sum", "mean", "max", "min"]


class Graph:
    """Edges that are checked and grouped by target once, for any number of `aggregate` calls from any threads.

    A graph keeps a copy of its edges, so a later change to `edge_index` does not reach it. It groups them by source as
    well when a gradient first needs that.

    Args:
        edge_index: integers of shape [2, E]. Edge e leads from node `edge_index[0, e]` to node `edge_index[1, e]`.
        num_nodes: for a bipartite graph, the numbers of sources and of targets. By default, the highest index plus 1.

    Raises:
        IndexError: if an edge names a node that does not exist.
    """

    num_sources: int
    num_targets: int

    def __init__(self, edge_index: Tensor, num_nodes: int | tuple[int, int] | None = None) -> None:
        if num_nodes is None:
            num_nodes = max(int(edge_index.max()) + 1, 0) if edge_index.numel() > 0 else 0
        sizes = num_nodes if isinstance(num_nodes, tuple | list) else (num_nodes, num_nodes)
        self.num_sources, self.num_targets = sizes
        self._edges: Tensor = operators.graph(edge_index, *sizes)

    @classmethod
    def from_csr(cls, offsets: Tensor, sources: Tensor, num_sources: int | None = None) -> Self:
        """The graph in which node i has the neighbours `sources[offsets[i]:offsets[i + 1]]`.

        By default there are as many sources as targets.
        """
        graph = cls.__new__(cls)
        graph.num_targets = offsets.numel() - 1
        graph.num_sources = graph.num_targets if num_sources is None else num_sources
        graph._edges = operators.graph_from_csr(offsets, sources, graph.num_sources)
        return graph

    @property
    def num_edges(self) -> int:
        return self._edges.size(1)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._edges.clone(), (self.num_sources, self.num_targets))

    def __repr__(self) -> str:
        return f"Graph({self.num_sources} sources, {self.num_targets} targets, {self.num_edges} edges)"


def aggregate(graph: Graph, x: Tensor, reduce: Reduce = "sum", weight: Tensor | None = None) -> Tensor:
    """For each target, combines the rows of `x` at the sources of its edges. A target without edges gets 0.

    Edges count in their order, so the result is the same at any number of threads. Gradients reach `x` and `weight`.
    Of edges that tie for a maximum or minimum, the first takes the whole gradient.

    Args:
        x: floating point, of shape [num_sources, ...].
        reduce: "sum", "mean", "max" or "min". A mean divides by the number of edges, whatever their weights.
        weight: multiplies each edge's row, and has the dtype of `x`. Its shape is [E], or [E, H] for the heads of an
            `x` of shape [num_sources, H, C]. Only a weighted "max" or "min" makes a tensor of edges x features.
    """
    if reduce not in ("sum", "mean", "max", "min"):
        raise ValueError(f"aggregate: reduce must be 'sum', 'mean', 'max' or 'min', not {reduce!r}")
    if x.dim() == 0 or x.size(0) != graph.num_sources:
        raise RuntimeError(f"aggregate: x has the shape {list(x.shape)}, but the graph has {graph.num_sources} sources")
    if weight is None or (weight.dim() == x.dim() - 1 and weight.shape[1:] == x.shape[1:-1]):
        return aggregate_rows(graph, x, reduce, weight)

    # Any other weight scales whole blocks of x, each of which becomes one row.
    heads = list(weight.shape[1:])
    while heads and heads[-1] == 1:
        heads.pop()
    if weight.dim() == 0 or heads != list(x.shape[1 : 1 + len(heads)]):
        raise RuntimeError(f"aggregate: a weight of shape {list(weight.shape)} does not fit x of shape {list(x.shape)}")
    rows = x.reshape(x.size(0), *heads, math.prod(x.shape[1 + len(heads) :]))
    out = aggregate_rows(graph, rows, reduce, weight.reshape(weight.size(0), *heads))
    return out.view(graph.num_targets, *x.shape[1:])


def aggregate_rows(graph: Graph, x: Tensor, reduce: Reduce, weight: Tensor | None) -> Tensor:
    """`weight` has one element for each edge and each row along the last axis of `x`."""
    edges = graph._edges
    if reduce in ("sum", "mean"):
        return operators.add_neighbours(x, weight, edges, False, graph.num_targets, reduce == "mean")
    if weight is not None:
        if weight.size(0) != graph.num_edges or weight.dtype != x.dtype:
            wanted = f"{graph.num_edges} weights of {x.dtype}"
            raise RuntimeError(f"aggregate: expected {wanted}, and got {weight.size(0)} of {weight.dtype}")
        x = x.index_select(0, edges[0].long()) * weight.unsqueeze(-1)
        edges = torch.stack([torch.arange(graph.num_edges, device="cpu"), edges[1].long()])
    with_winners = x.requires_grad and torch.is_grad_enabled()  # only a hint, since a trace keeps it
    return operators.best_neighbour(x, edges, graph.num_targets, reduce == "max", with_winners)[0]

"""Graphs, and the operators over their edges."""

import math
from typing import Literal, Self

import torch
from torch import Tensor

from . import _operators as operators

Reduce = Literal["sum", "mean", "max", "min"]


class Graph:
    """Edges that are checked and grouped by target once, for any number of calls from any threads.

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
        num_targets = offsets.numel() - 1
        num_sources = num_targets if num_sources is None else num_sources
        return cls._around(operators.graph_from_csr(offsets, sources, num_sources), num_sources, num_targets)

    @classmethod
    def _around(cls, edges: Tensor, num_sources: int, num_targets: int) -> Self:
        """`edges` come from an operator that makes a graph, and carry its plans."""
        graph = cls.__new__(cls)
        graph._edges, graph.num_sources, graph.num_targets = edges, num_sources, num_targets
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
    check_rows("aggregate: x", x, graph.num_sources, "sources")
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
    if reduce in ("sum", "mean"):
        return operators.add_neighbours(x, weight, graph._edges, False, graph.num_targets, reduce == "mean")
    if weight is not None:
        if weight.size(0) != graph.num_edges or weight.dtype != x.dtype:
            wanted = f"{graph.num_edges} weights of {x.dtype}"
            raise RuntimeError(f"aggregate: expected {wanted}, and got {weight.size(0)} of {weight.dtype}")
        graph, x = edges_as_sources(graph), at_sources(graph, x) * weight.unsqueeze(-1)
    with_winners = x.requires_grad and torch.is_grad_enabled()  # only a hint, since a trace keeps it
    return operators.best_neighbour(x, graph._edges, graph.num_targets, reduce == "max", with_winners)[0]


def edge_dot(graph: Graph, source: Tensor, target: Tensor) -> Tensor:
    """For each edge, the dot product of its two ends along their last axis, without a tensor of edges x features.

    Args:
        source: floating point, of shape [num_sources, ..., C], such as the keys of attention heads.
        target: of the same dtype, and of shape [num_targets, ..., C], such as their queries.

    Returns:
        A tensor of shape [E, ...], in the order of the edges.
    """
    check_rows("edge_dot: source", source, graph.num_sources, "sources")
    check_rows("edge_dot: target", target, graph.num_targets, "targets")
    if source.dim() < 2 or source.shape[1:] != target.shape[1:]:
        raise RuntimeError(f"edge_dot: the shapes {list(source.shape)} and {list(target.shape)} need the same features")
    return operators.dot_neighbours(target, source, graph._edges, False)


def edge_softmax(graph: Graph, scores: Tensor) -> Tensor:
    """The softmax over the edges of each target.

    Args:
        scores: floating point, of shape [E, ...], in the order of the edges. The result has the same shape and order.
    """
    check_rows("edge_softmax: scores", scores, graph.num_edges, "edges")
    return operators.softmax_edges(scores, graph._edges, graph.num_targets)


def check_rows(name: str, x: Tensor, count: int, things: str) -> None:
    if x.dim() == 0 or x.size(0) != count:
        raise RuntimeError(f"{name} has the shape {list(x.shape)}, but the graph has {count} {things}")


def at_sources(graph: Graph, x: Tensor) -> Tensor:
    return operators.take_at(x, operators.ends_like(graph._edges[0], x), 0, False)


def at_targets(graph: Graph, x: Tensor) -> Tensor:
    return operators.take_at(x, operators.ends_like(graph._edges[1], x), 0, False)


def edges_as_sources(graph: Graph) -> Graph:
    """The graph in which each edge has a source of its own, for features that belong to the edges."""
    own = torch.arange(graph.num_edges, device="cpu")
    return Graph(torch.stack([own, graph._edges[1].long()]), (graph.num_edges, graph.num_targets))

"""What the `message` and `edge_update` of each PyTorch Geometric layer come to, in tk's operators.

A recipe returns the result of the whole call. If it cannot, it returns the reason, before it has changed anything.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch_geometric.nn import MessagePassing

from . import _operators as operators
from ._cache import Keeper
from ._graph import Graph, aggregate, at_sources, at_targets, edge_dot, edge_softmax, edges_as_sources
from ._stock import REDUCTIONS

FLOATS = (torch.float32, torch.float64, torch.bfloat16, torch.float16)

Argument = Any  # whatever the layer's `forward` has passed


def is_plain(tensor: object, dtypes: tuple[torch.dtype, ...] = FLOATS) -> bool:
    return (
        isinstance(tensor, Tensor)
        and type(tensor) in (Tensor, nn.Parameter)
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and tensor.dtype in dtypes
    )


@dataclass
class Call:
    """One call of `propagate` or `edge_updater`, but for its features."""

    layer: MessagePassing
    edge_index: Tensor
    size: Argument
    keeper: Keeper
    room: int

    def node_counts(self, x: Argument, x_target: Argument, rank: int) -> tuple[int, int] | str:
        """The numbers of sources and targets, if `x` has rows of that rank, and all that state the numbers agree."""
        layer = self.layer
        if not is_plain(x):
            return "tensor type"
        if x.dim() != rank or layer.node_dim not in (0, -rank):
            return "shape"
        if layer.flow != "source_to_target" and (self.size is not None or not (x_target is None or x_target is x)):
            return "shape"
        sources, targets = (None, None) if self.size is None else self.size
        if isinstance(x_target, Tensor):
            if targets is not None and targets != x_target.size(layer.node_dim):
                return "shape"
            targets = x_target.size(layer.node_dim)
        if sources is not None and sources != x.size(0):
            return "shape"
        return x.size(0), x.size(0) if targets is None else targets

    def graph(self, sizes: tuple[int, int]) -> Graph:
        oriented = self.edge_index if self.layer.flow == "source_to_target" else self.edge_index.flip(0)
        return self.keeper.graph(oriented, sizes, self.room)


def combine(call: Call, x: Argument, weight: Argument = None, rank: int = 2) -> Tensor | str:
    """The message is the source's row, times the edge's weight if there is one."""
    x, x_target = x if isinstance(x, tuple | list) and len(x) == 2 else (x, None)
    sizes, reduce = call.node_counts(x, x_target, rank), REDUCTIONS[type(call.layer.aggr_module)]
    if isinstance(sizes, str):
        return sizes
    if weight is not None:
        if not is_plain(weight):
            return "tensor type"
        if reduce in ("max", "min"):
            return "aggregation"
        if rank == 2 and weight.dim() == 2:
            weight = weight.squeeze(1)
        if weight.shape != (call.edge_index.size(1), *x.shape[1:-1]):
            return "shape"
        if weight.dtype != x.dtype:  # as under autocast
            dtype = torch.promote_types(x.dtype, weight.dtype)
            x, weight = x.to(dtype), weight.to(dtype)
    graph = call.graph(sizes)
    if reduce in ("max", "min"):
        return operators.best_shared(x, graph._edges, sizes[1], reduce == "max")
    return operators.add_neighbours(x, weight, graph._edges, False, sizes[1], reduce == "mean")


def weigh(call: Call, x: Argument, weight: Argument, rank: int = 2) -> Tensor | str:
    """The same for a layer that raises an error without weights."""
    return "arguments" if weight is None else combine(call, x, weight, rank)


def dot_attention(call: Call, query: Argument, key: Argument, value: Argument, edge_attr: Argument) -> Tensor | str:
    layer, reduce = call.layer, REDUCTIONS[type(call.layer.aggr_module)]
    if reduce in ("max", "min"):
        return "aggregation"
    if call.size is not None or (edge_attr is None) != (layer.lin_edge is None):
        return "arguments"
    if not (is_plain(key) and all(is_plain(each, (key.dtype,)) for each in (query, value))):
        return "tensor type"
    heads = layer.heads, layer.out_channels
    if layer.node_dim != 0 or value.shape != key.shape or key.shape[1:] != heads or query.shape[1:] != heads:
        return "shape"
    if edge_attr is not None and not is_plain(edge_attr):
        return "tensor type"
    if edge_attr is not None and edge_attr.shape[:-1] != (call.edge_index.size(1),):
        return "shape"

    # An edge's features add to its key and to its value, so they are a second term in the scores and in the result.
    graph = call.graph((key.size(0), query.size(0)))
    scores = edge_dot(graph, key, query)
    if edge_attr is not None:
        by_edge, features = edges_as_sources(graph), layer.lin_edge(edge_attr).unflatten(1, heads).to(key.dtype)
        scores = scores + edge_dot(by_edge, features, query)
    layer._alpha = shares = edge_softmax(graph, scores / math.sqrt(layer.out_channels))  # `forward` may return them
    shares = nn.functional.dropout(shares, layer.dropout, layer.training)
    out = aggregate(graph, value, reduce, shares)
    return out if edge_attr is None else out + aggregate(by_edge, features, reduce, shares)


def add_ends(call: Call, ends: Argument, rank: int) -> tuple[Graph, Tensor] | str:
    """For each edge, the sum of what its source and its target hold. The targets may hold None."""
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        return "arguments"
    source, target = ends
    sizes = call.node_counts(source, target, rank)
    if isinstance(sizes, str):
        return sizes
    if target is not None and not is_plain(target):
        return "tensor type"
    graph = call.graph(sizes)
    return graph, at_sources(graph, source) if target is None else at_sources(graph, source) + at_targets(graph, target)


def edge_heads(layer: MessagePassing, edge_attr: Tensor) -> Tensor:
    rows = edge_attr.unsqueeze(1) if edge_attr.dim() == 1 else edge_attr
    return layer.lin_edge(rows).view(-1, layer.heads, layer.out_channels)


def attend(layer: MessagePassing, graph: Graph, scores: Tensor) -> Tensor:
    return nn.functional.dropout(edge_softmax(graph, scores), layer.dropout, layer.training)


def gat_attention(call: Call, alpha: Argument, edge_attr: Argument) -> Tensor | str:
    ends = add_ends(call, alpha, rank=2)
    if isinstance(ends, str):
        return ends
    layer, (graph, scores) = call.layer, ends
    if edge_attr is not None and layer.lin_edge is not None and graph.num_edges > 0:
        scores = scores + (edge_heads(layer, edge_attr) * layer.att_edge).sum(-1)
    return attend(layer, graph, nn.functional.leaky_relu(scores, layer.negative_slope))


def gat_v2_attention(call: Call, x: Argument, edge_attr: Argument) -> Tensor | str:
    layer = call.layer
    ends = "arguments" if edge_attr is not None and layer.lin_edge is None else add_ends(call, x, rank=3)
    if isinstance(ends, str):
        return ends
    graph, hidden = ends
    if edge_attr is not None:
        hidden = hidden + edge_heads(layer, edge_attr)
    return attend(layer, graph, (nn.functional.leaky_relu(hidden, layer.negative_slope) * layer.att).sum(-1))


@dataclass(frozen=True)
class Recipe:
    compute: Callable[..., Tensor | str]
    arguments: tuple[str, ...]  # the keywords that the layer passes, in the order in which `compute` takes them
    graphs: int = 1  # how many graphs one `forward` uses


def recipes(method: str, layers: str, recipe: Recipe) -> dict[str, Recipe]:
    return {f"{layer}.{method}": recipe for layer in layers.split()}


WEIGHTED = ("x", "edge_weight")

# By the qualified name of the stock method. To add a layer, read its `message`, and name it here.
RECIPES = {
    **recipes("message", "MessagePassing GINConv MFConv SAGEConv", Recipe(combine, ("x",))),
    **recipes("message", "SignedConv", Recipe(combine, ("x",), graphs=2)),
    **recipes("message", "APPNP GCNConv GCN2Conv GatedGraphConv GraphConv LGConv", Recipe(combine, WEIGHTED)),
    **recipes("message", "MixHopConv SimpleConv TAGConv WLConvContinuous", Recipe(combine, WEIGHTED)),
    **recipes("message", "ClusterGCNConv PDNConv SGConv SSGConv", Recipe(weigh, WEIGHTED)),
    **recipes("message", "ChebConv", Recipe(weigh, ("x", "norm"))),
    **recipes("message", "GATConv GATv2Conv", Recipe(partial(weigh, rank=3), ("x", "alpha"))),
    **recipes("message", "TransformerConv", Recipe(dot_attention, ("query", "key", "value", "edge_attr"))),
    **recipes("edge_update", "GATConv", Recipe(gat_attention, ("alpha", "edge_attr"))),
    **recipes("edge_update", "GATv2Conv", Recipe(gat_v2_attention, ("x", "edge_attr"))),
}

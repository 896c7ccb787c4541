"""Stands in for `propagate` in PyTorch Geometric's layers. Their `forward` stays their own."""

import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch
import torch_geometric.nn as gnn
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch_geometric.nn import MessagePassing

from ._graph import Graph, Reduce, aggregate
from ._library import layer_outcomes

# The `message` functions that return the source's row, times the argument named here if that is given.
MESSAGES: dict[Callable[..., Tensor], str | None] = {
    **{layer.message: None for layer in (MessagePassing, gnn.GINConv, gnn.SAGEConv)},
    **{layer.message: "edge_weight" for layer in (gnn.APPNP, gnn.GCNConv, gnn.GCN2Conv, gnn.GraphConv)},
    **{layer.message: "edge_weight" for layer in (gnn.LGConv, gnn.SGConv, gnn.SSGConv, gnn.TAGConv)},
    **{layer.message: "alpha" for layer in (gnn.GATConv, gnn.GATv2Conv)},
    gnn.ChebConv.message: "norm",
}
REDUCTIONS: dict[type, Reduce] = {
    gnn.SumAggregation: "sum",
    gnn.MeanAggregation: "mean",
    gnn.MaxAggregation: "max",
    gnn.MinAggregation: "min",
}
FLOATS = (torch.float32, torch.float64, torch.bfloat16, torch.float16)
INTEGERS = (torch.int64, torch.int32)


class GraphCache:
    """Finds the graph of an `edge_index` among those that some layer still holds.

    It compares the edges themselves. A tensor's identity and version would not do: a write through NumPy or `.data`
    leaves both as they were, and layers that add self-loops make a new tensor of the same edges at every call.
    """

    def __init__(self) -> None:
        self.graphs: weakref.WeakSet[Graph] = weakref.WeakSet()
        self.lock = threading.Lock()

    def find(self, edge_index: Tensor, sizes: tuple[int, int], likely: Graph | None) -> Graph:
        def fits(graph: Graph) -> bool:
            return (graph.num_sources, graph.num_targets) == sizes and torch.equal(graph._edges, edge_index)

        if likely is not None and fits(likely):
            return likely
        with self.lock:
            others = [graph for graph in self.graphs if graph is not likely]
        graph = next(filter(fits, others), None) or Graph(edge_index, sizes)
        with self.lock:
            self.graphs.add(graph)
        return graph


cache = GraphCache()


def has_hooks(layer: MessagePassing) -> bool:
    """Whether a hook watches a step that tk leaves out. Hooks on the layer as a whole still run."""
    aggregation, every_module = layer.aggr_module, nn.modules.module
    return bool(
        layer._propagate_forward_pre_hooks
        or layer._propagate_forward_hooks
        or layer._message_forward_pre_hooks
        or layer._message_forward_hooks
        or layer._aggregate_forward_pre_hooks
        or layer._aggregate_forward_hooks
        or aggregation._forward_pre_hooks
        or aggregation._forward_hooks
        or aggregation._backward_pre_hooks
        or aggregation._backward_hooks
        or every_module._has_any_global_hook()
    )


def function_of(layer: MessagePassing, method: str) -> Any:  # noqa: ANN401
    return vars(layer).get(method) or getattr(type(layer), method)


def fault_of_layer(layer: MessagePassing) -> str | None:
    if function_of(layer, "message") not in MESSAGES:
        return "its own message"
    for method in ("aggregate", "update"):
        if function_of(layer, method) is not getattr(MessagePassing, method):
            return f"its own {method}"
    if type(layer.aggr_module) not in REDUCTIONS:
        return "aggregation"
    if layer.explain:
        return "explain mode"
    if layer.decomposed_layers != 1:
        return "decomposed layers"
    return "hooks" if has_hooks(layer) else None


def is_plain(tensor: object, dtypes: tuple[torch.dtype, ...]) -> bool:
    return (
        isinstance(tensor, Tensor)
        and type(tensor) in (Tensor, nn.Parameter)
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and tensor.dtype in dtypes
    )


def is_transformed() -> bool:
    """tk's operators have no rules for torch.func or forward-mode gradients, and a trace would keep one graph."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0 or torch.jit.is_tracing()


def node_counts(layer: MessagePassing, x: Tensor, x_target: object, size: Any) -> tuple[int, int] | None:  # noqa: ANN401
    """The numbers of sources and targets, if all that state them agree."""
    sources, targets = (None, None) if size is None else size
    if layer.flow != "source_to_target" and (size is not None or not (x_target is None or x_target is x)):
        return None
    if isinstance(x_target, Tensor):
        if targets is not None and targets != x_target.size(layer.node_dim):
            return None
        targets = x_target.size(layer.node_dim)
    if sources is not None and sources != x.size(0):
        return None
    return x.size(0), x.size(0) if targets is None else targets


class Propagate:
    """A layer's `propagate`. It holds the graph of its last call, which is what keeps that graph in the cache."""

    def __init__(self, layer: MessagePassing) -> None:
        self.layer = layer
        self.graph: Graph | None = None

    def __getstate__(self) -> dict[str, object]:
        return {"layer": self.layer, "graph": None}

    def __call__(self, edge_index: Tensor, *args: object, **kwargs: object) -> Tensor:
        result = "arguments" if args else self.on_tk(edge_index, **kwargs)
        if not torch.compiler.is_compiling():
            layer_outcomes[result if isinstance(result, str) else "served"] += 1
        if isinstance(result, str):
            return type(self.layer).propagate(self.layer, edge_index, *args, **kwargs)
        return result

    def on_tk(self, edge_index: Tensor, x: Any = None, size: object = None, **others: Any) -> Tensor | str:  # noqa: ANN401
        """Returns the result, or else why the layer must run as before. That also raises its errors for bad shapes."""
        layer = self.layer
        if fault := fault_of_layer(layer):
            return fault
        if is_transformed():
            return "transform"
        if not is_plain(edge_index, INTEGERS) or edge_index.dim() != 2 or edge_index.size(0) != 2:
            return "adjacency"

        reduce, weight_name = REDUCTIONS[type(layer.aggr_module)], MESSAGES[type(layer).message]
        if list(others) != ([weight_name] if weight_name else []):
            return "arguments"
        weight = others[weight_name] if weight_name else None
        x, x_target = x if isinstance(x, tuple | list) and len(x) == 2 else (x, None)
        if not is_plain(x, FLOATS) or not (weight is None or is_plain(weight, FLOATS)):
            return "tensor type"
        if x.dim() != (3 if weight_name == "alpha" else 2) or layer.node_dim not in (0, -x.dim()):
            return "shape"
        sizes = node_counts(layer, x, x_target, size)
        if sizes is None:
            return "shape"

        if weight is not None:
            if reduce in ("max", "min"):
                return "aggregation"
            if x.dim() == 2 and weight.dim() == 2:
                weight = weight.squeeze(1)
            if weight.shape != (edge_index.size(1), *x.shape[1:-1]):
                return "shape"
            if weight.dtype != x.dtype:  # as under autocast
                dtype = torch.promote_types(x.dtype, weight.dtype)
                x, weight = x.to(dtype), weight.to(dtype)
        oriented = edge_index if layer.flow == "source_to_target" else edge_index.flip(0)
        return aggregate(self.graph_of(oriented, sizes), x, reduce, weight)

    def graph_of(self, edge_index: Tensor, sizes: tuple[int, int]) -> Graph:
        if torch.compiler.is_compiling():  # Compiled code cannot look into the cache.
            return Graph(edge_index, sizes)
        self.graph = graph = cache.find(edge_index, sizes, self.graph)
        return graph


def is_stock_propagate(layer: MessagePassing, function: Any) -> bool:  # noqa: ANN401
    """PyTorch Geometric generates one for each class, in a module that it names after the class."""
    generated = [f"{each.__module__}_{each.__name__}_propagate" for each in type(layer).__mro__]
    function = getattr(function, "__func__", function)
    return function is MessagePassing.propagate or getattr(function, "__module__", None) in generated


def take(layer: MessagePassing) -> str | None:
    """Puts the layer on tk, or returns why not."""
    if isinstance(layer.propagate, Propagate):
        return fault_of_layer(layer)
    if fault := fault_of_layer(layer):
        return fault
    if not (is_stock_propagate(layer, layer.propagate) and is_stock_propagate(layer, type(layer).propagate)):
        return "its own propagate"
    layer.propagate = Propagate(layer)
    return None

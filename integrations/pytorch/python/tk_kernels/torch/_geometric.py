"""Stands in for `propagate` in PyTorch Geometric's layers. Their `forward` stays their own.

Pickles name `Propagate`, `ReduceLayer` and `remake` by this module.
"""

import sys
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import forward_ad
from torch_geometric.nn import MessagePassing

from . import _cache, _operators
from ._graph import Graph, aggregate
from ._library import layer_outcomes, ops
from ._stock import MESSAGES, REDUCTIONS, fault_of_layer, is_stock_propagate, stock_name

FLOATS = (torch.float32, torch.float64, torch.bfloat16, torch.float16)
INTEGERS = (torch.int64, torch.int32)


def is_plain(tensor: object, dtypes: tuple[torch.dtype, ...]) -> bool:
    return (
        isinstance(tensor, Tensor)
        and type(tensor) in (Tensor, nn.Parameter)
        and tensor.is_cpu
        and tensor.layout == torch.strided
        and tensor.dtype in dtypes
    )


def is_transformed() -> bool:
    """`vmap` would run tk's operators sample by sample, and a trace would keep one graph's sizes."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0 or torch.jit.is_tracing()


def flushes_denormals() -> bool:
    """Python's own arithmetic follows `torch.set_flush_denormal`."""
    return sys.float_info.min / 2 == 0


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


class Method:
    """A method of one layer, in that layer's `__dict__`. It holds the layer weakly, or the two would form a cycle."""

    def __init__(self, layer: MessagePassing) -> None:
        self.reference = weakref.ref(layer)

    @property
    def layer(self) -> MessagePassing:
        layer = self.reference()
        if layer is None:
            raise ReferenceError("the accelerated layer of this method no longer exists")
        return layer

    def __getstate__(self) -> dict[str, MessagePassing]:
        return {"layer": self.layer}

    def __setstate__(self, state: dict[str, MessagePassing]) -> None:
        type(self).__init__(self, state["layer"])


class Propagate(Method):
    """A layer's `propagate`. It holds the graph of its last call, which is what keeps that graph in the cache.

    Making one prepares the layer and the process for it. The layer's state may be still to come, as in a pickle.
    """

    def __init__(self, layer: MessagePassing) -> None:
        super().__init__(layer)
        self.graph: Graph | None = None
        # While it unpickles a layer, PyTorch Geometric reads here whether the class has its generated code yet.
        self.__module__ = type(layer).propagate.__module__
        vars(layer)["__reduce_ex__"] = ReduceLayer(layer)
        # With int32 edges, the stock `propagate` raises an error. Without that stop, the gradient of any other scatter
        # in the model, such as the one in GAT's softmax, would come from a `gather` that PyTorch gets wrong.
        ops.mend_gather()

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
        if flushes_denormals():
            return "rounding"
        if not is_plain(edge_index, INTEGERS) or edge_index.dim() != 2 or edge_index.size(0) != 2:
            return "adjacency"

        reduce, weight_name = REDUCTIONS[type(layer.aggr_module)], MESSAGES[stock_name(layer, "message")]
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
        graph = self.graph_of(oriented, sizes)
        if reduce in ("max", "min"):
            return _operators.best_shared(x, graph._edges, graph.num_targets, reduce == "max")
        return aggregate(graph, x, reduce, weight)

    def graph_of(self, edge_index: Tensor, sizes: tuple[int, int]) -> Graph:
        if not _cache.is_usable():
            return Graph(edge_index, sizes)
        self.graph = graph = _cache.find(edge_index, sizes, self.graph)
        return graph


class ReduceLayer(Method):
    """A layer's `__reduce_ex__`. It gives a copy methods of its own, where `copy.copy` would share the original's."""

    def __call__(self, protocol: int) -> tuple[object, ...]:
        layer = self.layer
        layer_class: Any = type(layer)
        make, arguments, *rest = layer_class.__reduce_ex__(layer, protocol)
        if rest and isinstance(rest[0], dict):  # the state
            rest[0] = {name: value for name, value in rest[0].items() if not isinstance(value, Method)}
        if isinstance(layer.propagate, Propagate):
            make, arguments = remake, (make, *arguments)
        return make, arguments, *rest


def remake(make: Callable[..., MessagePassing], *arguments: object) -> MessagePassing:
    layer = make(*arguments)
    vars(layer)["propagate"] = Propagate(layer)
    return layer


def take(layer: MessagePassing) -> str | None:
    """Puts the layer on tk, or returns why not."""
    if fault := fault_of_layer(layer):
        return fault
    current = layer.propagate
    if not (isinstance(current, Propagate) or is_stock_propagate(layer, getattr(current, "__func__", None))):
        return "its own propagate"
    if not (isinstance(current, Propagate) and current.reference() is layer):
        layer.propagate = Propagate(layer)
    return None


def release(layer: MessagePassing) -> bool:
    """Takes all of tk off the layer, and returns whether it was on tk."""
    was_taken = isinstance(layer.propagate, Propagate)
    for name in [name for name, value in vars(layer).items() if isinstance(value, Method)]:
        del vars(layer)[name]
    return was_taken

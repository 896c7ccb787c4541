"""Tells what a PyTorch Geometric layer computes, provided that it runs that library's own code.

A method is known by where its code was written. Its name, its class and what that class held earlier would not do,
since a patch can be made before tk is imported, and `functools.wraps` copies names.
"""

from types import FunctionType

import torch_geometric.nn as gnn
from torch import nn
from torch_geometric.nn import MessagePassing

from ._graph import Reduce

REDUCTIONS: dict[type, Reduce] = {
    gnn.SumAggregation: "sum",
    gnn.MeanAggregation: "mean",
    gnn.MaxAggregation: "max",
    gnn.MinAggregation: "min",
}
# The methods that `propagate` passes the features through, besides `message`.
STEPS = ("aggregate", "update", "_collect", "_lift", "_index_select")


def origin(function: object) -> tuple[str, str]:
    """The module and the qualified name under which a function was defined."""
    if not isinstance(function, FunctionType):
        return "", ""
    return function.__globals__.get("__name__", ""), function.__code__.co_qualname


def stock_name(owner: nn.Module, method: str) -> str:
    """The qualified name of the code that the method runs, or "" if that is not PyTorch Geometric's."""
    module, name = origin(getattr(type(owner), method, None))
    return name if module.startswith("torch_geometric.") and method not in vars(owner) else ""


def is_stock_driver(layer: MessagePassing, method: str, function: object) -> bool:
    """Whether `function` is the stock `propagate` or `edge_updater`.

    PyTorch Geometric generates those for each class, in a module that it names after the class.
    """
    module, name = origin(function)
    if name == f"MessagePassing.{method}":
        return module == MessagePassing.__module__
    return any(module == f"{each.__module__}_{each.__name__}_{method}" for each in type(layer).__mro__)


def is_stock_aggregation(aggregation: nn.Module) -> bool:
    return (
        type(aggregation) in REDUCTIONS
        and stock_name(aggregation, "forward") == f"{type(aggregation).__name__}.forward"
        and stock_name(aggregation, "reduce") == "Aggregation.reduce"
        and stock_name(aggregation, "__call__") != ""
    )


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


def fault_of_layer(layer: MessagePassing) -> str | None:
    """Why the layer's `propagate` may do more than combine the results of its `message`, if it may."""
    for method in STEPS:
        if stock_name(layer, method) != f"MessagePassing.{method}":
            return f"its own {method}"
    if not is_stock_driver(layer, "propagate", type(layer).propagate):
        return "its own propagate"
    if not is_stock_aggregation(layer.aggr_module):
        return "aggregation"
    if layer.explain:
        return "explain mode"
    if layer.decomposed_layers != 1:
        return "decomposed layers"
    return "hooks" if has_hooks(layer) else None


def fault_of_edge_updater(layer: MessagePassing) -> str | None:
    """Why the layer's `edge_updater` may do more than call its `edge_update`, if it may."""
    if not is_stock_driver(layer, "edge_updater", type(layer).edge_updater):
        return "its own edge_updater"
    return (
        "hooks" if layer._edge_update_forward_pre_hooks or layer._edge_update_forward_hooks else fault_of_layer(layer)
    )

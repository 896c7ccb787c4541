"""Stands in for `propagate` and `edge_updater` in PyTorch Geometric's layers. Their `forward` stays their own.

Pickles name `Propagate`, `ReduceLayer` and `remake` by this module.
"""

import sys
import weakref
from collections.abc import Callable
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch_geometric.nn import MessagePassing

from ._cache import Keeper
from ._layers import RECIPES, Call, is_plain
from ._library import layer_outcomes, ops
from ._stock import fault_of_edge_updater, fault_of_layer, is_stock_driver, stock_name

INTEGERS = (torch.int64, torch.int32)


def flushes_denormals() -> bool:
    """Python's own arithmetic follows `torch.set_flush_denormal`."""
    return sys.float_info.min / 2 == 0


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


class StandIn(Method):
    """Takes the place of a method that lifts features to the edges and calls the layer's `step` on them.

    It holds the graphs of its last calls, which is what keeps those in the cache.
    """

    name: ClassVar[str]
    step: ClassVar[str]
    fault_of: ClassVar[Callable[[MessagePassing], str | None]]

    def __init__(self, layer: MessagePassing) -> None:
        super().__init__(layer)
        self.keeper = Keeper()
        # While it unpickles a layer, PyTorch Geometric reads here whether the class has its generated code yet.
        self.__module__ = getattr(type(layer), self.name).__module__

    def __call__(self, edge_index: Tensor, *args: object, **kwargs: object) -> Tensor:
        layer = self.layer
        result = "arguments" if args else self.on_tk(layer, edge_index, **kwargs)
        if not torch.compiler.is_compiling():
            layer_outcomes[self.name][result if isinstance(result, str) else "served"] += 1
        if isinstance(result, str):
            return getattr(type(layer), self.name)(layer, edge_index, *args, **kwargs)
        return result

    def on_tk(self, layer: MessagePassing, /, edge_index: Tensor, size: object = None, **given: object) -> Tensor | str:
        """Returns the result, or else why the layer must run as before. That also raises its errors for bad shapes."""
        recipe = RECIPES.get(stock_name(layer, self.step))
        if recipe is None:
            return f"its own {self.step}"
        if fault := type(self).fault_of(layer):
            return fault
        if torch.jit.is_tracing():  # which would keep one graph's sizes
            return "transform"
        if flushes_denormals():
            return "rounding"
        if not is_plain(edge_index, INTEGERS) or edge_index.dim() != 2 or edge_index.size(0) != 2:
            return "adjacency"
        if sorted(given) != sorted(recipe.arguments):
            return "arguments"
        # With one keeper for the whole layer, compiled code looks its graph up once.
        keeper = layer.propagate.keeper if isinstance(layer.propagate, Propagate) else self.keeper
        call = Call(layer, edge_index, size, keeper, recipe.graphs)
        return recipe.compute(call, *[given[name] for name in recipe.arguments])


class EdgeUpdater(StandIn):
    name, step, fault_of = "edge_updater", "edge_update", fault_of_edge_updater


class Propagate(StandIn):
    """Making one prepares the layer and the process for it. The layer's state may be still to come, as in a pickle."""

    name, step, fault_of = "propagate", "message", fault_of_layer

    def __init__(self, layer: MessagePassing) -> None:
        super().__init__(layer)
        own = vars(layer)
        own["__reduce_ex__"] = ReduceLayer(layer)
        attends = any(f"{each.__name__}.edge_update" in RECIPES for each in type(layer).__mro__)
        if attends and ("edge_updater" not in own or isinstance(own["edge_updater"], Method)):
            own["edge_updater"] = EdgeUpdater(layer)
        # With int32 edges, the stock `propagate` raises an error. Without that stop, the gradient of any other scatter
        # in the model would come from a `gather` that PyTorch gets wrong.
        ops.mend_gather()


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
    if stock_name(layer, "message") not in RECIPES:
        return "its own message"
    if fault := fault_of_layer(layer):
        return fault
    current = layer.propagate
    if not (isinstance(current, Propagate) or is_stock_driver(layer, "propagate", getattr(current, "__func__", None))):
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

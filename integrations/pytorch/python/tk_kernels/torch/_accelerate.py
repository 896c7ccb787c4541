"""The way into _geometric.py, which cannot be imported without PyTorch Geometric."""

import sys
from dataclasses import dataclass, field

from torch import nn


@dataclass
class Acceleration:
    """A model's message-passing layers, by their names in `named_modules`: those on tk, and why the others are not."""

    taken: list[str] = field(default_factory=list)
    left: dict[str, str] = field(default_factory=dict)


def accelerate(model: nn.Module) -> Acceleration:
    """Makes the PyTorch Geometric layers of `model` use `aggregate`, in place. `model` may be a layer itself.

    A layer that is not known to give the same result is left alone. One that is taken checks again at every call, and
    runs as before where it has to; `report` counts those calls. Parameters and `state_dict` do not change.
    """
    acceleration = Acceleration()
    if not sys.modules.get("torch_geometric"):  # so the model has none of its layers
        return acceleration

    from . import _geometric

    for name, layer in model.named_modules():
        if isinstance(layer, _geometric.MessagePassing):
            if reason := _geometric.take(layer):
                acceleration.left[name] = reason
            else:
                acceleration.taken.append(name)
    return acceleration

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
    """Makes the PyTorch Geometric layers of `model` use tk's graph operators, in place. `model` may be a layer itself.

    A layer that is not known to give the same result is left alone. One that is taken checks again at every call, and
    runs as before where it has to; `report` counts those calls. Parameters and `state_dict` do not change.
    """
    acceleration = Acceleration()
    for name, layer in layers_of(model):
        from ._geometric import take

        if reason := take(layer):
            acceleration.left[name] = reason
        else:
            acceleration.taken.append(name)
    return acceleration


def restore(model: nn.Module) -> list[str]:
    """Undoes `accelerate`, in place, and returns the names of the layers that were on tk.

    They let go of their graphs, and a pickle of them no longer needs this package.
    """
    restored = []
    for name, layer in layers_of(model):
        from ._geometric import release

        if release(layer):
            restored.append(name)
    return restored


def layers_of(model: nn.Module) -> list[tuple[str, nn.Module]]:
    """The message-passing layers, of which there are none unless the program has imported PyTorch Geometric."""
    geometric = sys.modules.get("torch_geometric.nn")
    return [each for each in model.named_modules() if geometric and isinstance(each[1], geometric.MessagePassing)]

"""Gives an operator its rule for `torch.vmap`."""

from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.utils._pytree import tree_map

GRAPHS = ("edges", "edge_index")


def register_batching(operator: OpOverload, axis: int) -> None:
    """The operator treats the batch as one more axis of its tensors, at `axis`, and so takes all of it in one call.

    A graph has no such axis, so a batch of graphs goes sample by sample. An argument `dim` keeps naming its axis.
    """
    names = [each.name for each in operator._schema.arguments]

    def rule(info: Any, batch_axes: tuple[int | None, ...], *arguments: Any) -> tuple[object, int]:  # noqa: ANN401
        given = list(zip(names, arguments, batch_axes, strict=True))
        if any(name in GRAPHS and at is not None for name, _, at in given):
            samples = [
                operator(*[each if at is None else each.select(at, i) for _, each, at in given])
                for i in range(info.batch_size)
            ]
            return tree_map(lambda *parts: torch.stack(parts), *samples), 0

        def batched(name: str, argument: Any, at: int | None) -> object:  # noqa: ANN401
            if name == "dim":
                return argument + (argument >= axis)
            if name in GRAPHS or not isinstance(argument, Tensor):
                return argument
            if at is None:
                argument, at = argument.expand(info.batch_size, *argument.shape), 0
            return argument.movedim(at, axis)

        return operator(*[batched(*each) for each in given]), axis

    torch.library.register_vmap(operator, rule)

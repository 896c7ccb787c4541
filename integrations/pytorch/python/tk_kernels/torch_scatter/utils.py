"""The one helper that programs import from torch_scatter."""

from torch import Tensor

from tk_kernels.torch_scatter._groups import aligned


def broadcast(src: Tensor, other: Tensor, dim: int) -> Tensor:
    """`src` at the shape of `other`. If it has one axis, that lies along `dim`; otherwise its axes are the first."""
    return aligned(src, other, dim).expand_as(other)

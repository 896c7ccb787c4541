"""The reductions that the scatters and the segments share."""

from dataclasses import dataclass
from typing import Literal, Self

import torch
from torch import Tensor

from tk_kernels.torch import _operators as operators


def aligned(index: Tensor, src: Tensor, dim: int) -> Tensor:
    """`index` with axes of extent 1 around it, up to the rank of `src`."""
    before = dim % max(src.dim(), 1) if index.dim() == 1 else 0
    return index.view([1] * before + list(index.shape) + [1] * (src.dim() - index.dim() - before))


def widened(src: Tensor) -> Tensor:
    """A sum that is then divided or has its logarithm taken must not be rounded or wrapped first."""
    return src.to(torch.promote_types(src.dtype, torch.float32 if src.is_floating_point() else torch.int64))


def check_out(out: Tensor, shape: list[int], dtype: torch.dtype) -> None:
    if list(out.shape) != shape or out.dtype != dtype:
        raise RuntimeError(f"expected out to be {dtype} of shape {shape}, and got {out.dtype} of {list(out.shape)}")


def stored(result: Tensor, out: Tensor | None) -> Tensor:
    if out is None:
        return result
    check_out(out, list(result.shape), result.dtype)
    return out.copy_(result)


@dataclass
class Groups:
    """The slices along `dim` of a tensor, in `size` groups."""

    index: Tensor  # of that tensor's rank; off `dim` it may have an extent of 1
    dim: int
    size: int
    skips: bool = False  # whether -1 stands for a slice that is in no group

    @classmethod
    def of(cls, src: Tensor, index: Tensor, dim: int, out: Tensor | None, dim_size: int | None) -> Self:
        length = src.size(dim)
        index = aligned(index, src, dim)
        index.expand_as(src)  # for its error
        if out is not None:
            dim_size = out.size(dim)
        elif dim_size is None:
            dim_size = max(int(index.max()) + 1, 0) if index.numel() > 0 else 0
        return cls(index.expand(operators.resized(index, dim, length)), dim, dim_size)

    def shape(self, src: Tensor) -> list[int]:
        return operators.resized(src, self.dim, self.size)

    def spread(self, by_group: Tensor) -> Tensor:
        """Gives each slice its group's."""
        return operators.take_at(by_group, self.index, self.dim, self.skips)

    def counts(self) -> Tensor:
        return self.sum(self.index.new_ones((), dtype=torch.int64).expand_as(self.index))

    def sum(self, src: Tensor) -> Tensor:
        return operators.add_at(src, self.index, self.dim, self.size, self.skips)

    def mean(self, src: Tensor, rounding: Literal["floor", "trunc"], start: Tensor | None = None) -> Tensor:
        """`start` is added to the sums, and is not counted. `rounding` is for integers."""
        sums = self.sum(widened(src))
        if start is not None:
            check_out(start, self.shape(src), src.dtype)
            sums = sums + start
        exact = src.is_floating_point() or src.is_complex()
        return sums.div(self.counts().clamp(min=1), rounding_mode=None if exact else rounding).to(src.dtype)

    def best(self, src: Tensor, largest: bool, start: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The maxima or minima, and their positions. Where nothing beats `start`, that is the length of the axis.

        By default `start` is the worst finite value.
        """
        if start is None:
            limits = torch.finfo(src.dtype) if src.is_floating_point() else torch.iinfo(src.dtype)
            start = src.new_full((), limits.min if largest else limits.max).expand(self.shape(src))
        check_out(start, self.shape(src), src.dtype)
        return operators.best_at(start, src, self.index, self.dim, largest, self.skips)

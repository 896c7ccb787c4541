"""Reductions by a sorted index, along the last of its axes. tk notices the order by itself, so these are scatters."""

from torch import Tensor

from tk_kernels.torch_scatter._groups import Groups, aligned, stored
from tk_kernels.torch_scatter._scatter import Reduction, by_name, scatter_max, scatter_min, scatter_sum


def segment_sum_coo(src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None) -> Tensor:
    """The sum of each segment."""
    return scatter_sum(src, index, index.dim() - 1, out, dim_size)


segment_add_coo = segment_sum_coo


def segment_mean_coo(src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None) -> Tensor:
    """The mean of each segment, which is 0 for an empty one. Integers round toward zero."""
    return stored(Groups.of(src, index, index.dim() - 1, out, dim_size).mean(src, "trunc", out), out)


def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The minimum of each segment and its position, as in `scatter_min`."""
    return scatter_min(src, index, index.dim() - 1, out, dim_size)


def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The maximum of each segment and its position, as in `scatter_max`."""
    return scatter_max(src, index, index.dim() - 1, out, dim_size)


def segment_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None, reduce: str = "sum"
) -> Tensor:
    """`scatter` along the axis `index.dim() - 1`. `reduce` is "sum", "add", "mean", "min" or "max"."""
    return by_name(SEGMENTS, reduce, src, index, out, dim_size)


SEGMENTS: dict[str, Reduction] = {
    "sum": segment_sum_coo,
    "add": segment_sum_coo,
    "mean": segment_mean_coo,
    "min": segment_min_coo,
    "max": segment_max_coo,
}


def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """The slices of `src` that `index` names, along the axis `index.dim() - 1`."""
    dim = index.dim() - 1
    return stored(Groups(aligned(index, src, dim), dim, src.size(dim)).spread(src), out)

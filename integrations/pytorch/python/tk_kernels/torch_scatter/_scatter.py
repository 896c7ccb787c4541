"""Reductions by an index in any order. What is in `out` takes part in them."""

from collections.abc import Callable, Mapping

from torch import Tensor
from torch.autograd import forward_ad

from tk_kernels.torch_scatter._groups import Groups, stored

Reduction = Callable[..., Tensor | tuple[Tensor, Tensor]]


def scatter_sum(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The sum of each group."""
    groups = Groups.of(src, index, dim, out, dim_size)
    return groups.sum(src) if out is None else out.scatter_add_(dim, full_index(groups, src), src)


scatter_add = scatter_sum


def scatter_mul(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The product of each group, which is 1 for an empty one."""
    if forward_ad._current_level >= 0:  # PyTorch would give the product a tangent of 0
        raise NotImplementedError("scatter_mul has no forward-mode derivative")
    groups = Groups.of(src, index, dim, out, dim_size)
    start = src.new_ones(groups.shape(src)) if out is None else out.clone()  # which the gradient reads
    return stored(start.scatter_reduce(dim, full_index(groups, src), src, "prod"), out)


def scatter_mean(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """The mean of each group, which is 0 for an empty one. Integers round down."""
    return stored(Groups.of(src, index, dim, out, dim_size).mean(src, "floor", out), out)


def scatter_min(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The minimum of each group and its first position. An empty group has 0, and the length of the axis."""
    return scatter_best(src, Groups.of(src, index, dim, out, dim_size), out, largest=False)


def scatter_max(
    src: Tensor, index: Tensor, dim: int = -1, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """The maximum of each group and its first position. An empty group has 0, and the length of the axis."""
    return scatter_best(src, Groups.of(src, index, dim, out, dim_size), out, largest=True)


def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduces the slices of `src` along `dim` that have the same index.

    Args:
        index: broadcast to `src`. If it has one axis, that lies along `dim`; otherwise its axes are the first.
        out: updated in place, and returned.
        dim_size: the number of groups, if there is no `out`. By default, the highest index plus 1.
        reduce: "sum", "add", "mul", "mean", "min" or "max".
    """
    return by_name(SCATTERS, reduce, src, index, dim, out, dim_size)


SCATTERS: dict[str, Reduction] = {
    "sum": scatter_sum,
    "add": scatter_sum,
    "mul": scatter_mul,
    "mean": scatter_mean,
    "min": scatter_min,
    "max": scatter_max,
}


def by_name(reductions: Mapping[str, Reduction], reduce: str, *arguments: object) -> Tensor:
    """Calls a reduction, and leaves out the positions of a minimum or maximum."""
    if reduce not in reductions:
        raise ValueError(f"reduce must be one of {', '.join(reductions)}, not {reduce!r}")
    result = reductions[reduce](*arguments)
    return result[0] if isinstance(result, tuple) else result


def scatter_best(src: Tensor, groups: Groups, out: Tensor | None, largest: bool) -> tuple[Tensor, Tensor]:
    best, positions = groups.best(src, largest, out)
    return best.masked_fill(positions == src.size(groups.dim), 0) if out is None else out.copy_(best), positions


def full_index(groups: Groups, src: Tensor) -> Tensor:
    """For PyTorch's own scatters, which misread or refuse a broadcast index that is not int64."""
    return (groups.index if groups.index.is_floating_point() else groups.index.long()).expand_as(src)

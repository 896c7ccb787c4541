"""The functions that are made of several scatters. They compute 16-bit floats in float32, and round once."""

import torch
from torch import Tensor

from tk_kernels.torch import _operators as operators
from tk_kernels.torch_scatter._groups import Groups, check_out, stored, widened


def scatter_softmax(src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None) -> Tensor:
    """The softmax within each group."""
    groups = Groups.of(src, index, dim, None, dim_size)
    if src.is_floating_point() and groups.index.numel() == src.size(dim) > 0:
        # One index serves all columns, so it can stand for the targets of a graph.
        edges = groups.index.reshape(1, -1).expand(2, -1)
        return operators.softmax_edges(src.movedim(dim, 0), edges, groups.size).movedim(0, dim).contiguous()
    powers = below_maxima("scatter_softmax", src, groups)[0].exp()
    return (powers / groups.spread(groups.sum(powers))).to(src.dtype)


def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of `scatter_softmax`. `eps` is added to each group's sum."""
    groups = Groups.of(src, index, dim, None, dim_size)
    gaps = below_maxima("scatter_log_softmax", src, groups)[0]
    return (gaps - groups.spread((groups.sum(gaps.exp()) + eps).log())).to(src.dtype)


def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """The logarithm of each group's sum of exponentials, or 0 for an empty one. A NaN counts as -inf.

    What is in `out` is one more term of its group.
    """
    groups = Groups.of(src, index, dim, out, dim_size)
    gaps, maxima = below_maxima("scatter_logsumexp", src, groups)
    powers = gaps.masked_fill(gaps.isnan(), -torch.inf).exp()
    result = (groups.sum(powers) + eps).log() + maxima
    if out is None:
        return result.to(src.dtype).nan_to_num(neginf=0)
    check_out(out, groups.shape(src), src.dtype)
    # A term of -inf beside another would have the gradient NaN.
    empty = result.isneginf()
    return out.copy_(out.where(empty, result.masked_fill(empty, 0).logaddexp(out.clone())))


def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each group. What is in `out` is added to the sums of squares."""
    groups = Groups.of(src, index, dim, out, dim_size)
    dtype = torch.result_type(src, 1.0)
    values = widened(src.to(dtype))
    squares = groups.sum((values - groups.spread(groups.mean(values, "floor"))).square())
    if out is not None:
        check_out(out, groups.shape(src), dtype)
        squares = squares + out
    variance = squares / (
        (groups.counts() - int(unbiased)).clamp(min=1).to(squares.dtype) + 1e-6
    )  # torch_scatter's eps
    # The root has no gradient at 0, as for a group of one. Like `torch.std`, this gives it 0.
    constant = variance == 0
    return stored(variance.masked_fill(constant, 1).sqrt().masked_fill(constant, 0).to(dtype), out)


def below_maxima(name: str, src: Tensor, groups: Groups) -> tuple[Tensor, Tensor]:
    """How far each element is below its group's maximum, and those maxima, which are constants to autograd."""
    if not src.is_floating_point():
        raise ValueError(f"{name} needs a floating-point tensor, and got {src.dtype}")
    values = widened(src)
    maxima = groups.best(values.detach(), True, values.new_full((), -torch.inf).expand(groups.shape(src)))[0]
    return values - groups.spread(maxima), maxima

"""Reductions of the slices between offsets, along the last axis of `indptr`. They overwrite `out`."""

from torch import Tensor

from tk_kernels.torch import _operators as operators
from tk_kernels.torch_scatter._groups import Groups, aligned, check_out, stored
from tk_kernels.torch_scatter._scatter import Reduction, by_name


def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The sum of each segment."""
    return stored(segments(src, indptr).sum(src), out)


segment_add_csr = segment_sum_csr


def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """The mean of each segment, which is 0 for an empty one. Integers round toward zero."""
    return stored(segments(src, indptr).mean(src, "trunc"), out)


def segment_min_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The minimum of each segment and its first position. An empty one has 0, and the length of the axis."""
    return segment_best(src, indptr, out, largest=False)


def segment_max_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """The maximum of each segment and its first position. An empty one has 0, and the length of the axis."""
    return segment_best(src, indptr, out, largest=True)


def segment_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum") -> Tensor:
    """Reduces the slices of `src` from `indptr[..., i]` to before `indptr[..., i + 1]`, along `indptr.dim() - 1`.

    `reduce` is "sum", "add", "mean", "min" or "max".
    """
    return by_name(SEGMENTS, reduce, src, indptr, out)


SEGMENTS: dict[str, Reduction] = {
    "sum": segment_sum_csr,
    "add": segment_sum_csr,
    "mean": segment_mean_csr,
    "min": segment_min_csr,
    "max": segment_max_csr,
}


def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeats slice i of `src` from `indptr[..., i]` to before `indptr[..., i + 1]`. The rest of `out` stays."""
    dim = indptr.dim() - 1
    last_offset = int(indptr.flatten()[-1]) if out is None and indptr.numel() > 0 else 0
    groups = segments(src, indptr, last_offset if out is None else out.size(dim))
    if src.size(dim) != groups.size:
        raise RuntimeError(f"gather_csr: src has {src.size(dim)} slices, but indptr has {groups.size} segments")
    result = groups.spread(src)
    if out is None:
        return result
    check_out(out, list(result.shape), src.dtype)
    return out.copy_(result.where(groups.index >= 0, out))


def segments(src: Tensor, indptr: Tensor, length: int | None = None) -> Groups:
    """The axis has `length` slices, which by default are those of `src`."""
    dim = indptr.dim() - 1
    index = operators.index_of_offsets(indptr, src.size(dim) if length is None else length)
    return Groups(aligned(index, src, dim), dim, max(indptr.size(dim) - 1, 0), skips=True)


def segment_best(src: Tensor, indptr: Tensor, out: Tensor | None, largest: bool) -> tuple[Tensor, Tensor]:
    groups = segments(src, indptr)
    best, positions = groups.best(src, largest)
    return stored(best.masked_fill(groups.counts() == 0, 0), out), positions

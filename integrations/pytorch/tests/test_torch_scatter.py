"""tk_kernels.torch_scatter, against a loop over the elements."""

import itertools
import math

import pytest
import tk_kernels.torch as tk
import tk_kernels.torch_scatter as ts
import torch
from tk_kernels.torch_scatter.utils import broadcast
from torch.autograd import gradcheck, gradgradcheck

GROUPS = 4
DTYPES = [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.int32, torch.int64]
# The shapes of src and of the index, and the axis.
LAYOUTS = [((6,), (6,), -1), ((6, 3), (6,), 0), ((2, 6, 3), (6,), -2), ((2, 6, 3), (2, 6), 1), ((2, 6), (1, 6), 1)]
COMBINE = {
    "sum": sum,
    "mul": math.prod,
    "mean": lambda group: sum(group) / max(len(group), 1),
    "min": lambda group: min(group, default=0),
    "max": lambda group: max(group, default=0),
}


@pytest.fixture(autouse=True)
def without_enable(fresh_start):
    tk.disable()


def sample(shape, index_shape, dtype=torch.float64):
    """Small whole numbers, which tie and add up exactly. Group 1 is empty."""
    return torch.randint(-2, 3, shape).to(dtype), torch.tensor([0, 2, 3])[torch.randint(3, index_shape)]


def by_loop(src, index, dim, reduce, whole=math.floor):
    """The result, and each group's first position that holds it."""
    lines, keys = (each.movedim(dim, -1) for each in (src, broadcast(index, src, dim)))
    values, positions = [], []
    for line, key in zip(*[each.reshape(-1, src.size(dim)).tolist() for each in (lines, keys)], strict=True):
        for group in range(GROUPS):
            members = [at for at, each in enumerate(key) if each == group]
            value = COMBINE[reduce]([line[at] for at in members])
            values.append(value if src.is_floating_point() else whole(value))
            positions.append(next((at for at in members if line[at] == value), len(line)))
    results = torch.tensor(values, dtype=src.dtype), torch.tensor(positions)
    return tuple(each.view(*lines.shape[:-1], GROUPS).movedim(-1, dim) for each in results)


def assert_gives(actual, expected):
    torch.testing.assert_close(actual, expected if isinstance(actual, tuple) else expected[0])


def permuted(tensor):
    return tensor.transpose(0, -1).contiguous().transpose(0, -1)


def offsets_of(index):
    return torch.searchsorted(index, torch.arange(GROUPS + 1).expand(*index.shape[:-1], -1).contiguous())


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("reduce", COMBINE)
def test_scatters(reduce, dtype):
    for shape, index_shape, dim in LAYOUTS:
        src, index = sample(shape, index_shape, dtype)
        expected = by_loop(src, index, dim, reduce)
        assert_gives(getattr(ts, f"scatter_{reduce}")(src, index, dim, dim_size=GROUPS), expected)
        out = ts.scatter(permuted(src), index.int(), dim, reduce=reduce)
        torch.testing.assert_close(out, expected[0].narrow(dim, 0, index.max() + 1))
        assert out.is_contiguous()


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_segments_and_gathers(reduce, dtype):
    for shape, index_shape, _ in LAYOUTS[:2] + LAYOUTS[3:]:
        src, index = sample(shape, index_shape, dtype)
        index, dim = index.sort().values, index.dim() - 1
        expected, offsets = by_loop(src, index, dim, reduce, math.trunc), offsets_of(index)
        assert_gives(getattr(ts, f"segment_{reduce}_coo")(src, index, dim_size=GROUPS), expected)
        assert_gives(getattr(ts, f"segment_{reduce}_csr")(src, offsets), expected)
        assert_gives(ts.segment_coo(permuted(src), index.int(), None, GROUPS, reduce), expected)
        out = torch.full_like(expected[0], 7)
        assert ts.segment_csr(permuted(src), permuted(offsets).int(), out, reduce) is out
        assert_gives(out, expected)
        for gathered in (ts.gather_coo(out, index), ts.gather_csr(out, offsets)):
            torch.testing.assert_close(gathered, out.gather(dim, broadcast(index, src, dim)))


def test_what_is_in_out_takes_part():
    src, index = torch.tensor([1.0, 5, 2]), torch.tensor([0, 0, 2])
    cases = {"add": [9, 3, 5], "mul": [15, 3, 6], "mean": [4.5, 3, 5], "min": [1, 3, 2], "max": [5, 3, 3]}
    for reduce, expected in cases.items():
        out = torch.full((6,), 3.0)[::2]
        assert ts.scatter(src, index, out=out, dim_size=9, reduce=reduce) is out
        assert out.tolist() == expected
        if reduce != "mul":
            assert ts.segment_coo(src, index, out.fill_(3), reduce=reduce).tolist() == expected
    assert ts.scatter_max(src, index, out=torch.tensor([5.0, 0, 0]))[1].tolist() == [3, 3, 2]


def test_offsets_that_leave_slices_out():
    src, offsets = torch.tensor([9.0, 1, 2, 3, 9], requires_grad=True), torch.tensor([1, 3, 4])
    means = ts.segment_mean_csr(src, offsets)
    assert (means.tolist(), torch.autograd.grad(means.sum(), src)[0].tolist()) == ([1.5, 3], [0, 0.5, 0.5, 1, 0])
    assert [each.tolist() for each in ts.segment_max_csr(src, offsets)] == [[2, 3], [2, 3]]
    assert ts.gather_csr(means, offsets, torch.full((5,), 7.0)).tolist() == [7, 1.5, 1.5, 3, 7]


def test_values_that_never_win():
    src, index = torch.tensor([torch.nan, -1, torch.nan, -torch.inf]), torch.tensor([0, 0, 1, 2])
    assert [each.tolist() for each in ts.scatter_max(src, index)] == [[-1, 0, 0], [1, 4, 4]]
    assert [each.tolist() for each in ts.scatter_min(-src, index)] == [[1, 0, 0], [1, 4, 4]]
    assert ts.segment_min_csr(torch.tensor([255], dtype=torch.uint8), torch.tensor([0, 1, 1]))[0].tolist() == [255, 0]


@pytest.mark.parametrize("dtype", [torch.int8, torch.float16, torch.bfloat16], ids=str)
def test_a_mean_outgrows_its_dtype(dtype):
    assert ts.scatter_mean(torch.full((70_000,), 100, dtype=dtype), torch.tensor([0])).tolist() == [100]


@pytest.mark.parametrize("dtype", DTYPES[:4], ids=str)
def test_composites(dtype):
    src, index = (torch.randn(2, 7) * 3 + 100).to(dtype), torch.tensor([0, 0, 0, 2, 3, 3, 3])
    groups = src.double().split([3, 0, 1, 3], 1)

    def by_group(function, least):
        return torch.stack([function(each) if each.size(1) >= least else each.new_zeros(2) for each in groups], 1)

    for actual, expected in [
        (ts.scatter_softmax(src, index), torch.cat([each.softmax(1) for each in groups], 1)),
        (ts.scatter_softmax(src, index.expand(2, -1)), torch.cat([each.softmax(1) for each in groups], 1)),
        (ts.scatter_log_softmax(src, index), torch.cat([each.log_softmax(1) for each in groups], 1)),
        (ts.scatter_logsumexp(src, index), by_group(lambda each: each.logsumexp(1), 1)),
        (ts.scatter_std(src, index), by_group(lambda each: each.std(1), 2)),
        (ts.scatter_std(src, index, unbiased=False), by_group(lambda each: each.std(1, correction=0), 1)),
    ]:
        torch.testing.assert_close(actual, expected.to(dtype), atol=1e-5, rtol=max(torch.finfo(dtype).eps, 1e-5))


def test_logsumexp_of_masked_scores_and_into_out():
    src, index = torch.tensor([-torch.inf, 0, -torch.inf], requires_grad=True), torch.tensor([0, 0, 1])
    for out, expected, share in [(None, [0.0, 0.0], 1.0), (torch.tensor([0.0, -4]), [math.log(2), -4.0], 0.5)]:
        result = ts.scatter_logsumexp(src, index, out=out)
        assert out is None or result is out
        torch.testing.assert_close(result.tolist(), expected, atol=1e-6, rtol=0)
        assert torch.autograd.grad(result.sum(), src)[0].tolist() == [0, share, 0]


INDEX = torch.tensor([0, 0, 0, 2, 3, 3])
CALLS = {
    **{name: lambda src, name=name: ts.scatter(src, INDEX, 0, reduce=name) for name in COMBINE},
    **{
        f"{name} into out": lambda src, name=name: getattr(ts, f"scatter_{name}")(src, INDEX, 0, src[:GROUPS] ** 2)
        for name in ("sum", "mul", "mean", "logsumexp", "std")
    },
    "max into out": lambda src: ts.scatter_max(src, INDEX, 0, src[:GROUPS] ** 2)[0],
    **{
        name: lambda src, name=name: getattr(ts, f"scatter_{name}")(src, INDEX, 0)
        for name in ("softmax", "log_softmax", "logsumexp", "std")
    },
    "segment_csr": lambda src: ts.segment_csr(src, offsets_of(INDEX), reduce="min"),
    "gather_csr": lambda src: ts.gather_csr(src[:GROUPS], offsets_of(INDEX)),
    "gather_coo": lambda src: ts.gather_coo(src, INDEX),
}


@pytest.mark.parametrize("name", CALLS)
def test_derivatives_and_batches(name):
    src, call = torch.randn(6, 2, dtype=torch.float64, requires_grad=True), CALLS[name]
    forward = "mul" not in name
    assert gradcheck(call, src, fast_mode=True, check_forward_ad=forward)
    assert gradgradcheck(call, src, fast_mode=True, check_fwd_over_rev=forward)
    if forward:
        torch.testing.assert_close(torch.vmap(call)(torch.stack([src, -src]))[1], call(-src))
    else:
        with pytest.raises(NotImplementedError, match="forward-mode"):
            torch.func.jvp(call, (src,), (src,))


def test_the_first_of_equals_takes_the_gradient():
    src = torch.ones(3, requires_grad=True)
    ts.scatter(src, torch.tensor([1, 1, 1]), reduce="max").sum().backward()
    assert src.grad.tolist() == [1, 0, 0]


@pytest.mark.parametrize("reduce", ["sum", "mean", "min", "max"])
def test_empty_tensors(reduce):
    none = torch.zeros(0, dtype=torch.int64)
    for width, size in itertools.product([0, 2], [0, 3]):
        src = torch.ones(0, width, requires_grad=True)
        for out in [
            ts.scatter(src, none, 0, dim_size=size or None, reduce=reduce),
            ts.segment_coo(src, none, dim_size=size, reduce=reduce),
            ts.segment_csr(src, none.new_zeros(size + 1 if size else 0), reduce=reduce),
        ]:
            assert torch.equal(out, torch.zeros(size, width))
            assert torch.autograd.grad(out.sum(), src)[0].shape == src.shape
        for function in (ts.gather_coo, ts.gather_csr, lambda *each: ts.scatter_softmax(*each, 0)):
            assert function(src, none).shape == src.shape


def test_bad_calls():
    src, index = torch.rand(3, 2), torch.tensor([0, 1, 1])
    for error, call in [
        (IndexError, lambda: ts.scatter(src, index, 0, dim_size=1)),
        (IndexError, lambda: ts.scatter_max(src, index - 1, 0)),
        (IndexError, lambda: ts.scatter(src, index, 2)),
        (IndexError, lambda: ts.scatter(src[0, 0], index[0])),
        (IndexError, lambda: ts.gather_coo(src, index + 2)),
        (IndexError, lambda: ts.segment_csr(src, torch.tensor([0, 4]))),
        (ValueError, lambda: ts.segment_csr(src, torch.tensor([0, 2, 1]))),
        (ValueError, lambda: ts.segment_coo(src, index, reduce="mul")),
        (ValueError, lambda: ts.scatter_softmax(src.long(), index, 0)),
        (RuntimeError, lambda: ts.scatter(src, index)),
        (RuntimeError, lambda: ts.scatter(src, index.float(), 0)),
        (RuntimeError, lambda: ts.scatter(src, index.float(), 0, torch.zeros(2, 2))),
        (RuntimeError, lambda: ts.scatter_mean(src, index, 0, torch.zeros(2, 1))),
        (RuntimeError, lambda: ts.segment_csr(src, index, torch.zeros(2, 2).double())),
        (RuntimeError, lambda: ts.gather_csr(src, index)),
    ]:
        with pytest.raises(error):
            call()

"""Large and awkward calls give stock PyTorch's result, on tk where that is promised."""

import itertools
import math
import random

import pytest
import torch
from comparison import calls, compare, falls_back, on_tk, refused, should_serve, stock
from samples import DTYPES, scrambled, values
from torch import Tensor

CALLS = [
    *[(name, None) for name in ("index_fill", "scatter", "scatter_add", "gather")],
    *[(name, None) for name in ("index_select", "index_copy", "index_add")],
    *[("scatter_reduce", reduce) for reduce in ("sum", "prod", "mean", "amax", "amin")],
    *[("index_reduce", reduce) for reduce in ("prod", "mean", "amax", "amin")],
]
UPDATES = [call for call in CALLS if call[0] not in ("gather", "index_select")]
each_call = pytest.mark.parametrize(("name", "reduce"), CALLS)
INDEX = torch.tensor([2, 0, 2])


def method(name, reduce, include_self=True, suffix=""):
    """The operator as a function of (self, dim, index, src, **keywords)."""

    def call(x, dim, index, src, **keywords):
        rest = {"gather": (), "index_select": (), "index_fill": (1,)}.get(name, (src,))
        if reduce:
            keywords.update(reduce=reduce, include_self=include_self)
        return getattr(torch if "out" in keywords else Tensor, name + suffix)(x, dim, index, *rest, **keywords)

    return call


@each_call
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_large(name, reduce, dtype):
    cases = [((3000,), 0, 100_000, False), ((700, 40), 0, 5000, True), ((6, 300, 17), 1, 1000, False)]
    for (shape, dim, count, broadcast), include_self in itertools.product(cases, [True, False] if reduce else [True]):
        if name == "index_copy":  # which leaves open what duplicates give
            count = shape[dim]
        src = values((*shape[:dim], count, *shape[dim + 1 :]), dtype)
        if name.startswith("index"):
            index = torch.randperm(count) if name == "index_copy" else torch.randint(shape[dim], (count,))
        elif broadcast:
            index = torch.randint(shape[dim], (count, 1)).expand_as(src)
        else:
            index = torch.randint(shape[dim], src.shape)
        x, call = values(shape, dtype), method(name, reduce, include_self)
        outcome = compare(name, call, x, dim, index, src, ties=reduce in ("amax", "amin"))
        assert outcome.calls == should_serve(name, reduce, dtype)


@each_call
def test_random_small_calls_valid_or_not(name, reduce):
    rng = random.Random(0)

    def mostly(usual, *others):
        return usual if rng.random() < 0.9 else rng.choice(others)

    def near(shape):
        return mostly([mostly(extent, max(extent - 1, 0), extent + 1) for extent in shape], shape[1:], [*shape, 1])

    dtypes = [*DTYPES, torch.float32, torch.float64]
    if (name, reduce) == ("index_reduce", "prod"):  # PyTorch 2.14 crashes on 16-bit slices of one element
        dtypes = [dtype for dtype in dtypes if dtype not in (torch.float16, torch.bfloat16)]

    served = 0
    for _ in range(300):
        dtype = rng.choice(dtypes)
        shape = [mostly(rng.randint(1, 4), 0, 1, 20) for _ in range(rng.randint(0, 3))]
        dim = mostly(rng.randrange(-len(shape), len(shape)) if shape else 0, -4, -1, 3)
        size, updates = 1, list(shape)
        if -len(shape) <= dim < len(shape):
            size, updates[dim] = shape[dim], rng.randint(1, 5)
        index_shape = [updates[dim]] if -len(shape) <= dim < len(shape) else []
        index = torch.randint(
            mostly(0, -size, -size - 1),
            mostly(max(size, 1), size + 1),
            near(index_shape if name.startswith("index") else updates),
        ).to(mostly(torch.int64, torch.int32, torch.int32, torch.int16))
        x, src = values(shape, dtype), values(near(updates), mostly(dtype, torch.float64))
        call = method(
            name, reduce, rng.random() < 0.5, "" if name in ("gather", "index_select") else rng.choice(["", "_"])
        )
        arguments = scrambled(x, rng), dim, scrambled(index, rng), scrambled(src, rng)
        served += compare(name, call, *arguments, ties=reduce in ("amax", "amin")).calls
    assert served > 20


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_values_convert_as_in_pytorch(dtype):
    numbers = [
        True,
        0,
        -0.0,
        -1,
        -0.5,
        2.5,
        127.5,
        -128.5,
        255,
        256,
        65504,
        65510.0,
        70000,
        1e-40,
        1e39,
        1 + 2**-11 + 2**-30,
    ]
    numbers += [2**31, 2**60 + 2**52 + 2**36 + 1, -(2**63), 2**63, 2.0**63, math.inf, math.nan, 0j, 1 + 0j, 1j, 1e39j]
    for number, count in itertools.product(numbers, [1, 3]):
        x, index = torch.ones(count, dtype=dtype), torch.tensor([0])
        compare("fill", Tensor.fill_, x, number)
        compare("index_fill", Tensor.index_fill_, x, 0, index, number)
        compare("scatter", Tensor.scatter_, x, 0, index, number)
        compare("scatter", lambda *arguments: Tensor.scatter_(*arguments, reduce="add"), x, 0, index, number)
    on_tk("fill", Tensor.fill_, torch.zeros(1_000_000, dtype=dtype)[1:], 1)


def test_tensor_values():
    on_tk("fill", Tensor.fill_, torch.zeros(3), torch.tensor(2.0))
    on_tk("index_fill", Tensor.index_fill_, torch.zeros(3), 0, INDEX, torch.tensor(2.0))
    falls_back("fill", Tensor.fill_, torch.zeros(3, dtype=torch.uint8), torch.tensor(300))
    refused("fill", Tensor.fill_, torch.zeros(3), torch.ones(1))
    compare("fill", Tensor.fill_, torch.zeros(1).expand(3), torch.tensor(2.0))


@each_call
def test_only_index_fill_takes_negative_indices(name, reduce):
    check = on_tk if name == "index_fill" else refused
    check(name, method(name, reduce), torch.rand(3), 0, INDEX - 3, torch.rand(3))


@pytest.mark.parametrize(("name", "reduce"), CALLS[1:])
def test_out(name, reduce):
    def into(out, x, index, src):
        assert method(name, reduce)(x, 0, index, src, out=out) is out
        return out

    x, src = torch.rand(3, 3).t(), torch.rand(3, 3)
    index = torch.randperm(3) if name.startswith("index") else torch.randint(3, (3, 3))
    for out in (torch.empty(0), torch.empty(0, 5), torch.empty(3, 3).t(), torch.empty(3, 6)[:, ::2]):
        on_tk(name, into, out, x, index, src)
    for out in (torch.empty(3, 3, dtype=torch.int32), torch.empty(3).expand(3, 3)):
        refused(name, into, out, x, index, src)
    reads = name in ("gather", "index_select")
    (refused if reads else on_tk)(name, into, x, x, index, src)
    (on_tk if reads else refused)(name, into, src, x, index, src)
    with pytest.warns(UserWarning, match="was resized"):
        falls_back(name, into, torch.empty(2), x, index, src)


@pytest.mark.parametrize(("name", "reduce"), UPDATES[1:])
def test_an_error_leaves_out_as_pytorch_does(name, reduce):
    def failed(out, x, index, src):
        with pytest.raises((IndexError, RuntimeError)):
            method(name, reduce)(x, 0, index, src, out=out)
        return out

    falls_back(name, failed, torch.zeros(3), torch.ones(3), INDEX[None].expand(2, 3), torch.ones(3))
    falls_back(name, failed, torch.zeros(3), torch.ones(3), INDEX, torch.ones(3).double())


@pytest.mark.parametrize(("name", "reduce"), UPDATES)
def test_overlap_is_left_to_pytorch(name, reduce):
    call = method(name, reduce, suffix="_")
    indices = INDEX.clone()
    refused(name, call, indices, 0, indices, INDEX)
    if name != "index_fill":
        x = torch.rand(6)
        refused(name, call, x[:3], 0, INDEX, x[1:4])
        refused(name, call, torch.rand(1).expand(3), 0, INDEX, torch.rand(3))
        falls_back(name, call, x[:3], 0, INDEX, x[::2])
        # Two storages over one buffer.
        falls_back(name, lambda x: call(x[:3], 0, INDEX, torch.from_numpy(x.numpy()[1:4])), x)


@each_call
def test_conjugate_and_negative_views(name, reduce):
    suffix = "" if name in ("gather", "index_select") else "_"

    def lazily(view):
        return lambda x, src: method(name, reduce, suffix=suffix)(view(x), 0, torch.tensor([2, 0, 1]), view(src))

    compare(name, lazily(torch.conj), values((3,), torch.complex64), values((3,), torch.complex64))
    compare(name, lazily(torch._neg_view), torch.rand(3), torch.rand(3))


def test_fill_of_conjugate_and_negative_views():
    compare("fill", lambda x: x.conj().fill_(1j), torch.zeros(3, dtype=torch.complex64))
    compare("fill", lambda x, value: x.fill_(value.conj()), torch.zeros(3, dtype=torch.complex64), torch.tensor(1j))
    compare("fill", lambda x: torch._neg_view(x).fill_(1), torch.zeros(3))


@each_call
def test_channels_last_input(name, reduce):
    x = torch.rand(2, 3, 4, 5).to(memory_format=torch.channels_last)
    index = torch.randperm(3) if name.startswith("index") else torch.randint_like(x, 3, dtype=torch.int64)
    on_tk(name, method(name, reduce), x, 1, index, x + 1)


def test_a_bad_index_leaves_the_writes_that_pytorch_leaves():
    def interrupted(x):
        with pytest.raises(RuntimeError, match="index 7 is out of bounds"):
            x.scatter_add_(0, torch.tensor([0, 7]), torch.ones(2))
        return x

    falls_back("scatter_add", interrupted, torch.zeros(3))


def test_alpha():
    arguments = torch.rand(3), 0, INDEX, torch.rand(3)
    on_tk("index_add", lambda *each: torch.index_add(*each, alpha=1.0), *arguments)
    falls_back("index_add", lambda *each: torch.index_add(*each, alpha=0.3), *arguments)


@pytest.mark.parametrize(("name", "reduce"), [("gather", None), ("scatter_add", None), ("scatter_reduce", "mean")])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_broadcast_indices_that_pytorch_misreads(name, reduce, dtype):
    """They give what the same index gives when it is written out, also where the call is handed back."""
    call = method(name, reduce)
    for width, spare, index_dtype in itertools.product([1, 2, 16], [0, 16], [torch.int32, torch.int64]):
        x, src = values((3, width + spare), dtype), values((3, width), dtype)
        index = INDEX.to(index_dtype)[:, None].expand(3, width)
        with stock():
            expected = call(x, 0, index.long().contiguous(), src)
        before = calls(name)
        assert torch.equal(call(x, 0, index, src), expected)
        assert torch.equal(call(x, -2, index, src, out=torch.empty_like(expected)), expected)
        assert calls(name) - before == 2 * should_serve(name, reduce, dtype)
        with pytest.raises(RuntimeError, match="out of bounds"):
            call(x, 0, (INDEX + 1).to(index_dtype)[:, None].expand(3, width), src)


def test_a_mean_of_more_than_a_float_can_count():
    count = 2**24 + 8
    index, src = torch.zeros(1, dtype=torch.int64).expand(count), torch.ones(1).expand(count)
    falls_back("scatter_reduce", method("scatter_reduce", "mean"), torch.ones(1), 0, index, src)


def test_flushed_denormals(flush_denormals):
    arguments = torch.zeros(3), 0, INDEX, torch.full((3,), 1e-40)
    on_tk("scatter_add", torch.scatter_add, *arguments)
    assert flush_denormals(True)
    falls_back("scatter_add", torch.scatter_add, *arguments)
    for dtype, tiny in [(torch.float32, 1e-40), (torch.bfloat16, 1e-40), (torch.float64, 1e-310)]:
        x = torch.ones(3, dtype=dtype)
        falls_back("fill", lambda *each: Tensor.fill_(*each).view(torch.uint8), x, tiny)
        falls_back("index_fill", lambda *each: Tensor.index_fill_(*each).view(torch.uint8), x, 0, INDEX, tiny)
        falls_back("scatter", lambda *each: Tensor.scatter_(*each).view(torch.uint8), x, 0, INDEX, tiny)
    on_tk("fill", Tensor.fill_, torch.ones(3), 0)


@each_call
def test_bool_bytes_other_than_0_and_1_are_true(name, reduce):
    def truth(x, src):
        result = method(name, reduce)(x.view(torch.bool), 0, torch.tensor([2, 0, 1]), src.view(torch.bool))
        return result.view(torch.uint8) != 0

    compare(name, truth, torch.tensor([2, 128, 0], dtype=torch.uint8), torch.tensor([4, 1, 128], dtype=torch.uint8))

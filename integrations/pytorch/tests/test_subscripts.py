"""Subscripts and masks give stock PyTorch's result, on tk where that is promised."""

import random

import pytest
import torch
from comparison import calls, compare, falls_back, on_tk, refused, should_serve
from samples import DTYPES, scrambled, values
from torch import Tensor

FLOAT8 = [torch.float8_e4m3fn, torch.float8_e4m3fnuz, torch.float8_e5m2, torch.float8_e5m2fnuz, torch.float8_e8m0fnu]
INDEX = torch.tensor([2, 0, -1])


def assign(x, subscript, value):
    x[subscript] = value
    return x


def accumulate(x, indices, value):
    return torch.ops.aten.index_put_(x, indices, value, True)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_large(dtype):
    x, whole = values((300, 20, 17), dtype), None
    rows, columns = torch.randint(-300, 300, (40, 100)), torch.randint(17, (100,), dtype=torch.int32)
    for indices in [(rows,), (whole, columns % 20, columns), (rows, whole, columns), (rows, rows % 20, columns)]:
        subscript = tuple(slice(None) if index is whole else index for index in indices)
        updates = values(x[subscript].shape, dtype)
        on_tk("index", Tensor.__getitem__, x, subscript)
        on_tk("index_put", assign, x, subscript, updates)
        assert compare("index_put", accumulate, x, indices, updates).calls == should_serve("index_put", "sum", dtype)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_large_masks(dtype):
    x = values((300, 20, 17), dtype)
    for shape in [x.shape, (300,), (300, 20)]:
        mask = torch.rand(shape) < 0.3
        on_tk("index", Tensor.__getitem__, x, mask)
        on_tk("index_put", assign, x, mask, values(x[mask].shape, dtype))
        on_tk("index_put", assign, x, mask, values((), dtype))
    for shape in [x.shape, (17,), (300, 1, 1)]:
        mask = torch.rand(shape) < 0.3
        on_tk("masked_fill", Tensor.masked_fill_, x, mask, 1)
        on_tk("masked_scatter", Tensor.masked_scatter_, x, mask, values((17, 6000), dtype).t())


def test_random_small_subscripts_valid_or_not():
    rng = random.Random(0)

    def mostly(usual, *others):
        return usual if rng.random() < 0.95 else rng.choice(others)

    def laid_out(tensor):
        return scrambled(tensor, rng) if rng.random() < 0.3 else tensor

    def broadcastable(shape):
        return [mostly(extent if rng.random() < 0.8 else 1, extent + 1) for extent in shape[rng.choice([0, 0, 1]) :]]

    def random_indices(shape):
        index_shape, indices, axis = [rng.randint(1, 4) for _ in range(mostly(rng.randint(1, 3), 0))], [], 0
        while axis < len(shape) and (not indices or rng.random() < 0.7):
            kind, axes, size = rng.random(), 1, max(shape[axis], 1)
            if kind < 0.25:
                indices.append(None)
            elif kind < 0.4:
                axes = rng.randint(1, len(shape) - axis)
                indices.append(laid_out(torch.rand(mostly(shape[axis : axis + axes], [2] * axes)) < 0.6))
            else:
                index = torch.randint(-size, mostly(size, size + 1), broadcastable(index_shape))
                indices.append(laid_out(index.to(mostly(rng.choice([torch.int64, torch.int32]), torch.int16))))
            axis += axes
        return indices if any(index is not None for index in indices) else [torch.zeros(index_shape, dtype=torch.int64)]

    served = {"index": 0, "index_put": 0}
    for _ in range(2000):
        dtype, shape = (
            rng.choice([*DTYPES, *[torch.float32] * 9]),
            [rng.randint(1, 4) for _ in range(rng.randint(1, 4))],
        )
        x, indices = laid_out(values(shape, dtype)), random_indices(shape)
        read = compare("index", torch.ops.aten.index, x, indices)
        selected = [2] if read.result is None else list(read.result.shape)
        updates = laid_out(values(mostly(broadcastable(selected), [], [1, *selected]), mostly(dtype, torch.float64)))
        written = compare("index_put", torch.ops.aten.index_put_, x, indices, updates, rng.random() < 0.5)
        served["index"] += read.calls
        served["index_put"] += written.calls
    assert min(served.values()) > 700


def test_duplicates_that_pytorch_takes_in_another_order():
    index, updates = torch.randint(2, (8, 8)), torch.rand(8, 8)
    on_tk("index_put", accumulate, torch.zeros(2), [index], updates)
    falls_back("index_put", accumulate, torch.zeros(2), [index.t()], updates.t())


def test_the_gradient_of_a_subscript_is_the_serial_one():
    def gradient(table, ids, upstream):
        return torch.autograd.grad(table.requires_grad_()[ids], table, upstream)[0]

    on_tk("index_put", gradient, torch.rand(50, 16), torch.randint(50, (1000, 100)), torch.randn(1000, 100, 16))


@pytest.mark.parametrize("dtype", FLOAT8, ids=str)
def test_float8_moves_where_pytorch_moves_it(dtype):
    x = torch.arange(256, dtype=torch.uint8).view(4, 64).view(dtype)
    on_tk("index", Tensor.__getitem__, x, INDEX)
    on_tk("index_select", torch.index_select, x, 1, INDEX % 3)
    on_tk("fill", Tensor.fill_, x, x[1, 1].clone())
    check = refused if dtype == torch.float8_e8m0fnu else on_tk
    check("index_put", assign, x, INDEX, x[:3].clone())
    falls_back("fill", Tensor.fill_, x, 1.0)
    refused("gather", torch.gather, x, 0, INDEX.view(3, 1) % 3)
    compare("index_put", assign, x, torch.rand(4, 64) < 0.5, x[1, 1].clone())


def test_bad_calls_raise_pytorchs_errors():
    x, mask = torch.rand(3), torch.tensor([True, False, True])
    refused("index", Tensor.__getitem__, x, INDEX + 1)
    refused("index_put", assign, x, INDEX - 3, 1.0)
    refused("index_put", assign, x, mask, torch.rand(3))
    refused("index_put", lambda x: assign(x, INDEX, x), x)
    refused("index_put", lambda index: assign(index, index, 1), INDEX)
    refused("masked_scatter", Tensor.masked_scatter_, x, mask, torch.rand(1))
    refused("masked_scatter", Tensor.masked_scatter_, x, mask, torch.rand(3).double())
    refused("masked_fill", Tensor.masked_fill_, x, mask.byte(), 1)
    refused("masked_fill", Tensor.masked_fill_, x, mask[None], 1)


def test_a_mask_byte_other_than_0_and_1_is_true():
    mask = torch.tensor([0, 1, 2, 128, 255, 0, 64] * 99, dtype=torch.uint8).view(torch.bool)
    x, marked = torch.zeros(len(mask)), mask.view(torch.uint8) != 0
    src = torch.rand_like(x)
    assert torch.equal(x.masked_fill(mask, 1), marked.float())
    assert torch.equal(x.masked_scatter(mask, src), x.masked_scatter(marked, src))
    assert (calls("masked_fill"), calls("masked_scatter")) == (1, 2)

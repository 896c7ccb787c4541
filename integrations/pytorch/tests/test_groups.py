"""segment_reduce and the gradients of tables give stock PyTorch's result, on tk where that is promised."""

import pytest
import torch
from comparison import compare, falls_back, on_tk, refused, should_serve
from samples import values
from torch.nn.functional import embedding, embedding_bag, pad

FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def segments(data, reduce, keywords):
    return torch.segment_reduce(data, reduce, **keywords)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("reduce", ["sum", "mean", "prod", "max", "min"])
def test_segments(reduce, dtype):
    lengths = torch.randint(20, (2000,))
    promised = should_serve("segment_reduce", f"a{reduce}" if reduce in ("max", "min") else reduce, dtype)
    for row in [(), (3, 7)]:
        data = values((lengths.sum(), *row), dtype)
        for bounds in [{"lengths": lengths.int()}, {"offsets": pad(lengths.cumsum(0), (1, 0))}]:
            for initial in [None, 0, 1.5]:
                outcome = compare("segment_reduce", segments, data, reduce, {**bounds, "initial": initial})
                assert outcome.calls == (promised and (reduce, initial) != ("mean", 1.5))


def test_segments_that_do_not_cover_the_data():
    data = torch.rand(5)
    for offsets in ([1, 3, 5], [0, 2, 4]):
        falls_back("segment_reduce", segments, data, "sum", {"offsets": torch.tensor(offsets)})
    for lengths in ([2, 2], [6, -1]):
        refused("segment_reduce", segments, data, "sum", {"lengths": torch.tensor(lengths)})


def gradient(look_up, table, upstream, *arguments):
    out = look_up(table.requires_grad_(), *arguments)
    return torch.autograd.grad(out, table, upstream.expand_as(out))[0]


@pytest.mark.parametrize("padding", [None, 3])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_embedding(dtype, padding):
    def look_up(table, ids):
        return embedding(ids, table, padding_idx=padding)

    table, ids = values((500, 24), dtype), torch.randint(400, (300, 20))
    check = on_tk if dtype.itemsize > 2 else falls_back
    check("embedding_backward", gradient, look_up, table, values((300, 20, 24), dtype), ids)
    check("embedding_backward", gradient, look_up, table, values((300, 1, 24), dtype), ids.int())
    check("embedding_backward", gradient, look_up, table, values((20, 300, 24), dtype), ids.t())


@pytest.mark.parametrize("padding", [None, 3])
@pytest.mark.parametrize("mode", ["sum", "max", "mean"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("bags", [200, 20_000])
def test_embedding_bag(bags, dtype, mode, padding):
    def look_up(table, ids, offsets):
        return embedding_bag(ids, table, offsets, mode=mode, padding_idx=padding)

    offsets = pad(torch.randint(5, (bags,)).cumsum(0), (1, 0))
    ids, upstream = torch.randint(40, (offsets[-1] + 2,)), torch.randn(len(offsets), 24, dtype=dtype)
    check = falls_back if mode == "mean" else on_tk
    for arguments in [(ids, offsets), (ids.int(), offsets.int())]:
        check("embedding_bag_backward", gradient, look_up, torch.randn(50, 24, dtype=dtype), upstream, *arguments)

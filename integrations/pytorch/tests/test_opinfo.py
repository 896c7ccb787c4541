"""PyTorch's own samples and error cases for each operator."""

import pytest
import torch
from comparison import calls, compare, refused, should_serve
from torch.testing._internal.common_methods_invocations import SampleInput, op_db
from torch.utils._pytree import tree_map_only

OPERATORS = """fill index_fill scatter scatter_add scatter_reduce gather index_select index_copy index_add index_reduce
masked_fill masked_scatter"""
OPS = [op for op in op_db if op.name in OPERATORS.split()]
pytestmark = pytest.mark.filterwarnings("ignore:ComplexHalf support", "ignore:An output with one or more elements")
each_op = pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)


def overloads(op, in_place=True):
    yield lambda x, args, kwargs: op(x, *args, **kwargs)
    if op.inplace_variant and in_place:
        yield lambda x, args, kwargs: op.inplace_variant(x, *args, **kwargs)
    if op.supports_out:
        yield lambda x, args, kwargs: op(x, *args, **kwargs, out=x.new_empty(0))


def samples(op, dtype, requires_grad=False):
    """`op.sample_inputs` gives the same, and spends most of its time on reading the stack and on seeding."""
    for sample in op.sample_inputs_func(op, "cpu", dtype, requires_grad):
        yield sample
        if "alpha" in sample.kwargs:  # which is never 1
            yield SampleInput(sample.input, *sample.args)


def suits_tk(op, sample):
    arguments = (sample.input, *sample.args)
    has_fraction = any(isinstance(each, float) and not each.is_integer() for each in arguments)
    dtype = sample.input.dtype
    return (
        all(each.numel() > 0 for each in arguments if isinstance(each, torch.Tensor))
        and "alpha" not in sample.kwargs
        and (not has_fraction or dtype.is_floating_point or dtype.is_complex or dtype == torch.bool)
    )


def test_every_operator_has_an_entry():
    assert {op.name for op in OPS} == set(OPERATORS.split())


@each_op
def test_samples(op):
    served = 0
    for dtype in sorted(op.supported_dtypes("cpu"), key=str):
        for original in samples(op, dtype):
            reduce = original.kwargs.get("reduce", op.variant_test_name)
            for sample in (original, original.noncontiguous()):
                expected = should_serve(op.name, reduce, dtype) and suits_tk(op, sample)
                for call in overloads(op, in_place=not original.broadcasts_input):
                    ties = reduce in ("amax", "amin")
                    outcome = compare(op.name, call, sample.input, sample.args, sample.kwargs, ties=ties)
                    assert outcome.error is None
                    assert outcome.calls == expected, sample
                    served += outcome.calls
    assert served > 0


@pytest.mark.parametrize("op", [op for op in OPS if op.error_inputs_func], ids=lambda op: op.full_name)
def test_errors(op):
    for case in op.error_inputs("cpu"):
        sample = case.sample_input
        refused(op.name, next(overloads(op)), sample.input, sample.args, sample.kwargs)


@each_op
def test_gradcheck(op):
    before = calls(op.name)
    for sample in samples(op, torch.float64, requires_grad=True):
        if sample.kwargs.get("reduce") in ("add", "multiply"):
            continue  # PyTorch has no derivative for these
        arguments = (sample.input, *sample.args)
        assert torch.autograd.gradcheck(
            lambda *args, kwargs=sample.kwargs: op(*args, **kwargs), arguments, fast_mode=True
        )
    assert calls(op.name) > before


def entry(name):
    return [op for op in op_db if op.name == name]


def each_sample(op, requires_grad=False):
    for dtype in sorted(op.supported_backward_dtypes("cpu") if requires_grad else op.supported_dtypes("cpu"), key=str):
        for sample in op.sample_inputs_func(op, "cpu", dtype, requires_grad):
            yield dtype, sample
            yield dtype, sample.noncontiguous()


@pytest.mark.parametrize(
    ("operator", "op"),
    [("index", *entry("__getitem__")), ("index_put", *entry("index_put"))]
    + [("segment_reduce", op) for op in entry("_segment_reduce")],
    ids=lambda each: getattr(each, "full_name", each),
)
def test_samples_of_which_tk_serves_some(operator, op):
    """Many of these have no index tensor, or several axes of segments. tk must serve some for each promised dtype."""
    served = set()
    for dtype, sample in each_sample(op):
        for call in overloads(op):
            outcome = compare(operator, call, sample.input, sample.args, sample.kwargs)
            assert outcome.error is None
            served |= {dtype} if outcome.calls else set()
    assert served == {
        dtype
        for dtype in op.supported_dtypes("cpu")
        if should_serve(operator, "amax" * (operator == "segment_reduce"), dtype)
    }


@pytest.mark.parametrize("name", ["embedding", "embedding_bag"])
def test_gradients_of_tables(name):
    (op,) = entry(f"nn.functional.{name}")

    def gradient(table, args, kwargs):
        out = op(table, *args, **kwargs)
        upstream = torch.randn(out.shape, generator=torch.Generator().manual_seed(0)).to(out.dtype)
        return torch.autograd.grad(out, table, upstream)[0].to_dense()

    served = set()
    for dtype, sample in each_sample(op, requires_grad=True):
        outcome = compare(f"{name}_backward", gradient, sample.input.detach().requires_grad_(), *detached(sample))
        served |= {dtype} if outcome.calls else set()
    assert served == {torch.float32, torch.float64}


def detached(sample):
    return tree_map_only(torch.Tensor, torch.Tensor.detach, (sample.args, sample.kwargs))

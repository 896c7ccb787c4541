"""PyTorch's own samples and error cases for each operator."""

import pytest
import tk_pytorch
import torch
from comparison import compare, pytorch_is_faster, refused, should_serve
from torch.testing._internal.common_methods_invocations import SampleInput, op_db

OPERATORS = "fill index_fill scatter scatter_add scatter_reduce gather index_select index_copy index_add index_reduce"
OPS = [op for op in op_db if op.name in OPERATORS.split()]
pytestmark = pytest.mark.filterwarnings("ignore:ComplexHalf support", "ignore:An output with one or more elements")
each_op = pytest.mark.parametrize("op", OPS, ids=lambda op: op.full_name)


def overloads(op):
    yield lambda x, args, kwargs: op(x, *args, **kwargs)
    if op.inplace_variant:
        yield lambda x, args, kwargs: op.inplace_variant(x, *args, **kwargs)
    if op.supports_out:
        yield lambda x, args, kwargs: op(x, *args, **kwargs, out=x.new_empty(0))


def samples(op, dtype, requires_grad=False):
    for sample in op.sample_inputs("cpu", dtype, requires_grad):
        yield sample
        if "alpha" in sample.kwargs:  # which is never 1
            yield SampleInput(sample.input, *sample.args)


def suits_tk(op, sample):
    arguments = (sample.input, *sample.args)
    has_fraction = any(isinstance(each, float) and not each.is_integer() for each in arguments)
    dtype = sample.input.dtype
    return (
        all(each.numel() > 0 for each in arguments if isinstance(each, torch.Tensor))
        and not pytorch_is_faster(op.name, *arguments)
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
                for call in overloads(op):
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
    before = tk_pytorch.calls(op.name)
    for sample in samples(op, torch.float64, requires_grad=True):
        if sample.kwargs.get("reduce") in ("add", "multiply"):
            continue  # PyTorch has no derivative for these
        arguments = (sample.input, *sample.args)
        assert torch.autograd.gradcheck(
            lambda *args, kwargs=sample.kwargs: op(*args, **kwargs), arguments, fast_mode=True
        )
    assert tk_pytorch.calls(op.name) > before

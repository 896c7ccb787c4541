"""For the tests: runs a call on stock PyTorch and on tk, and holds the two outcomes to each other."""

import copy
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import tk_kernels.torch as tk
import torch
from torch import Tensor


@contextmanager
def stock() -> Iterator[None]:
    """PyTorch's own kernels, on the one thread on which they repeat from run to run."""
    threads = torch.get_num_threads()
    tk.disable()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
        tk.enable()


def calls(operator: str) -> int:
    return torch.ops.tk_kernels.calls(operator)


@dataclass
class Outcome:
    result: Tensor | None = None
    error: tuple[type, str] | None = None
    calls: int = 0


def run(operator: str, call: Callable[..., Tensor], arguments: tuple[object, ...]) -> Outcome:
    """Works on a deep copy, which keeps the arguments' strides and the memory that they share."""
    outcome = Outcome()
    copies = copy.deepcopy(arguments)
    before = calls(operator)
    try:
        outcome.result = call(*copies)
    except (RuntimeError, IndexError, ValueError, TypeError) as error:
        outcome.error = type(error), str(error)
    outcome.calls = calls(operator) - before
    return outcome


def signs(tensor: Tensor) -> Tensor:
    parts = torch.view_as_real(tensor.resolve_conj()) if tensor.is_complex() else tensor
    return parts.signbit() & ~parts.isnan()


def layout(tensor: Tensor) -> list[int]:
    """The strides that matter."""
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def compare(operator: str, call: Callable[..., Tensor], *arguments: object, ties: bool = False) -> Outcome:
    """Asserts the same error, or the same values and layout; with `ties`, +0 equals -0. Returns tk's outcome."""
    with stock():
        expected = run(operator, call, arguments)
    actual = run(operator, call, arguments)
    assert expected.calls == 0
    assert actual.error == expected.error
    if actual.result is not None and expected.result is not None:
        with stock():
            assert (actual.result.dtype, layout(actual.result)) == (expected.result.dtype, layout(expected.result))
            if "float8" in str(actual.result.dtype):
                actual.result, expected.result = actual.result.view(torch.uint8), expected.result.view(torch.uint8)
            if actual.result.dtype == torch.complex32 or not torch.equal(actual.result, expected.result):  # far quicker
                torch.testing.assert_close(actual.result, expected.result, rtol=0, atol=0, equal_nan=True)
            if not ties and (actual.result.is_floating_point() or actual.result.is_complex()):
                assert torch.equal(signs(actual.result), signs(expected.result))
    return actual


def on_tk(operator: str, call: Callable[..., Tensor], *arguments: object, ties: bool = False) -> None:
    outcome = compare(operator, call, *arguments, ties=ties)
    assert (outcome.error, outcome.calls) == (None, 1)


def falls_back(operator: str, call: Callable[..., Tensor], *arguments: object) -> None:
    outcome = compare(operator, call, *arguments)
    assert (outcome.error, outcome.calls) == (None, 0)


def refused(operator: str, call: Callable[..., Tensor], *arguments: object) -> None:
    outcome = compare(operator, call, *arguments)
    assert outcome.error is not None
    assert outcome.calls == 0


def should_serve(operator: str, reduce: str | None, dtype: torch.dtype) -> bool:
    """The dtypes that docs/pytorch.md promises."""
    if dtype in (torch.uint16, torch.uint32, torch.uint64, torch.complex32):
        return False
    if "float8" in str(dtype):
        return operator in ("index_select", "index", "index_put") and not reduce
    if dtype == torch.bool:
        return not reduce and operator not in ("scatter_add", "index_add")
    if operator in ("index_add", "index_reduce", "segment_reduce"):
        if dtype.is_complex:
            return False
        if dtype in (torch.float16, torch.bfloat16):
            return reduce in ("amax", "amin")
    if operator == "index_put" and reduce:
        return dtype not in (torch.float16, torch.bfloat16)
    if reduce == "mean":
        return dtype in (torch.float32, torch.float64)
    return not (dtype.is_complex and reduce in ("prod", "multiply", "amax", "amin"))

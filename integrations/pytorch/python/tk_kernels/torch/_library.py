"""Loads the compiled library, and switches and counts its kernels."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import torch

from . import _compile

REINSTALL = (
    "Reinstall it from its source, for the PyTorch of this environment:\n"
    "  pip install --no-build-isolation --no-deps --no-cache-dir --force-reinstall <checkout, sdist or git URL>"
)


def load(folder: Path) -> None:
    """PyTorch's C++ interface changes with every release, so the library fits only the one that it was built for."""
    built_for = (folder / "built_for.txt").read_text()
    if built_for != str(torch.__version__):
        raise ImportError(f"tk-kernels was built for PyTorch {built_for}, and this is {torch.__version__}. {REINSTALL}")
    try:
        torch.ops.load_library(folder / "libtk_torch_package.so")
    except OSError as error:
        raise ImportError(f"tk-kernels was built for another build of PyTorch {built_for}. {REINSTALL}") from error


load(Path(__file__).parent)
ops = torch.ops.tk_kernels

# What became of the calls of accelerated layers, by method and in the terms in which the library counts its own.
layer_outcomes: defaultdict[str, Counter[str]] = defaultdict(Counter)


def enable() -> None:
    """Runs PyTorch's scatters, gathers, subscripts, masks and embedding gradients on tk, for CPU tensors.

    The results are those of PyTorch on one thread, bit for bit. A call for which they would not be goes to PyTorch's
    kernel. This holds for the whole process, and any thread may switch at any time. What `torch.compile` compiles
    from now on calls these operators for its scatters, where it would have written loops of its own.
    """
    ops.set_enabled(True)
    _compile.set_enabled(True)


def disable() -> None:
    """Undoes `enable`. `aggregate` and accelerated layers stay on tk."""
    ops.set_enabled(False)
    _compile.set_enabled(False)


@dataclass(frozen=True)
class Calls:
    """How many calls of one operator tk served, and how many it handed back for each reason."""

    served: int
    handed_back: dict[str, int]


def report(*, reset: bool = False) -> dict[str, Calls]:
    """The calls that have reached tk, by operator.

    Those of accelerated layers are under "propagate" and "edge_updater". With `reset`, counting then starts anew.
    """
    outcomes = ops.outcomes(reset)
    outcomes |= {method: dict(counts) for method, counts in layer_outcomes.copy().items()}
    if reset:
        layer_outcomes.clear()
    return {name: Calls(counts.pop("served", 0), counts) for name, counts in outcomes.items()}

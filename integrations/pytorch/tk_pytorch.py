"""Importing this loads the library that `run` builds, which puts PyTorch's operators on tk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

LIBRARY = Path(__file__).resolve().parents[2] / "build/pytorch/libtk_pytorch.so"
torch.ops.load_library(LIBRARY)

set_enabled = torch.ops.tk.set_enabled
calls = torch.ops.tk.calls


@contextmanager
def stock() -> Iterator[None]:
    """Inside, PyTorch runs as if the library had not been loaded."""
    set_enabled(False)
    try:
        yield
    finally:
        set_enabled(True)

import gc
import importlib
import sys
import types
import unittest

import pytest
import tk_kernels.torch as tk
import torch

# PyTorch's OpInfo database imports expecttest for a base class alone.
sys.modules["expecttest"] = types.ModuleType("expecttest")
sys.modules["expecttest"].TestCase = unittest.TestCase
# It must see torch.index_select before PyTorch Geometric replaces that with one that refuses rank 0.
importlib.import_module("torch.testing._internal.common_methods_invocations")

pytest.register_assert_rewrite("comparison", "layers")


def pytest_configure(config):
    for notice in ("index_reduce.. is in beta", "The reduce argument of torch.scatter", "`torch.jit.script` is"):
        config.addinivalue_line("filterwarnings", f"ignore:{notice}")
    config.addinivalue_line("filterwarnings", "ignore:::torch_geometric.*")


def pytest_collection_finish():
    gc.freeze()  # The collector would go through all of PyTorch's objects again and again.


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def flush_denormals():
    """The switch, which is off again after the test."""
    yield torch.set_flush_denormal
    torch.set_flush_denormal(False)


@pytest.fixture(autouse=True)
def fresh_start():
    torch.manual_seed(0)
    tk.enable()
    tk.report(reset=True)

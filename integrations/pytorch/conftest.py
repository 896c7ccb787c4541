import sys
import types
import unittest

import pytest
import torch

# PyTorch's OpInfo database imports expecttest for a base class alone.
sys.modules["expecttest"] = types.ModuleType("expecttest")
sys.modules["expecttest"].TestCase = unittest.TestCase

pytest.register_assert_rewrite("comparison")


def pytest_configure(config):
    for notice in ("index_reduce.. is in beta", "The reduce argument of torch.scatter"):
        config.addinivalue_line("filterwarnings", f"ignore:{notice}")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)

"""For the tests: awkward tensors."""

import math
import random
from collections.abc import Sequence

import torch
from torch import Tensor

DTYPES = [
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float16, torch.bfloat16, torch.float32, torch.float64, torch.complex64, torch.complex128),
]


def values(shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    """Floats lie near 1, so that products stay finite, and a few are special."""
    if not (dtype.is_floating_point or dtype.is_complex):
        return torch.randint(0, 2, shape).bool() if dtype == torch.bool else torch.randint(-99, 99, shape).to(dtype)
    if dtype.is_complex:
        return torch.complex(values(shape, dtype.to_real()), values(shape, dtype.to_real()))
    special = torch.tensor([math.nan, math.inf, -math.inf, 0.0, -0.0, 1e-40])
    ordinary = 1 + torch.randn(shape, dtype=torch.float64) / 4
    return torch.where(torch.rand(shape) < 0.002, special[torch.randint(6, shape)], ordinary).to(dtype)


def scrambled(tensor: Tensor, rng: random.Random) -> Tensor:
    """The same values with the axes in another order in memory."""
    order = rng.sample(range(tensor.dim()), tensor.dim())
    return torch.empty_permuted(tensor.shape, order, dtype=tensor.dtype).copy_(tensor)

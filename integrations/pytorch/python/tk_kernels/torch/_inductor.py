"""Importing this makes Inductor call PyTorch's scatters while tk is enabled, so that compiled code reaches tk.

Inductor's own loops for them race among threads, and add with atomics. A user lowering comes before those, or declines
with None. Most gathers stay Inductor's: they repeat, and fuse with what follows. It calls `scatter_add` and
`scatter_reduce` by itself wherever it would use several threads.
"""

import torch
from torch._inductor import ir, lowering
from torch._inductor.codegen import common
from torch._inductor.custom_graph_pass import CustomGraphModulePass, get_hash_for_files
from torch._inductor.ir import TensorBox
from torch._inductor.virtualized import V

from . import _compile

aten = torch.ops.aten
Indices = list[TensorBox | None]


def is_for_tk(x: TensorBox) -> bool:
    """What is compiled ahead of time runs in another process, without tk."""
    return _compile.enabled and x.get_device().type == "cpu" and not V.graph.aot_mode


def has_mask(indices: Indices) -> bool:
    return any(each is not None and each.get_dtype() in (torch.bool, torch.uint8) for each in indices)


def put_(x: TensorBox, indices: Indices, values: TensorBox, accumulate: bool = False) -> TensorBox | None:
    """Masks and a single value have no order to keep."""
    if not is_for_tk(x) or has_mask(indices) or (values.get_numel() == 1 and not accumulate):
        return None

    def apart(operand: TensorBox) -> TensorBox:
        """Inductor makes a call in place even where an input lies in `x`, which PyTorch refuses."""
        return lowering.clone(operand) if ir.try_get_name(operand) == ir.try_get_name(x) else operand

    x.realize()
    values = apart(lowering.to_dtype(values, x.get_dtype()))
    ir.IndexPutFallback(
        aten.index_put_.default, x, [None if each is None else apart(each) for each in indices], values, accumulate
    )
    return x


def put(x: TensorBox, indices: Indices, values: TensorBox, accumulate: bool = False) -> TensorBox | None:
    return put_(lowering.clone(x), indices, values, accumulate)


def add_where(x: TensorBox, mask: TensorBox, indices: Indices, values: TensorBox) -> TensorBox | None:
    """The gradient of an embedding. An index may be out of range where the mask is false."""
    if not is_for_tk(x):
        return None
    axes = zip(indices, x.get_size(), strict=False)
    in_range = [None if each is None else lowering.clamp(each, -size, size - 1) for each, size in axes]
    return put(x, in_range, lowering.where(mask, values, 0), accumulate=True)


def scatter(x: TensorBox, dim: int, index: TensorBox, src: TensorBox) -> TensorBox | None:
    if not is_for_tk(x):
        return None
    out = lowering.clone(x)
    ir.ScatterFallback(aten.scatter_.src, out, dim, index, src)
    return out


def gather(x: TensorBox, indices: Indices) -> TensorBox | None:
    """One from memory that only scatters read has nothing to fuse with, and tk's is the faster."""
    alone = ir.is_storage_and_layout(x) and all(each.target in SCATTERS for each in V.graph.current_node.users)
    if not (alone and is_for_tk(x)) or has_mask(indices):
        return None
    return lowering.fallback_handler(aten.index.Tensor, add_to_fallback_set=False)(x, indices)


SCATTERS = {
    aten.index_put.default: put,
    aten.index_put_.default: put_,
    aten._unsafe_index_put.default: put,
    torch.ops.prims._unsafe_index_put_.default: put_,
    aten._unsafe_masked_index_put_accumulate.default: add_where,
    aten.scatter.src: scatter,
}


class CacheKey(CustomGraphModulePass):
    """Inductor's caches know a device's pass and not its lowerings, so this tells them of those and of the switch."""

    def __init__(self, earlier: CustomGraphModulePass | None) -> None:
        self.earlier = earlier

    def __call__(self, module: torch.fx.GraphModule) -> None:
        if self.earlier is not None:
            self.earlier(module)

    def uuid(self) -> object:
        return self.earlier and self.earlier.uuid(), _compile.enabled and get_hash_for_files((__file__,))


common.init_backend_registration()
common.custom_backend_passes["cpu"] = CacheKey(common.custom_backend_passes["cpu"])
for operator, function in (SCATTERS | {aten.index.Tensor: gather}).items():
    lowering.user_lowerings.setdefault(operator, function)

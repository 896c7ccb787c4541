"""Times PyTorch's operators with and without tk. Data is float32, and indices are random int64."""

import warnings
from collections.abc import Callable
from functools import partial

import graph_network
import tk_pytorch
import torch
from timing import Call, Workload, print_table


def switched(call: Call) -> Workload:
    def ready(with_tk: bool) -> Call:
        tk_pytorch.set_enabled(with_tk)
        return call

    return ready


def operator(name: str, shape: tuple[int, ...], dim: int, count: int, *arguments: object) -> Workload:
    """Calls the method `name` of a tensor of `shape`, on `count` slices along `dim`."""
    tensor = torch.rand(shape)
    index = torch.randint(shape[dim], (count,))
    src = torch.rand(*shape[:dim], count, *shape[dim + 1 :])
    if not name.startswith("index"):
        index = index.view([count if axis == dim else 1 for axis in range(len(shape))]).expand_as(src)
    takes_src = name not in ("gather", "index_select", "index_fill_")
    return switched(partial(getattr(tensor, name), dim, index, *([src] if takes_src else []), *arguments))


def by_element(name: str, shape: tuple[int, int], dim: int, *arguments: object) -> Workload:
    """The same with an index of its own for every element."""
    src = [] if name == "gather" else [torch.rand(shape)]
    return switched(partial(getattr(torch.rand(shape), name), dim, torch.randint(shape[dim], shape), *src, *arguments))


def fill(count: int) -> Workload:
    return switched(partial(torch.empty(count).fill_, 1.5))


def training_step() -> Workload:
    return switched(graph_network.Trainer(graph_network.make_graph(10_000, 200_000, rank=0, ranks=1)).step)


def workloads() -> dict[str, Callable[[], Workload]]:
    table: dict[str, Callable[[], Workload]] = {"`fill_`, 32M elements": partial(fill, 32_000_000)}
    calls: list[tuple[str, tuple[object, ...]]] = [
        ("index_fill_", (0.5,)),
        ("scatter_", ()),
        ("scatter_add_", ()),
        ("scatter_reduce_", ("amax",)),
        ("gather", ()),
        ("index_select", ()),
        ("index_copy_", ()),
        ("index_add_", ()),
        ("index_reduce_", ("mean",)),
    ]

    def label(name: str, arguments: tuple[object, ...]) -> str:
        return " ".join([f"`{name}`", *(word for word in arguments if isinstance(word, str))])

    for name, arguments in calls:
        rows = partial(operator, name, (50_000, 64), 0, 200_000, *arguments)
        table[f"{label(name, arguments)}, 200k rows of 64, axis of 50k"] = rows
    for name in ("gather", "index_select"):
        table[f"`{name}`, 50k rows of 64, axis of 50k"] = partial(operator, name, (50_000, 64), 0, 50_000)
    for name, arguments in [("scatter_add_", ()), ("scatter_reduce_", ("mean",)), ("index_select", ())]:
        keys = partial(operator, name, (1_000_000,), 0, 4_000_000, *arguments)
        table[f"{label(name, arguments)}, 4M elements, axis of 1M"] = keys
    for name, dim, arguments in [("scatter_", 1, ()), ("scatter_reduce_", 0, ("amax",)), ("gather", 0, ())]:
        elements = partial(by_element, name, (2000, 2000), dim, *arguments)
        table[f"{label(name, arguments)}, 2000 x 2000 indices, dim {dim}"] = elements
    table["a training step of `graph_network.py`"] = training_step
    table["small: `fill_`, 64 elements"] = partial(fill, 64)
    for name, arguments in [*calls, ("scatter_add", ())]:
        table[f"small: {label(name, arguments)}, 64 elements"] = partial(operator, name, (64,), 0, 64, *arguments)
    return table


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "index_reduce.. is in beta")
    torch.manual_seed(0)
    print_table(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads", workloads())

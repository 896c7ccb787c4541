"""Times PyTorch's operators with and without tk. Data is float32, and indices are random int64."""

import sys
from collections.abc import Callable
from functools import partial

import tk_kernels.torch as tk
import torch
from processes import Processes
from timing import Call, duration


def operator(name: str, shape: tuple[int, ...], dim: int, count: int, *arguments: object) -> Call:
    """Calls the method `name` of a tensor of `shape`, on `count` slices along `dim`."""
    tensor = torch.rand(shape)
    index = torch.randint(shape[dim], (count,))
    src = torch.rand(*shape[:dim], count, *shape[dim + 1 :])
    if not name.startswith("index"):
        index = index.view([count if axis == dim else 1 for axis in range(len(shape))]).expand_as(src)
    takes_src = name not in ("gather", "index_select", "index_fill_")
    return partial(getattr(tensor, name), dim, index, *([src] if takes_src else []), *arguments)


def by_element(name: str, shape: tuple[int, int], dim: int, *arguments: object) -> Call:
    """The same with an index of its own for every element."""
    src = [] if name == "gather" else [torch.rand(shape)]
    return partial(getattr(torch.rand(shape), name), dim, torch.randint(shape[dim], shape), *src, *arguments)


def fill(count: int) -> Call:
    return partial(torch.empty(count).fill_, 1.5)


def rows(shape: tuple[int, ...], axes: int, count: int, accumulate: bool | None = None) -> Call:
    """x[i, j] on the first `axes` axes. With `accumulate` given, it is written and not read."""
    tensor, indices = torch.rand(shape), tuple(torch.randint(size, (count,)) for size in shape[:axes])
    if accumulate is None:
        return partial(tensor.__getitem__, indices)
    return partial(tensor.index_put_, indices, torch.rand(count, *shape[axes:]), accumulate)


def masked(name: str, count: int) -> Call:
    tensor = torch.rand(count)
    return partial(getattr(tensor, name), tensor < 0.5, 0.5 if name == "masked_fill_" else torch.rand(count))


def segments(shape: tuple[int, ...], count: int) -> Call:
    lengths = torch.randint(count, shape[:1]).bincount(minlength=count)
    return partial(torch.segment_reduce, torch.rand(shape), "mean", lengths=lengths)


def workloads() -> dict[str, Callable[[], Call]]:
    table: dict[str, Callable[[], Call]] = {"`fill_`, 32M elements": partial(fill, 32_000_000)}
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
        slices = partial(operator, name, (50_000, 64), 0, 200_000, *arguments)
        table[f"{label(name, arguments)}, 200k rows of 64, axis of 50k"] = slices
    for name in ("gather", "index_select"):
        table[f"`{name}`, 50k rows of 64, axis of 50k"] = partial(operator, name, (50_000, 64), 0, 50_000)
    for name, arguments in [("scatter_add_", ()), ("scatter_reduce_", ("mean",)), ("index_select", ())]:
        keys = partial(operator, name, (1_000_000,), 0, 4_000_000, *arguments)
        table[f"{label(name, arguments)}, 4M elements, axis of 1M"] = keys
    for name, dim, arguments in [("scatter_", 1, ()), ("scatter_reduce_", 0, ("amax",)), ("gather", 0, ())]:
        elements = partial(by_element, name, (2000, 2000), dim, *arguments)
        table[f"{label(name, arguments)}, 2000 x 2000 indices, dim {dim}"] = elements
    for shape in [(2000, 2000), (62_500, 64), (500_000, 8)]:
        table[f"`gather`, {shape[0]} x {shape[1]} indices, dim 1"] = partial(by_element, "gather", shape, 1)
    table |= {
        "`x[i]`, 200k rows of 64, axis of 50k": partial(rows, (50_000, 64), 1, 200_000),
        "`x[i] = v`, 200k rows of 64, axis of 50k": partial(rows, (50_000, 64), 1, 200_000, False),
        "`x[i, j]`, 1M points of 512 x 512": partial(rows, (512, 512), 2, 1_000_000),
        "`index_put_` accumulating, 1M points into 512 x 512": partial(rows, (512, 512), 2, 1_000_000, True),
        "`masked_fill_`, half of 4M elements": partial(masked, "masked_fill_", 4_000_000),
        "`masked_scatter_`, half of 4M elements": partial(masked, "masked_scatter_", 4_000_000),
        "`segment_reduce` mean, 400k rows of 64 into 20k": partial(segments, (400_000, 64), 20_000),
    }
    table["small: `fill_`, 64 elements"] = partial(fill, 64)
    for name, arguments in [*calls, ("scatter_add", ())]:
        table[f"small: {label(name, arguments)}, 64 elements"] = partial(operator, name, (64,), 0, 64, *arguments)
    return table | {
        "small: `x[i]`, 64 elements": partial(rows, (64,), 1, 64),
        "small: `x[i] = v`, 64 elements": partial(rows, (64,), 1, 64, False),
        "small: `masked_fill_`, 64 elements": partial(masked, "masked_fill_", 64),
        "small: `segment_reduce` mean, 64 elements": partial(segments, (64,), 8),
    }


def prepare(way: str, name: str) -> Call:
    if way == "tk":
        tk.enable()
    torch.manual_seed(0)
    return workloads()[name]()


def main() -> None:
    """Prints a Markdown row for each workload whose name holds all of the program's arguments."""
    ways = ("stock", "tk")
    processes = Processes(prepare, ways, turn_seconds=0.1)
    print(f"| Call | PyTorch {torch.__version__}, {torch.get_num_threads()} threads | with tk | Speed-up |")
    print("|---|--:|--:|--:|")
    for name in workloads():
        if all(word in name for word in sys.argv[1:]):
            stock, with_tk = processes.seconds(name, ways).values()
            print(f"| {name} | {duration(stock)} | {duration(with_tk)} | {stock / with_tk:.2f}x |", flush=True)


if __name__ == "__main__":
    main()

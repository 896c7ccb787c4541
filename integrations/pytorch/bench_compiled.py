"""Times programs under `torch.compile`, on tk, and both, and says so if ten runs differ in any bit."""

import sys
from collections.abc import Callable

import tk_kernels.torch as tk
import torch
from bench_training import MODELS, STOCK, skewed
from processes import Processes
from timing import Call, duration
from torch import Tensor

Program = tuple[Callable[[], Tensor], list[Tensor]]  # a forward pass, and what it is differentiated by


def messages() -> Program:
    x, (sources, targets) = torch.randn(500, 16, requires_grad=True), torch.randint(500, (2, 200_000))
    return lambda: torch.zeros_like(x).index_add(0, targets, x[sources]), [x]


def embedding() -> Program:
    table, ids = torch.nn.Embedding(200_000, 64), skewed(200_000, 8192 * 32).view(-1, 32)
    return lambda: table(ids).sum(1), [table.weight]


def attention() -> Program:
    layers, forward, _ = MODELS["GAT, 4 heads"].build(STOCK)
    tk.accelerate(layers)
    return forward, list(layers.parameters())


COMPILED, TK, BOTH = WAYS = ("compiled", "on tk", "compiled, on tk")
PROGRAMS = {
    "`x[i]` and `index_add`": (messages, WAYS),
    "`Embedding`": (embedding, WAYS),
    "accelerated GAT": (attention, (TK, BOTH)),
}


def passes(way: str, name: str) -> Call:
    torch.manual_seed(0)
    if way != COMPILED:
        tk.enable()
    forward, leaves = PROGRAMS[name][0]()
    forward = forward if way == TK else torch.compile(forward)
    upstream = torch.randn_like(forward())

    def both() -> tuple[Tensor, ...]:
        out = forward()
        return out.detach(), *torch.autograd.grad(out, leaves, upstream)

    first = both()
    if not all(all(map(torch.equal, first, both())) for _ in range(9)):
        print(f"{name}, {way}: ten runs differ", flush=True)
    return both


def main() -> None:
    processes = Processes(passes, WAYS, turn_seconds=0.15)
    print(f"| Forward and backward | {' | '.join(WAYS)} |\n|---|--:|--:|--:|")
    for name, (_, ways) in PROGRAMS.items():
        if all(word in name for word in sys.argv[1:]):
            seconds = processes.seconds(name, ways)
            cells = [duration(seconds[way]) if way in seconds else "" for way in WAYS]
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

"""Times whole training steps: forward, loss, backward and SGD. Arguments choose the rows that hold all of those words.

A graph network has two layers of 64 float32 features and a linear head. Node degrees and the use of a table's rows
follow a power law.
"""

import itertools
import statistics
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import tk_kernels.torch as tk
import torch
import torch_geometric.nn as gnn
from processes import Processes
from timing import Call
from torch import Tensor, nn
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import to_torch_csr_tensor

WIDTH = 64
CLASSES = 16
STOCK, ENABLE, ACCELERATE, CSR, BAG = WAYS = ("stock", "`enable()`", "and `accelerate`", "PyG's CSR", "`embedding_bag`")


def skewed(size: int, count: int) -> Tensor:
    """Draws from `size` values, of which the most common tenth takes more than half of the draws."""
    return torch.randperm(size)[(size * torch.rand(count, dtype=torch.float64) ** 4).long()]


def random_edges(nodes: int, count: int) -> Tensor:
    """Distinct edges without self-loops, ordered by source as in PyTorch Geometric's data sets."""
    keys = (skewed(nodes, 2 * count) * nodes + skewed(nodes, 2 * count)).unique()
    keys = keys[keys // nodes != keys % nodes]
    keys = keys[torch.randperm(len(keys)) < count]
    return torch.stack([keys // nodes, keys % nodes])


class BagGraph:
    """The fastest aggregation that stock PyTorch offers: each node is a bag of its neighbours, in both directions."""

    def __init__(self, edges: Tensor, weight: Tensor | None, nodes: int) -> None:
        self.directions = []
        for members, bags in (edges, edges.flip(0)):
            bags, order = bags.int().sort(stable=True)
            starts = torch.searchsorted(bags, torch.arange(nodes, dtype=torch.int32), out_int32=True)
            self.directions.append((members.int()[order], starts, None if weight is None else weight[order]))
        self.degrees = edges[1].bincount(minlength=nodes).clamp(min=1).unsqueeze(1).float()

    def add(self, x: Tensor, backward: bool) -> Tensor:
        members, starts, weight = self.directions[backward]
        return nn.functional.embedding_bag(members, x.detach(), starts, mode="sum", per_sample_weights=weight)


class AddBags(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, graph: BagGraph) -> Tensor:  # noqa: ANN401
        ctx.graph = graph
        return graph.add(x, backward=False)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:  # noqa: ANN401
        return ctx.graph.add(gradient, backward=True), None


def propagate_by_bags(mean: bool, graph: BagGraph, x: Tensor | tuple[Tensor, Tensor], **_: object) -> Tensor:
    sums = AddBags.apply(x[0] if isinstance(x, tuple) else x, graph)
    return sums / graph.degrees if mean else sums


@dataclass
class Network:
    layer: Callable[[], nn.Module]
    ways: tuple[str, ...] = WAYS
    nodes: int = 100_000
    edges: int = 1_000_000
    normalised: bool = False  # the graph comes with GCN's self-loops and weights
    new_edges: bool = False  # no step has the edges of the one before

    def build(self, way: str) -> tuple[nn.Module, Callable[[], Tensor], int]:
        def prepare(edges: Tensor, weight: Tensor | None) -> tuple[object, ...]:
            if way == CSR:
                return (to_torch_csr_tensor(edges.flip(0), weight, self.nodes),)
            if way == BAG:
                return (BagGraph(edges, weight, self.nodes),)
            return (edges,) if weight is None else (edges, weight)

        graphs = [(random_edges(self.nodes, self.edges), None) for _ in range(3 if self.new_edges else 1)]
        if self.normalised:
            graphs = [gcn_norm(edges, num_nodes=self.nodes) for edges, _ in graphs]
        batches = itertools.starmap(prepare, itertools.cycle(graphs))
        if not self.new_edges:
            batches = itertools.cycle([next(batches)])  # type: ignore[assignment]
        features, layers = torch.randn(self.nodes, WIDTH), nn.ModuleList([self.layer(), self.layer()])
        if way == BAG:
            for layer in layers:
                layer.propagate = partial(propagate_by_bags, layer.aggr == "mean")

        def forward() -> Tensor:
            x, graph = features, next(batches)
            for layer in layers:
                x = layer(x, *graph).relu()
            return x

        return layers, forward, self.nodes


@dataclass
class Table:
    """8,192 samples, each the sum of 32 of 200,000 rows."""

    look_up: Callable[[Tensor, Tensor], Tensor]
    ways: tuple[str, ...] = (STOCK, ENABLE)

    def build(self, _: str) -> tuple[nn.Module, Callable[[], Tensor], int]:
        table, ids = nn.Embedding(200_000, WIDTH), skewed(200_000, 8192 * 32).view(-1, 32)
        return table, partial(self.look_up, ids, table.weight), len(ids)


gcn = partial(gnn.GCNConv, WIDTH, WIDTH, normalize=False)
sage = partial(gnn.SAGEConv, WIDTH, WIDTH)
gat = partial(gnn.GATConv, WIDTH, WIDTH // 4, heads=4)
MODELS: dict[str, Network | Table] = {
    "GCN": Network(gcn, normalised=True),
    "GCN, normalising in each layer": Network(partial(gcn, normalize=True), WAYS[:3]),
    "GraphSAGE, mean": Network(sage),
    "GraphSAGE, mean, new edges each step": Network(sage, new_edges=True),
    "GraphSAGE, max": Network(partial(sage, aggr="max"), WAYS[:4]),
    "GIN": Network(lambda: gnn.GINConv(gnn.MLP([WIDTH, WIDTH, WIDTH]))),
    "GAT, 4 heads": Network(gat, WAYS[:4]),
    "Transformer, 4 heads": Network(partial(gnn.TransformerConv, WIDTH, WIDTH // 4, heads=4), WAYS[:3]),
    "GCN, 2,708 nodes": Network(gcn, nodes=2708, edges=10_556, normalised=True),
    "`Embedding`": Table(lambda ids, table: nn.functional.embedding(ids, table).sum(1)),
    "`EmbeddingBag`, sum": Table(partial(nn.functional.embedding_bag, mode="sum")),
    "`table[ids]`": Table(lambda ids, table: table[ids].sum(1)),
}


def training_step(way: str, name: str) -> Call:
    torch.manual_seed(0)
    body, forward, samples = MODELS[name].build(way)
    head, labels = nn.Linear(WIDTH, CLASSES), torch.randint(CLASSES, (samples,))
    optimizer = torch.optim.SGD([*body.parameters(), *head.parameters()], lr=0.01)
    if way in (ENABLE, ACCELERATE):
        tk.enable()
    if way == ACCELERATE:
        tk.accelerate(body)

    def step() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(head(forward()), labels).backward()
        optimizer.step()

    return step


def main() -> None:
    processes = Processes(training_step, WAYS, turn_seconds=0.15)
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads\n")
    print(f"| Training step | {' | '.join(WAYS)} |\n|---|{'--:|' * len(WAYS)}")
    best = []
    for name, model in MODELS.items():
        if all(word in name for word in sys.argv[1:]):
            seconds = processes.seconds(name, model.ways)
            gains = {way: seconds[STOCK] / seconds[way] for way in seconds}
            cells = [f"{gains[way]:.1f}x" if way in gains else "" for way in WAYS[1:]]
            print(f"| {name} | {1e3 * seconds[STOCK]:.1f} ms | {' | '.join(cells)} |", flush=True)
            best.append(gains.get(ACCELERATE, gains[ENABLE]))
    if best:
        print(
            f"\nWith all of tk: {statistics.geometric_mean(best):.1f}x as a geometric mean, {min(best):.1f}x at worst"
        )


if __name__ == "__main__":
    main()

"""Trains one graph network twice, with tk and without, and shows the losses and the step times.

    integrations/pytorch/run exec python integrations/pytorch/graph_network.py

Under torchrun each rank takes a share of the edges, and gloo adds up their messages:

    GLOO_SOCKET_IFNAME=lo integrations/pytorch/run exec torchrun --nproc-per-node 2 --master-addr 127.0.0.1 \
        integrations/pytorch/graph_network.py
"""

import argparse
import statistics
import sys
import time
from dataclasses import dataclass

import tk_pytorch
import torch
import torch.distributed as dist
from torch import Tensor, nn

CLASSES = 8
WIDTH = 64


def sum_over_ranks(tensor: Tensor) -> Tensor:
    if dist.is_initialized():
        tensor = tensor.clone()
        dist.all_reduce(tensor)
    return tensor


class Share(torch.autograd.Function):
    """Hands every rank's copy of the nodes to its own edges, each of which yields a part of the gradient."""

    @staticmethod
    def forward(_: object, nodes: Tensor) -> Tensor:
        return nodes

    @staticmethod
    def backward(_: object, gradient: Tensor) -> Tensor:
        return sum_over_ranks(gradient)


class Combine(torch.autograd.Function):
    """Adds up the messages of all ranks."""

    @staticmethod
    def forward(_: object, partial: Tensor) -> Tensor:
        return sum_over_ranks(partial)

    @staticmethod
    def backward(_: object, gradient: Tensor) -> Tensor:
        return gradient


@dataclass
class Graph:
    features: Tensor
    labels: Tensor
    degrees: Tensor
    sources: Tensor  # this rank's edges
    targets: Tensor

    def neighbour_mean(self, nodes: Tensor) -> Tensor:
        messages = Share.apply(nodes).index_select(0, self.sources)
        sums = torch.zeros_like(nodes).scatter_add_(0, self.targets[:, None].expand_as(messages), messages)
        return Combine.apply(sums) / self.degrees[:, None]


def make_graph(nodes: int, edges: int, rank: int, ranks: int) -> Graph:
    """Edges join nodes of one class, and features hint at the class, so that neighbours help to tell it."""
    torch.manual_seed(0)
    labels = torch.arange(nodes) % CLASSES
    features = torch.randn(nodes, WIDTH) + 0.2 * torch.randn(CLASSES, WIDTH)[labels]
    targets = torch.randint(nodes, (edges,))
    sources = CLASSES * torch.randint(nodes // CLASSES, (edges,)) + labels[targets]
    degrees = torch.bincount(targets, minlength=nodes).clamp(min=1)
    return Graph(features, labels, degrees, sources.tensor_split(ranks)[rank], targets.tensor_split(ranks)[rank])


class Trainer:
    """Plain PyTorch, which knows nothing of tk."""

    def __init__(self, graph: Graph) -> None:
        torch.manual_seed(1)
        self.graph = graph
        self.layers = nn.ModuleList([nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, CLASSES)])
        self.optimizer = torch.optim.SGD(self.layers.parameters(), lr=1.0)
        self.seconds: list[float] = []

    def step(self) -> float:
        start = time.perf_counter()
        nodes = self.graph.features
        for layer in self.layers[:-1]:
            nodes = layer(nodes).relu()
            nodes = nodes + self.graph.neighbour_mean(nodes)
        loss = nn.functional.cross_entropy(self.layers[-1](nodes), self.graph.labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.seconds.append(time.perf_counter() - start)
        return loss.item()


def compare(graph: Graph, steps: int, prints: bool) -> bool:
    """Whether all losses are equal."""
    stock, with_tk = Trainer(graph), Trainer(graph)
    losses = []
    for _ in range(steps):
        with tk_pytorch.stock():
            stock_loss = stock.step()
        losses.append((stock_loss, with_tk.step()))
    if prints:
        print(f"{'':10}{'PyTorch':>14}{'with tk':>14}")
        for step, (stock_loss, tk_loss) in enumerate(losses):
            print(f"loss {step:<5}{stock_loss:14.9f}{tk_loss:14.9f}")
        print("ms a step " + "".join(f"{1e3 * statistics.median(each.seconds):14.1f}" for each in (stock, with_tk)))
        names = ["index_select", "scatter_add", "gather", "index_add"]
        print("calls on tk:", ", ".join(f"{name} {tk_pytorch.calls(name)}" for name in names))
    return all(stock_loss == tk_loss for stock_loss, tk_loss in losses)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--nodes", type=int, default=10_000)
    parser.add_argument("--edges", type=int, default=200_000)
    parser.add_argument("--steps", type=int, default=8)
    arguments = parser.parse_args()

    rank, ranks = 0, 1
    if dist.is_torchelastic_launched():
        dist.init_process_group("gloo")
        rank, ranks = dist.get_rank(), dist.get_world_size()
    graph = make_graph(arguments.nodes, arguments.edges, rank, ranks)
    if rank == 0:
        print(f"{arguments.nodes} nodes, {arguments.edges} edges, {len(graph.targets)} of them on rank 0 of {ranks}")
    equal = compare(graph, arguments.steps, prints=rank == 0)
    if dist.is_initialized():
        dist.destroy_process_group()
    if not equal:
        sys.exit(f"rank {rank}: the losses differ")


if __name__ == "__main__":
    main()

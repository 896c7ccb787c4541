"""Trains one graph network twice, with tk and without, and shows the losses and the step times.

    python integrations/pytorch/graph_network.py

Under torchrun each rank takes a share of the edges, and gloo adds up their messages:

    GLOO_SOCKET_IFNAME=lo torchrun --nproc-per-node 2 --master-addr 127.0.0.1 integrations/pytorch/graph_network.py
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import tk_kernels.torch as tk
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
    def forward(_: object, sums: Tensor) -> Tensor:
        return sum_over_ranks(sums)

    @staticmethod
    def backward(_: object, gradient: Tensor) -> Tensor:
        return gradient


@dataclass
class Data:
    features: Tensor
    labels: Tensor
    degrees: Tensor
    edge_index: Tensor  # this rank's edges


def add_in_pytorch(edge_index: Tensor, nodes: Tensor) -> Tensor:
    """Each node's sum of its neighbours, by way of one message for each edge."""
    messages = nodes.index_select(0, edge_index[0])
    return torch.zeros_like(nodes).scatter_add_(0, edge_index[1, :, None].expand_as(messages), messages)


def make_data(nodes: int, edges: int, rank: int, ranks: int) -> Data:
    """Edges join nodes of one class, and features hint at the class, so that neighbours help to tell it."""
    torch.manual_seed(0)
    labels = torch.arange(nodes) % CLASSES
    features = torch.randn(nodes, WIDTH) + 0.2 * torch.randn(CLASSES, WIDTH)[labels]
    targets = torch.randint(nodes, (edges,))
    sources = CLASSES * torch.randint(nodes // CLASSES, (edges,)) + labels[targets]
    degrees = torch.bincount(targets, minlength=nodes).clamp(min=1)
    return Data(features, labels, degrees, torch.stack([sources, targets]).tensor_split(ranks, dim=1)[rank])


class Trainer:
    def __init__(self, data: Data, add_neighbours: Callable[[Tensor], Tensor]) -> None:
        torch.manual_seed(1)
        self.data = data
        self.add_neighbours = add_neighbours
        self.layers = nn.ModuleList([nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, CLASSES)])
        self.optimizer = torch.optim.SGD(self.layers.parameters(), lr=1.0)
        self.seconds: list[float] = []

    def step(self) -> float:
        start = time.perf_counter()
        nodes = self.data.features
        for layer in self.layers[:-1]:
            nodes = layer(nodes).relu()
            nodes = nodes + Combine.apply(self.add_neighbours(Share.apply(nodes))) / self.data.degrees[:, None]
        loss = nn.functional.cross_entropy(self.layers[-1](nodes), self.data.labels)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.seconds.append(time.perf_counter() - start)
        return loss.item()


def compare(data: Data, steps: int, prints: bool) -> bool:
    """Whether all losses are equal. They are, to the last bit: both ways add each node's edges in their order."""
    graph = tk.Graph(data.edge_index, len(data.features))
    stock, with_tk = (
        Trainer(data, partial(add_in_pytorch, data.edge_index)),
        Trainer(data, partial(tk.aggregate, graph)),
    )
    losses = [(stock.step(), with_tk.step()) for _ in range(steps)]
    if prints:
        print(f"{'':10}{'PyTorch':>14}{'with tk':>14}")
        for step, (stock_loss, tk_loss) in enumerate(losses):
            print(f"loss {step:<5}{stock_loss:14.9f}{tk_loss:14.9f}")
        print("ms a step " + "".join(f"{1e3 * statistics.median(each.seconds):14.1f}" for each in (stock, with_tk)))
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
    data = make_data(arguments.nodes, arguments.edges, rank, ranks)
    if rank == 0:
        print(
            f"{arguments.nodes} nodes, {arguments.edges} edges, {data.edge_index.size(1)} of them on rank 0 of {ranks}"
        )
    equal = compare(data, arguments.steps, prints=rank == 0)
    if dist.is_initialized():
        dist.destroy_process_group()
    if not equal:
        sys.exit(f"rank {rank}: the losses differ")


if __name__ == "__main__":
    main()

"""For the tests: layers, their inputs, and the comparison of an accelerated layer with its stock twin."""

import copy

import tk_kernels.torch as tk
import torch
import torch_geometric.nn as gnn
from comparison import stock
from torch import Tensor, nn

Pair = tuple[nn.Module, nn.Module]

NODES, WIDTH = 12, 6
LAYERS = {
    "GCNConv": lambda: gnn.GCNConv(WIDTH, 4),
    "GCNConv reversed": lambda: gnn.GCNConv(WIDTH, 4, improved=True, cached=True, flow="target_to_source"),
    "GCNConv plain": lambda: gnn.GCNConv(WIDTH, 4, normalize=False),
    **{f"SAGEConv {aggr}": lambda aggr=aggr: gnn.SAGEConv(WIDTH, 4, aggr) for aggr in ("mean", "sum", "max", "min")},
    "GINConv": lambda: gnn.GINConv(nn.Linear(WIDTH, 4), train_eps=True),
    "GraphConv": lambda: gnn.GraphConv(WIDTH, 4),
    "GraphConv mean": lambda: gnn.GraphConv(WIDTH, 4, "mean"),
    "GATConv": lambda: gnn.GATConv(WIDTH, 4, heads=3, dropout=0.4, edge_dim=1),
    "GATConv plain": lambda: gnn.GATConv(WIDTH, 4, heads=2, concat=False, add_self_loops=False),
    "GATConv reversed": lambda: gnn.GATConv(WIDTH, 4, flow="target_to_source"),
    "GATv2Conv": lambda: gnn.GATv2Conv(WIDTH, 4, heads=3, dropout=0.4, edge_dim=1),
    "SGConv": lambda: gnn.SGConv(WIDTH, 4, K=2),
    "APPNP": lambda: gnn.APPNP(K=3, alpha=0.1),
    "LGConv": gnn.LGConv,
    "ChebConv": lambda: gnn.ChebConv(WIDTH, 4, K=3),
    "SSGConv": lambda: gnn.SSGConv(WIDTH, 4, alpha=0.1, K=2),
    "TAGConv": lambda: gnn.TAGConv(WIDTH, 4, K=2),
    "ClusterGCNConv": lambda: gnn.ClusterGCNConv(WIDTH, 4, diag_lambda=0.5),
    "GatedGraphConv": lambda: gnn.GatedGraphConv(WIDTH + 1, num_layers=2),
    "MixHopConv": lambda: gnn.MixHopConv(WIDTH, 4),
    "PDNConv": lambda: gnn.PDNConv(WIDTH, 4, edge_dim=2, hidden_channels=3),
    "SimpleConv": lambda: gnn.SimpleConv("mean", combine_root="cat"),
    "WLConvContinuous": gnn.WLConvContinuous,
    "MFConv": lambda: gnn.MFConv(WIDTH, 4, max_degree=3),
    "SignedConv": lambda: gnn.SignedConv(WIDTH, 4, first_aggr=True),
    "SignedConv later": lambda: gnn.SignedConv(WIDTH // 2, 4, first_aggr=False),
    "TransformerConv": lambda: gnn.TransformerConv(WIDTH, 4, heads=3, dropout=0.4, beta=True),
    "TransformerConv edges": lambda: gnn.TransformerConv(WIDTH, 4, heads=2, concat=False, dropout=0.4, edge_dim=2),
    "TransformerConv reversed": lambda: gnn.TransformerConv(WIDTH, 4, edge_dim=2, aggr="mean", flow="target_to_source"),
}
BIPARTITE = [
    name
    for name in LAYERS
    if name.startswith(("SAGE", "GIN", "Graph", "GAT", "Simple", "WL", "MF", "Signed", "Transformer"))
    and "reversed" not in name
]


def random_edges(count: int = 30) -> Tensor:
    """Nodes from 8 on are isolated. There are self-loops and duplicates."""
    return torch.cat([torch.randint(8, (2, count)), torch.tensor([[1, 1, 2, 2], [1, 1, 3, 3]])], dim=1)


def features(nodes: int = NODES, dtype: torch.dtype = torch.float64) -> Tensor:
    return torch.randn(nodes, WIDTH, dtype=dtype, requires_grad=True)


def graph_arguments(name: str, edges: Tensor) -> list[tuple[Tensor, ...]]:
    """Each way to pass the layer these edges: alone, or with what it takes for each of them."""
    weights, attributes = (
        torch.rand(edges.size(1), *row, dtype=torch.float64, requires_grad=True) for row in [(), (2,)]
    )
    if name.startswith("Signed"):
        return [(edges, edges.flip(0)[:, 1:])]
    if name in ("PDNConv", "TransformerConv edges", "TransformerConv reversed"):
        return [(edges, attributes)]
    if name.startswith(("SAGE", "GIN", "Cluster", "MF", "Transformer")):
        return [(edges,)]
    return [(edges,), (edges, weights)]


def pair(layer: nn.Module, dtype: torch.dtype = torch.float64) -> Pair:
    """The layer as it is, and an accelerated copy."""
    accelerated = copy.deepcopy(layer.to(dtype))
    assert tk.accelerate(accelerated) == tk.Acceleration(taken=[""])
    return layer, accelerated


def graph_of(layer: nn.Module) -> tk.Graph:
    (graph,) = layer.propagate.keeper.graphs
    return graph


def outcome(layer: nn.Module, *arguments: Tensor | tuple, **keywords: object) -> tuple[Tensor, tuple[Tensor, ...]]:
    torch.manual_seed(1)  # for dropout
    out = layer(*arguments, **keywords)
    tensors = [each for argument in arguments for each in (argument if isinstance(argument, tuple) else [argument])]
    leaves = [each for each in (*tensors, *layer.parameters()) if each is not None and each.requires_grad]
    return out, torch.autograd.grad(out, leaves, torch.randn_like(out), materialize_grads=True)


def assert_same(
    layers: Pair,
    *arguments: Tensor | tuple,
    handed_back: str | None = None,
    method: str = "propagate",
    **keywords: object,
) -> None:
    with stock():
        expected = outcome(layers[0], *arguments, **keywords)
    tk.report(reset=True)
    torch.testing.assert_close(outcome(layers[1], *arguments, **keywords), expected)
    calls = tk.report()[method]
    assert (calls.served > 0, list(calls.handed_back)) == ((False, [handed_back]) if handed_back else (True, []))

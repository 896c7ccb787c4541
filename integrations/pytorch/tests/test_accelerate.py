"""Accelerated PyTorch Geometric layers, against stock ones."""

import copy
import gc
import pickle
import weakref

import pytest
import tk_kernels.torch as tk
import torch
import torch_geometric.nn as gnn
from comparison import stock
from tk_kernels.torch._geometric import cache
from torch import nn
from torch_geometric import EdgeIndex
from torch_geometric.utils import to_torch_csr_tensor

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
}
BIPARTITE = [name for name in LAYERS if name.startswith(("SAGE", "GIN", "Graph", "GAT")) and "reversed" not in name]


def random_edges(count=30):
    """Nodes from 8 on are isolated. There are self-loops and duplicates."""
    return torch.cat([torch.randint(8, (2, count)), torch.tensor([[1, 1, 2, 2], [1, 1, 3, 3]])], dim=1)


def features(nodes=NODES, dtype=torch.float64):
    return torch.randn(nodes, WIDTH, dtype=dtype, requires_grad=True)


def pair(layer, dtype=torch.float64):
    """The layer as it is, and an accelerated copy."""
    accelerated = copy.deepcopy(layer.to(dtype))
    assert tk.accelerate(accelerated) == tk.Acceleration(taken=[""])
    return layer, accelerated


def outcome(layer, *arguments, **keywords):
    torch.manual_seed(1)  # for dropout
    out = layer(*arguments, **keywords)
    tensors = [each for argument in arguments for each in (argument if isinstance(argument, tuple) else [argument])]
    leaves = [each for each in (*tensors, *layer.parameters()) if each is not None and each.requires_grad]
    return out, torch.autograd.grad(out, leaves, torch.randn_like(out), materialize_grads=True)


def assert_same(layers, *arguments, handed_back=None, **keywords):
    with stock():
        expected = outcome(layers[0], *arguments, **keywords)
    tk.report(reset=True)
    torch.testing.assert_close(outcome(layers[1], *arguments, **keywords), expected)
    calls = tk.report()["propagate"]
    assert (calls.served > 0, list(calls.handed_back)) == ((False, [handed_back]) if handed_back else (True, []))


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients(name):
    for edges in (random_edges(), random_edges()[:, :0]):
        assert_same(pair(LAYERS[name]()), features(), edges)
        if not name.startswith(("SAGE", "GIN")):
            weight = torch.rand(edges.size(1), dtype=torch.float64, requires_grad=True)
            assert_same(pair(LAYERS[name]()), features(), edges, weight)


@pytest.mark.parametrize("name", BIPARTITE)
def test_bipartite(name):
    layers = pair(LAYERS[name]())
    for sources, targets in [(NODES, 9), (9, NODES)]:
        assert_same(layers, (features(sources), features(targets)), random_edges())
        if name != "GATv2Conv":
            assert_same(layers, (features(sources), None), random_edges(), size=(sources, targets))


def test_a_layer_with_two_inputs():
    assert_same(pair(gnn.GCN2Conv(WIDTH, alpha=0.1)), features(), features(), random_edges())


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv mean", "GATConv plain"])
def test_autocast(name):
    x, edges = features(dtype=torch.float32), random_edges()
    with torch.autocast("cpu", torch.bfloat16):
        expected, actual = (layer(x, edges) for layer in pair(LAYERS[name](), torch.float32))
    torch.testing.assert_close(actual, expected, rtol=0.03, atol=0.03)
    assert tk.report()["propagate"] == tk.Calls(1, {})


def test_attention_weights_are_returned():
    x, edges = features(), random_edges()
    layers = pair(gnn.GATConv(WIDTH, 4, heads=2))
    torch.testing.assert_close(*[layer(x, edges, return_attention_weights=True) for layer in layers])


class OwnMessage(gnn.SAGEConv):
    def message(self, x_j):
        return 2 * x_j


class OwnUpdate(gnn.SAGEConv):
    def update(self, inputs):
        return 2 * inputs


class OwnPropagate(gnn.SAGEConv):
    def propagate(self, edge_index, x, size):
        return x[0]


class OwnForward(gnn.SAGEConv):
    def forward(self, x, edge_index):
        return super().forward(x, edge_index).relu()


def test_which_layers_are_taken():
    layers = [
        each(WIDTH, 4) for each in (gnn.SAGEConv, OwnForward, OwnMessage, OwnUpdate, OwnPropagate, *[gnn.SAGEConv] * 3)
    ]
    layers[-3].aggregate = lambda inputs: inputs
    layers[-2].register_message_forward_hook(lambda *_: None)
    layers[-1].explain = True
    model = nn.ModuleList([*layers, gnn.SAGEConv(WIDTH, 4, "median"), nn.Linear(4, 4)])
    reasons = [f"its own {method}" for method in ("message", "update", "propagate", "aggregate")]
    left = dict(zip("2345678", [*reasons, "hooks", "explain mode", "aggregation"], strict=True))
    for _ in range(2):
        assert tk.accelerate(model) == tk.Acceleration(["0", "1"], left)


def test_calls_that_run_as_before():
    x, edges = features(), random_edges().unique(dim=1)
    layers = pair(gnn.GraphConv(WIDTH, 4))
    adjacency = to_torch_csr_tensor(edges, torch.ones(edges.size(1), dtype=torch.float64), NODES)
    assert_same(layers, x, adjacency, handed_back="adjacency")
    assert_same(layers, x, EdgeIndex(edges.contiguous()), handed_back="adjacency")
    assert_same(layers, torch.stack([x, x]), edges, handed_back="shape")
    assert_same(layers, x, edges, torch.tensor([2.0]), handed_back="shape")
    assert_same(pair(gnn.GraphConv(WIDTH, 4, "max")), x, edges, torch.rand(edges.size(1)), handed_back="aggregation")
    torch.testing.assert_close(*[torch.func.jacrev(layer)(x, edges) for layer in layers])
    assert layers[1].to("meta")(x.to("meta"), edges.to("meta")).shape == (NODES, 4)


@pytest.mark.parametrize("step", ["propagate", "message", "aggregate", "aggr_module"])
def test_a_hook_that_comes_later(step):
    layers = pair(gnn.SAGEConv(WIDTH, 4))
    for layer in layers:
        register = getattr(layer, f"register_{step}_forward_hook", layer.aggr_module.register_forward_hook)
        handle = register(lambda module, inputs, out: 2 * out)
    assert_same(layers, features(), random_edges(), handed_back="hooks")
    handle.remove()
    layers[1](features(), random_edges())
    assert tk.report()["propagate"].served == 1


@pytest.mark.parametrize("name", ["SAGEConv mean", "GATConv plain"])
def test_explain_mode_that_comes_later(name):
    layers, edges = pair(LAYERS[name]()), random_edges()
    for layer in layers:
        layer.explain, layer._edge_mask = True, torch.linspace(-1, 1, edges.size(1))
    x = features()
    torch.testing.assert_close(*[layer(x, edges) for layer in layers])
    for layer in layers:
        layer.explain = False
    assert tk.accelerate(layers[1]).taken == [""]
    assert_same(layers, x, edges)


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv mean", "GATConv"])
def test_edited_edges_never_meet_a_stale_plan(name):
    layers, x, edges = pair(LAYERS[name]()), features(), random_edges()
    for view in (edges, edges.data, edges.numpy()):
        assert_same(layers, x, edges)
        view[1, 0] += 1
    assert_same(layers, x, edges)
    assert_same(layers, features(NODES + 1), edges)


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv mean", "GATConv"])
def test_an_index_out_of_range(name):
    layer = pair(LAYERS[name]())[1]
    for edges in ([[0], [NODES]], [[NODES], [0]], [[-1], [0]], [[0], [-1]]):
        with pytest.raises((IndexError, RuntimeError), match=r"out of (range|bounds)|valid indices"):
            layer(features(), torch.tensor(edges))


def test_a_graph_from_inference_mode_serves_training():
    layers, x, edges = pair(LAYERS["GCNConv"]()), features(), random_edges()
    with torch.inference_mode():
        layers[1](x, edges.clone())
    assert_same(layers, x, edges)


@pytest.mark.parametrize("model", [gnn.GCN, gnn.GraphSAGE, gnn.GAT])
def test_layers_share_one_graph_and_old_ones_are_freed(model):
    model = model(WIDTH, 4, num_layers=3).double()
    assert tk.accelerate(model).taken == ["convs.0", "convs.1", "convs.2"]
    gc.collect()
    graphs = []
    for _ in range(3):
        edges = random_edges()
        for _ in range(2):
            model(features(), edges).sum().backward()
            assert len(cache.graphs) == 1
            graphs.append(weakref.ref(*cache.graphs))
        assert graphs[-1] is graphs[-2]
    assert [graph() is None for graph in graphs] == [True] * 4 + [False] * 2


@pytest.mark.parametrize("name", ["GCNConv", "GATConv"])
def test_state_copies_and_pickles(name):
    layer, accelerated = pair(LAYERS[name]())
    x, edges = features(), random_edges()
    size = len(pickle.dumps(accelerated))
    accelerated(x, edges)
    assert len(pickle.dumps(accelerated)) == size
    assert (type(accelerated), repr(accelerated)) == (type(layer), repr(layer))
    for twin in (copy.deepcopy(accelerated), pickle.loads(pickle.dumps(accelerated))):
        layer.reset_parameters()
        twin.load_state_dict(layer.state_dict())
        assert_same((layer, twin), x, edges)


@pytest.mark.parametrize("name", ["GCNConv plain", "GATConv plain"])
def test_compiled(name):
    layer, accelerated = pair(LAYERS[name]())
    x, edges, traced = features(), random_edges(), []

    def backend(module, _):
        traced.append(module.code)
        return module

    compiled = torch.compile(accelerated, fullgraph=True, backend=backend)
    torch.testing.assert_close(outcome(compiled, x, edges), outcome(layer, x, edges))
    assert "tk_kernels.add_neighbours" in traced[0]

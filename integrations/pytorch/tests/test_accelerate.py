"""Accelerated PyTorch Geometric layers, against stock ones."""

import functools
import warnings

import pytest
import tk_kernels.torch as tk
import torch
import torch_geometric.nn as gnn
from layers import BIPARTITE, LAYERS, NODES, WIDTH, assert_same, features, graph_arguments, outcome, pair, random_edges
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch_geometric import EdgeIndex
from torch_geometric.utils import to_torch_csr_tensor


@pytest.mark.parametrize("name", LAYERS)
def test_outputs_and_gradients(name):
    for edges in (random_edges(), random_edges()[:, :0]):
        for graph in graph_arguments(name, edges):
            assert_same(pair(LAYERS[name]()), features(), *graph)


@pytest.mark.parametrize("name", BIPARTITE)
def test_bipartite(name):
    layers, graph = pair(LAYERS[name]()), graph_arguments(name, random_edges())[0]
    for sources, targets in [(NODES, 9), (9, NODES)]:
        assert_same(layers, (features(sources), features(targets)), *graph)
        if not name.startswith(("GATv2", "Signed", "Transformer")):
            assert_same(layers, (features(sources), None), *graph, size=(sources, targets))


def test_a_layer_with_two_inputs():
    assert_same(pair(gnn.GCN2Conv(WIDTH, alpha=0.1)), features(), features(), random_edges())


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv mean", "GATConv plain", "TransformerConv"])
def test_autocast(name):
    x, edges = features(dtype=torch.float32), random_edges()
    with torch.autocast("cpu", torch.bfloat16):
        expected, actual = (layer.eval()(x, edges) for layer in pair(LAYERS[name](), torch.float32))
    torch.testing.assert_close(actual, expected, rtol=0.03, atol=0.03)
    assert tk.report()["propagate"] == tk.Calls(1, {})


@pytest.mark.parametrize("kind", [gnn.GATConv, gnn.TransformerConv])
def test_attention_weights_are_returned(kind):
    x, edges, results = features(), random_edges(), []
    for layer in pair(kind(WIDTH, 4, heads=2, dropout=0.5)):
        torch.manual_seed(1)
        results.append(layer(x, edges, return_attention_weights=True))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("name", ["GATConv", "GATv2Conv"])
def test_the_softmax_of_gat(monkeypatch, name):
    layers, arguments = pair(LAYERS[name]()), (features(), random_edges())
    assert_same(layers, *arguments, method="edge_updater")

    handles = [layer.register_edge_update_forward_hook(lambda module, inputs, out: 2 * out) for layer in layers]
    assert_same(layers, *arguments, method="edge_updater", handed_back="hooks")
    for handle in handles:
        handle.remove()
    for method in ("edge_updater", "edge_update"):
        original = getattr(type(layers[0]), method)
        monkeypatch.setattr(type(layers[0]), method, lambda *args, stock=original, **kw: 2 * stock(*args, **kw))
        assert_same(layers, *arguments, method="edge_updater", handed_back=f"its own {method}")


def test_attention_makes_no_tensor_of_edges_by_features():
    layer, edges = pair(gnn.TransformerConv(WIDTH, 32, heads=2))[1], random_edges(2000)
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        outcome(layer, features(), edges)
    largest = max(event.nbytes() for event in profile.kineto_results.events() if event.name() == "[memory]")
    assert 0 < largest < edges.size(1) * 32 * 8


def test_a_layer_that_needs_weights_raises_without():
    layer = pair(gnn.PDNConv(WIDTH, 4, edge_dim=2, hidden_channels=3, normalize=False))[1]
    with pytest.raises(AttributeError, match="NoneType"):
        layer(features(), random_edges())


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


@pytest.mark.parametrize(
    ("owner", "method", "reason"),
    [
        (gnn.SAGEConv, "message", "its own message"),
        (gnn.SAGEConv, "propagate", "its own propagate"),
        (gnn.MessagePassing, "aggregate", "its own aggregate"),
        (gnn.MessagePassing, "update", "its own update"),
        (gnn.MessagePassing, "_index_select", "its own _index_select"),
        (gnn.MeanAggregation, "forward", "aggregation"),
        (gnn.Aggregation, "reduce", "aggregation"),
    ],
)
def test_a_method_that_is_patched_onto_a_class(monkeypatch, owner, method, reason):
    layers = pair(gnn.SAGEConv(WIDTH, 4))
    original = getattr(owner, method)
    monkeypatch.setattr(owner, method, functools.wraps(original)(lambda *args, **kw: 2 * original(*args, **kw)))
    assert_same(layers, features(), random_edges(), handed_back=reason)
    assert tk.accelerate(layers[0]).left == {"": reason}
    monkeypatch.undo()
    assert_same(layers, features(), random_edges())


@pytest.mark.parametrize("name", LAYERS)
def test_int32_edges_without_enable(name):
    (layer, accelerated), x = pair(LAYERS[name]()), features()
    graph = graph_arguments(name, random_edges())[-1]
    narrow = [each if each.is_floating_point() else each.int() for each in graph]
    tk.disable()
    torch.testing.assert_close(outcome(accelerated, x, *narrow), outcome(layer, x, *graph))


@pytest.mark.parametrize("enabled", [True, False])
@pytest.mark.parametrize("self_loops", [True, False])
@pytest.mark.parametrize("kind", [gnn.GATConv, gnn.GATv2Conv])
def test_int32_edges_with_attributes(kind, self_loops, enabled):
    layer, accelerated = pair(kind(WIDTH, 8, heads=3, add_self_loops=self_loops, edge_dim=2))
    x, edges = features(), random_edges()
    attributes = torch.rand(edges.size(1), 2, dtype=torch.float64, requires_grad=True)
    if not enabled:
        tk.disable()
    torch.testing.assert_close(outcome(accelerated, x, edges.int(), attributes), outcome(layer, x, edges, attributes))


@pytest.mark.parametrize("aggr", ["max", "min"])
def test_ties_and_nans_are_as_in_the_stock_layer(aggr):
    layers, edges = pair(gnn.SAGEConv(WIDTH, 4, aggr)), random_edges()
    x = torch.randint(1, 3, (NODES, WIDTH)).double().requires_grad_()
    assert_same(layers, x, edges)
    x.data[1, 0], x.data[2, 1] = torch.nan, torch.inf
    results = [layer.propagate(edges, x=(x, x), size=None) for layer in layers]
    expected, actual = ((out, *torch.autograd.grad(out.sum(), x)) for out in results)
    assert expected[1].isnan().sum() > 1
    torch.testing.assert_close(actual, expected, equal_nan=True)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_edges_that_tie_at_zero_share_the_whole_gradient(dtype):
    layer = pair(gnn.SAGEConv(1, 1, "max"))[1]
    x = torch.tensor([[0], [0], [0], [-1]], dtype=dtype, requires_grad=True)
    edges = torch.tensor([[0, 1, 1, 2, 3], [0, 0, 0, 0, 0]]).repeat(1, 300)
    layer.propagate(edges, x=(x, x), size=None).sum().backward()
    torch.testing.assert_close(x.grad.flatten(), torch.tensor([0.25, 0.5, 0.25, 0], dtype=dtype))


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv mean", "SAGEConv max", "GATConv plain"])
def test_transforms_of_a_backward_pass(name):
    x, edges = features(), random_edges()
    upstream, direction = torch.randn(2, NODES, 4, dtype=torch.float64)

    def derivatives(layer):
        out = layer(x, edges)

        def backward(gradient):
            return torch.autograd.grad(out, x, gradient, create_graph=True)[0]

        return torch.func.jvp(backward, (upstream,), (direction,))

    layer, accelerated = pair(LAYERS[name]())
    torch.testing.assert_close(derivatives(accelerated), derivatives(layer))


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv max", "GATConv plain", "TransformerConv"])
def test_under_torch_func(name):
    x, edges = torch.randn(2, NODES, WIDTH, dtype=torch.float64), random_edges()

    def hessians(layer):
        return torch.vmap(torch.func.hessian(lambda x: layer(x, edges).sin().sum()))(x)

    layers = [layer.eval() for layer in pair(LAYERS[name]())]
    with warnings.catch_warnings(action="ignore"):  # PyTorch batches scatter_reduce_ sample by sample
        expected = hessians(layers[0])
    torch.testing.assert_close(hessians(layers[1]), expected)
    assert tk.report()["propagate"] == tk.Calls(1, {})
    assert_same(layers, features(), edges)


@pytest.mark.parametrize("strict", [True, False])
def test_exported_without_gradients_and_then_trained(strict):
    layer, accelerated = pair(LAYERS["SAGEConv max"]())
    x, edges = features(), random_edges()
    exported = torch.export.export(accelerated, (x.detach(), edges), strict=strict).module()
    torch.testing.assert_close(outcome(exported, x, edges), outcome(layer, x, edges))


def test_a_call_under_fake_tensors_leaves_no_trace():
    layers, x, edges = pair(LAYERS["SAGEConv mean"]()), features(), random_edges()
    with FakeTensorMode(allow_non_fake_inputs=True):
        assert layers[1](x, edges).shape == (NODES, 4)
    assert_same(layers, x, edges)


@pytest.mark.parametrize("pre_dispatch", [True, False])
def test_make_fx_keeps_no_graph(pre_dispatch):
    (layer, accelerated), x, edges = pair(LAYERS["SAGEConv mean"]()), features(), random_edges()
    accelerated(x, edges)
    traced = make_fx(lambda x, edges: accelerated(x, edges), pre_dispatch=pre_dispatch)(x, edges)
    edges = random_edges()
    torch.testing.assert_close(traced(x, edges), layer(x, edges))


def test_flushed_denormals(flush_denormals):
    layer = pair(gnn.LGConv(normalize=False), torch.float32)[1]
    # Each product is a denormal, and their sum is not.
    arguments = torch.full((1, 2), 1e-19), torch.zeros(2, 8, dtype=torch.int64), torch.full((8,), 1e-19)
    assert layer(*arguments).all()
    flush_denormals(True)
    assert not layer(*arguments).view(torch.int32).any()


def test_calls_that_run_as_before():
    x, edges = features(), random_edges().unique(dim=1)
    layers = pair(gnn.GraphConv(WIDTH, 4))
    adjacency = to_torch_csr_tensor(edges, torch.ones(edges.size(1), dtype=torch.float64), NODES)
    assert_same(layers, x, adjacency, handed_back="adjacency")
    assert_same(layers, x, EdgeIndex(edges.contiguous()), handed_back="adjacency")
    assert_same(layers, torch.stack([x, x]), edges, handed_back="shape")
    assert_same(layers, x, edges, torch.tensor([2.0]), handed_back="shape")
    assert_same(pair(gnn.GraphConv(WIDTH, 4, "max")), x, edges, torch.rand(edges.size(1)), handed_back="aggregation")
    assert_same(pair(gnn.TransformerConv(WIDTH, 4, aggr="max")), x, edges, handed_back="aggregation")
    assert_same(pair(gnn.TransformerConv(WIDTH, 4)), x, edges, torch.rand(edges.size(1), 1, 4), handed_back="arguments")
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


@pytest.mark.parametrize("name", ["GCNConv", "SAGEConv mean", "GATConv", "TransformerConv"])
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
